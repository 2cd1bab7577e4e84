//! What all the checks of a run share.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use agentwire_spec::control::Target;
use agentwire_spec::{Api, limits};
use tokio::sync::{OnceCell, Semaphore};

use super::check::Stop;
use super::ledger::Ledger;
use super::life_cycle::Restarts;
use super::pool::Pool;
use super::time_budget::{REAL_TURN, TimeBudget};
use super::{Options, Suite};
use crate::host::Host;

pub const GIVEN_UP: &str = "needs a host that times out less often: the run was cut short";

/// On a host that is not disposable, the limit on requests for each agent, and on tasks.
pub const A_FEW: usize = 10;
/// The maximum number of concurrent requests, except in races.
pub const IN_FLIGHT: usize = 32;

pub struct Run {
    pub options: Options,
    pub host: Host,
    pub time_budget: TimeBudget,
    pub ledger: RefCell<Ledger>,
    pub in_flight: Semaphore,
    /// What the checks have learned or recorded. It is kept for the whole run.
    pub notes: Notes,
    /// Like `notes`, but cleared when the host is replaced, since a fresh host may have different ids.
    pub host_notes: Notes,
    /// Whether a check that ran alone ended early, and may have left the host in an unknown state.
    pub state_is_unknown: Cell<bool>,
    /// The total number of steps in the generated cases that have passed.
    pub generated_inputs: Cell<usize>,
    pub(super) suite: Suite,
    pub(super) pool: RefCell<Rc<Pool>>,
    pub(super) restarts: Restarts,
    /// Why an API cannot be tested any further. This is kept when the host is replaced, so that a crash is reported
    /// once.
    pub(super) outages: RefCell<Vec<(Api, Stop)>>,
}

/// A map with one value for each type. It lets checks share data that the runner does not need to know about.
#[derive(Default)]
pub struct Notes(RefCell<Vec<Rc<dyn Any>>>);

impl Notes {
    pub fn get<T: Default + 'static>(&self) -> Rc<T> {
        let known = self.0.borrow().iter().find_map(|note| note.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let note = Rc::<T>::default();
            self.0.borrow_mut().push(note.clone());
            note
        })
    }

    /// Does the `work` with this name once. Each caller waits for it and gets the same result.
    pub async fn once<T: Clone + 'static>(&self, name: &'static str, work: impl AsyncFnOnce() -> T) -> T {
        let results = self.get::<RefCell<HashMap<&str, Rc<OnceCell<T>>>>>();
        let result = results.borrow_mut().entry(name).or_default().clone();
        result.get_or_init(|| work()).await.clone()
    }

    pub(super) fn clear(&self) {
        self.0.take();
    }
}

impl Run {
    pub(super) fn new(mut options: Options, host: Host, suite: Suite) -> Self {
        options.disposable |= host.is_launched();
        Self {
            time_budget: TimeBudget::new(options.timeout),
            options,
            host,
            suite,
            ledger: RefCell::default(),
            pool: RefCell::default(),
            in_flight: Semaphore::new(IN_FLIGHT),
            notes: Notes::default(),
            host_notes: Notes::default(),
            restarts: Restarts::default(),
            outages: RefCell::default(),
            state_is_unknown: Cell::new(false),
            generated_inputs: Cell::new(0),
        }
    }

    /// The target from the options, or else the one that the host announced at its latest start.
    pub fn target(&self) -> Rc<Target> {
        self.options.target.clone().map_or_else(|| self.host.endpoints().target.clone(), Rc::new)
    }

    pub fn pool(&self) -> Rc<Pool> {
        self.pool.borrow().clone()
    }

    pub fn hourly_limit(&self) -> usize {
        self.target().hourly_limit.unwrap_or(limits::HOURLY_REQUESTS)
    }

    /// How many timeouts a turn or task may take.
    pub fn turn_timeouts(&self) -> u32 {
        if self.options.scripted { 1 } else { REAL_TURN }
    }

    /// How many requests each agent may be sent.
    pub fn allowance(&self) -> usize {
        if self.options.disposable { self.hourly_limit() } else { self.hourly_limit().min(A_FEW) }
    }

    /// Why `api` cannot be tested any further, if it cannot.
    pub fn outage(&self, api: Api) -> Option<Stop> {
        self.outages.borrow().iter().find(|(down, _)| *down == api).map(|(_, why)| why.clone())
    }

    /// The API that is charged with failures of the whole host.
    pub(super) fn first_api(&self) -> Api {
        self.host.endpoints().apis().next().expect("a host serves some API")
    }
}
