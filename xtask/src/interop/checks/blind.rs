//! The suite passes the hosts that were written without seeing it, and still catches a sample of their faults.

pub fn check() -> anyhow::Result<()> {
    crate::blind::try_a_sample(5)
}
