//! The hourly limit. The reference's own is lifted, and the front keeps one that is wrong in one way.

use agentwire_spec::requirements::openbot::*;

use crate::kit::*;

const HOUR: u64 = 3_600_000;

#[derive(Clone, Copy)]
struct Limit {
    size: usize,
    window: u64,
    /// Whose limit a request spends.
    account: fn(&Call) -> String,
    /// Whether a request that has got this reply has spent it.
    spends: fn(&Call, &Reply) -> bool,
    /// Whether a request is counted only once it is through.
    counts_late: bool,
    /// Whether a request is carried out in spite of its 429.
    acts_anyway: bool,
    /// Whether a request empties the count.
    restores: fn(&Call) -> bool,
}

const RIGHT: Limit = Limit {
    size: HOURLY_REQUESTS,
    window: HOUR,
    account: |call| call.id(0),
    spends: |call, reply| is_work(call) && reply.is_success(),
    counts_late: false,
    acts_anyway: false,
    restores: |_| false,
};

fn is_work(call: &Call) -> bool {
    call.route().is_some_and(|route| route.spends_limit)
}

impl Limit {
    async fn serve(self, call: Call) -> Reply {
        let now = call.state.memory("clock", |now| {
            *now = (now.as_u64().unwrap_or(0)
                + call.json()["by"].as_u64().filter(|_| call.port == Port::Control).unwrap_or(0))
            .into();
            now.as_u64().unwrap_or(0)
        });
        let account = format!("spent by {}", (self.account)(&call));
        let spent = |edit: &dyn Fn(&mut Vec<u64>) -> bool| {
            call.state.memory(&account, |stored| {
                let mut times: Vec<u64> = serde_json::from_value(stored.take()).unwrap_or_default();
                times.retain(|time| now - time < self.window && !(self.restores)(&call));
                let answer = edit(&mut times);
                *stored = times.into();
                answer
            })
        };
        let reserves = is_work(&call) && !self.counts_late;
        let is_full = spent(&|times| {
            let is_full = times.len() >= self.size;
            times.extend((reserves && !is_full).then_some(now));
            is_full
        });
        if is_work(&call) && is_full {
            if self.acts_anyway {
                call.forward().await;
            }
            return Reply::refusal(429);
        }
        let reply = call.forward().await;
        match (reserves, (self.spends)(&call, &reply)) {
            (true, false) => spent(&|times| times.pop().is_some()),
            (false, true) => spent(&|times| {
                times.push(now);
                true
            }),
            _ => false,
        };
        reply
    }

    fn front(self) -> Front {
        Front {
            hourly_limit: Some(100_000),
            announce: |ready| ready.target.iter_mut().for_each(|target| target.hourly_limit = None),
            ..Front::serving(move |call| self.serve(call))
        }
    }
}

pub fn faults() -> Vec<Fault> {
    [
        fault("allows one more", &[limit::HOURLY], Limit { size: HOURLY_REQUESTS + 1, ..RIGHT }.front()),
        fault("allows one fewer", &[limit::HOURLY], Limit { size: HOURLY_REQUESTS - 1, ..RIGHT }.front()),
        two_faced(
            "refuses but acts on a request over the limit",
            &[limit::HOURLY],
            Limit { acts_anyway: true, ..RIGHT }.front(),
        ),
        fault(
            "has a limit for each route",
            &[limit::SHARED],
            Limit { account: |call| format!("{}{}", call.id(0), call.is::<RunRoutine>()), ..RIGHT }.front(),
        ),
        fault(
            "lets retries go free",
            &[limit::RETRIES],
            Limit {
                spends: |call, reply| {
                    (RIGHT.spends)(call, reply)
                        && (call.is::<RunRoutine>()
                            || call.state.remember(&reply.json()["messageId"].to_string(), true).is_null())
                },
                ..RIGHT
            }
            .front(),
        ),
        fault(
            "has one limit for all agents",
            &[limit::PER_AGENT],
            Limit { account: |_| String::new(), ..RIGHT }.front(),
        ),
        fault(
            "charges for a decision",
            &[limit::FREE_ROUTES],
            Limit {
                spends: |call, reply| reply.is_success() && (is_work(call) || call.is::<RespondToApproval>()),
                ..RIGHT
            }
            .front(),
        ),
        fault(
            "restores the limit with a new chat",
            &[limit::FREE_ROUTES],
            Limit { restores: |call| call.is::<ClearContext>(), ..RIGHT }.front(),
        ),
        fault(
            "charges for a bad body",
            &[limit::REFUSALS],
            Limit { spends: |call, reply| is_work(call) && [202, 400].contains(&reply.status), ..RIGHT }.front(),
        ),
        fault("counts a request only when it is through", &[limit::RACE], Limit { counts_late: true, ..RIGHT }.front()),
        fault("counts for two hours", &[limit::RECOVERS], Limit { window: 2 * HOUR, ..RIGHT }.front()),
    ]
    .concat()
}
