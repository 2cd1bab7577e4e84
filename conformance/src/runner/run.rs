//! What all the checks of a run share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use agentwire_spec::control::Target;
use agentwire_spec::openbot::Agent;
use agentwire_spec::{Api, limits};
use tokio::sync::{OnceCell, Semaphore};

use super::Options;
use super::check::Stop;
use super::ledger::Ledger;
use super::patience::{Patience, REAL_TURN};
use super::pool::Pool;
use crate::drive::{Catalogue, Tasks};
use crate::host::Host;
use crate::snapshot::Tapes;
use crate::wire::Spares;

pub const GIVEN_UP: &str = "needs a host that fails less slowly: the run was cut short";

/// The requests that each agent gets, and the tasks, on a host that is not disposable.
pub const A_FEW: usize = 10;
/// The requests in flight at once, races aside.
pub const IN_FLIGHT: usize = 32;

pub struct Run {
    pub options: Options,
    pub host: Host,
    pub target: Target,
    pub patience: Patience,
    pub ledger: RefCell<Ledger>,
    pub pool: RefCell<Rc<Pool>>,
    pub catalogue: OnceCell<Catalogue>,
    pub tasks: Tasks,
    pub tapes: Tapes,
    pub in_flight: Semaphore,
    /// `None` if the host cannot be trusted with a second request on a connection.
    pub spares: OnceCell<Option<Spares>>,
    /// Why an API can be tried no further. That outlasts the host, so that a death is reported once.
    outages: RefCell<Vec<(Api, Stop)>>,
    /// Whether a check that had the host to itself broke off, and may have left it in any state.
    pub unsettled: Cell<bool>,
    /// Whether the control API has left an action without a reply.
    pub control_hangs: Cell<bool>,
    /// The steps of all the generated cases that have passed.
    pub generated_inputs: Cell<usize>,
}

impl Run {
    pub fn new(mut options: Options, host: Host) -> Self {
        options.disposable |= host.is_launched();
        let target = options.target.clone().or(host.endpoints().ready.target.clone()).unwrap_or_default();
        Self {
            patience: Patience::new(options.timeout),
            options,
            host,
            target,
            ledger: RefCell::default(),
            pool: RefCell::default(),
            catalogue: OnceCell::new(),
            tasks: Tasks::default(),
            tapes: Tapes::default(),
            in_flight: Semaphore::new(IN_FLIGHT),
            spares: OnceCell::new(),
            outages: RefCell::default(),
            unsettled: Cell::new(false),
            control_hangs: Cell::new(false),
            generated_inputs: Cell::new(0),
        }
    }

    pub fn hourly_limit(&self) -> usize {
        self.target.hourly_limit.unwrap_or(limits::HOURLY_REQUESTS)
    }

    /// How many timeouts a turn or task may take.
    pub fn turn_timeouts(&self) -> u32 {
        if self.options.scripted { 1 } else { REAL_TURN }
    }

    /// How many requests each agent may be sent.
    pub fn allowance(&self) -> usize {
        if self.options.disposable { self.hourly_limit() } else { self.hourly_limit().min(A_FEW) }
    }

    /// Stocks the pool with the listed agents that the run may use.
    pub fn stock(&self, listed: Vec<Agent>, named: &[String]) {
        let permitted = |agent: &Agent| self.options.disposable || named.contains(&agent.id);
        self.pool.replace(Rc::new(Pool::new(listed, permitted, self.allowance())));
    }

    pub fn outage(&self, api: Api) -> Option<Stop> {
        self.outages.borrow().iter().find(|(down, _)| *down == api).map(|(_, why)| why.clone())
    }

    /// Spares the checks of `api` that are still to come: they end as `why` says.
    pub fn declare_outage(&self, api: Api, why: Stop) {
        self.outages.borrow_mut().push((api, why));
    }
}
