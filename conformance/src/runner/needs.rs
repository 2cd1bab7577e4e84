//! What a check needs: permission, agents, and a phase, which decides what may run at the same time.

use agentwire_spec::control::Target;
use agentwire_spec::limits::HOURLY_REQUESTS;
use agentwire_spec::openbot::Agent;

use super::Options;
use crate::host::{Ending, Host};

#[derive(Clone, Copy)]
pub struct Needs {
    pub permission: Permission,
    pub scripted: bool,
    /// How many agents the check leases.
    pub agents: usize,
    /// Whether the check can run without an agent. It then sends only requests that need no permission.
    pub agent_is_optional: bool,
    pub spend: Spend,
    /// Which agents the check prefers.
    pub suits: Option<Suits>,
    pub actions: &'static [&'static str],
    pub phase: Phase,
    /// Whether the check can only fail its requirement, because it proves too little for a pass.
    pub can_only_fail: bool,
}

pub type Suits = fn(&Agent, &Target) -> bool;

/// The levels of permission. Each level includes the earlier ones, except that `--agent` and `--tasks` each apply to
/// one API only.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    Turns,
    Tasks,
    Disposable,
    Spawn,
}

/// What a check uses up of each agent that it leases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spend {
    /// At most this many of the agent's hourly requests.
    Requests(usize),
    /// The whole agent: it must be unused before the check, and cannot be used afterwards.
    Everything,
}

impl Spend {
    /// How many requests an agent must accept. A check that takes the whole agent can rely on a few.
    pub fn at_least(self) -> usize {
        match self {
            Spend::Requests(requests) => requests,
            Spend::Everything => 4,
        }
    }
}

/// When a check runs. With phases, a bug that leaks between agents only affects checks of the same kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Concurrently with other checks.
    Shared,
    /// Concurrently with other checks that change settings or start new chats.
    Changing,
    /// Alone, because the check affects the whole host, for example by moving the clock.
    Alone,
    /// Concurrently with other checks that stop the host and start it again. They share those restarts.
    Stop,
    /// Like `Stop`, but the host is killed.
    Kill,
    /// Alone and last, since shrinking a failure may use up every agent.
    Generated,
}

impl Phase {
    /// How the checks of this phase end the host, if they do.
    pub fn restart(self) -> Option<Ending> {
        match self {
            Phase::Stop => Some(Ending::Stop),
            Phase::Kill => Some(Ending::Kill),
            _ => None,
        }
    }
}

/// Only requests that change nothing, even on a host that does not enforce the rule.
pub const NOTHING: Needs = Needs {
    permission: Permission::None,
    scripted: false,
    agents: 0,
    agent_is_optional: false,
    spend: Spend::Requests(0),
    suits: None,
    actions: &[],
    phase: Phase::Shared,
    can_only_fail: false,
};

/// The needs of a check that a route exists. It cannot pass a requirement, since a route may exist and not work.
pub const ROUTE: Needs = NOTHING.can_only_fail();

/// WinClaw tasks.
pub const TASKS: Needs = Needs { permission: Permission::Tasks, ..NOTHING };

/// An unused agent, which no later check can use.
pub const WHOLE_AGENT: Needs = Needs { spend: Spend::Everything, ..turns(0).disposable() };

/// An agent that accepts this many messages.
pub const fn turns(count: usize) -> Needs {
    Needs { permission: Permission::Turns, agents: 1, spend: Spend::Requests(count), ..NOTHING }
}

impl Needs {
    pub const fn scripted(self) -> Self {
        Self { scripted: true, ..self }
    }

    pub const fn disposable(self) -> Self {
        Self { permission: Permission::Disposable, ..self }
    }

    pub const fn on_agents(self, agents: usize) -> Self {
        Self { agents, ..self }
    }

    /// The check runs routines, whose instructions may be harmful.
    pub const fn routines(self) -> Self {
        self.suited(|agent, _| !agent.routines.is_empty())
    }

    /// The check prefers agents of this kind, if the host has any, and runs their routines.
    pub const fn suited(self, suits: Suits) -> Self {
        Self { suits: Some(suits), ..self.disposable() }
    }

    /// The check changes settings or starts a new chat.
    pub const fn changing(self) -> Self {
        Self { phase: Phase::Changing, ..self.disposable() }
    }

    /// The check may affect the whole host.
    pub const fn alone(self) -> Self {
        Self { phase: Phase::Alone, ..self.disposable() }
    }

    /// The check performs these control actions, which may affect the whole host.
    pub const fn control(self, actions: &'static [&'static str]) -> Self {
        Self { actions, ..self.alone() }
    }

    /// The check performs these control actions, which affect only its leased agents.
    pub const fn own_control(self, actions: &'static [&'static str]) -> Self {
        Self { actions, ..self.disposable() }
    }

    /// The check stops the host and starts it again.
    pub const fn stops(self) -> Self {
        Self { permission: Permission::Spawn, phase: Phase::Stop, ..self }
    }

    /// The check kills the host and starts it again.
    pub const fn kills(self) -> Self {
        Self { phase: Phase::Kill, ..self.stops() }
    }

    /// The check needs no permission, and leases its agent only on a disposable host.
    pub const fn if_disposable(self) -> Self {
        Self { permission: Permission::None, agent_is_optional: true, ..self }
    }

    pub const fn can_only_fail(self) -> Self {
        Self { can_only_fail: true, ..self }
    }

    /// The check is a property test, whose cases lease their own agents.
    pub const fn generated(self) -> Self {
        Self { agents: 0, phase: Phase::Generated, ..self }
    }

    /// The total number of requests that the check uses, over all its agents.
    pub fn cost(&self) -> usize {
        self.agents
            * match self.spend {
                Spend::Requests(requests) => requests,
                Spend::Everything => HOURLY_REQUESTS,
            }
    }

    /// The skip reason, if the run does not meet these needs.
    pub fn unmet(&self, options: &Options, host: &Host) -> Option<String> {
        let permitted = match self.permission {
            Permission::None => true,
            Permission::Turns => options.disposable || !options.agents.is_empty(),
            Permission::Tasks => options.disposable || options.tasks,
            Permission::Disposable => options.disposable,
            Permission::Spawn => host.is_launched(),
        };
        let is_offered = self.actions.iter().all(|action| host.offers(action));
        let lacking = Self {
            permission: match permitted {
                // The suite can only learn about a control API from a ready line.
                _ if !is_offered && !host.is_launched() => Permission::Spawn,
                true => Permission::None,
                false => self.permission,
            },
            scripted: self.scripted && !options.scripted,
            actions: if is_offered { &[] } else { self.actions },
            ..*self
        };
        lacking.flags().map(|flags| format!("needs {flags}"))
    }

    /// The flags and control actions that these needs require, as text for the user.
    pub fn flags(&self) -> Option<String> {
        let permission = match self.permission {
            Permission::None => None,
            Permission::Turns => Some("--agent NAME"),
            Permission::Tasks => Some("--tasks"),
            Permission::Disposable => Some("--disposable"),
            Permission::Spawn => Some("--spawn CMD"),
        };
        let flags = permission.into_iter().chain(self.scripted.then_some("--scripted")).map(str::to_owned);
        let control = (!self.actions.is_empty()).then(|| format!("a control API with {}", self.actions.join(", ")));
        flags.chain(control).reduce(|first, second| format!("{first} and {second}"))
    }
}
