//! What a check needs: permission, agents, and company that it can bear.

use agentwire_spec::control::Target;
use agentwire_spec::limits::HOURLY_REQUESTS;
use agentwire_spec::openbot::Agent;

use super::Options;
use crate::host::{Ending, Host};

#[derive(Clone, Copy)]
pub struct Needs {
    pub permission: Permission,
    pub scripted: bool,
    /// How many agents it leases.
    pub agents: usize,
    /// Whether it can do without them, and then sends only what needs no permission.
    pub agent_is_optional: bool,
    pub spend: Spend,
    /// Which agents suit it best.
    pub suits: Option<Suits>,
    pub actions: &'static [&'static str],
    pub phase: Phase,
    /// Whether it can fail its requirement, but shows too little to pass it.
    pub only_refutes: bool,
}

pub type Suits = fn(&Agent, &Target) -> bool;

/// The steps of permission. Each includes those before it, but for the `--agent` or `--tasks` of its API.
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
    /// At most this many of its hourly requests.
    Requests(usize),
    /// All of it: the agent is untouched before, and of no use after.
    Everything,
}

impl Spend {
    /// The requests that an agent has to accept for it. A check that uses one up may count on a handful.
    pub fn at_least(self) -> usize {
        match self {
            Spend::Requests(requests) => requests,
            Spend::Everything => 4,
        }
    }
}

/// When a check runs. A fault that leaks from one agent to another then disturbs only checks of its own kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Side by side with others.
    Shared,
    /// Side by side with others that change settings or start new chats.
    Changing,
    /// Alone, since it moves the clock or the like.
    Alone,
    /// Side by side with others that stop the host and start it again. They share those restarts.
    Stop,
    /// The same with a kill.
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

/// Only requests that do nothing, even on a host that lacks the rule.
pub const NOTHING: Needs = Needs {
    permission: Permission::None,
    scripted: false,
    agents: 0,
    agent_is_optional: false,
    spend: Spend::Requests(0),
    suits: None,
    actions: &[],
    phase: Phase::Shared,
    only_refutes: false,
};

/// What the check that a route exists needs. To see the route does not show that it works.
pub const ROUTE: Needs = NOTHING.only_refutes();

/// WinClaw tasks.
pub const TASKS: Needs = Needs { permission: Permission::Tasks, ..NOTHING };

/// An agent to use up.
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

    /// It runs routines, whose instructions may be anything but harmless.
    pub const fn routines(self) -> Self {
        self.suited(|agent, _| !agent.routines.is_empty())
    }

    /// It wants agents of this kind, if the host has any, and runs their routines.
    pub const fn suited(self, suits: Suits) -> Self {
        Self { suits: Some(suits), ..self.disposable() }
    }

    /// It changes settings or starts a new chat.
    pub const fn changing(self) -> Self {
        Self { phase: Phase::Changing, ..self.disposable() }
    }

    /// It may upset the whole host.
    pub const fn alone(self) -> Self {
        Self { phase: Phase::Alone, ..self.disposable() }
    }

    /// It performs these control actions, which may touch the whole host.
    pub const fn control(self, actions: &'static [&'static str]) -> Self {
        Self { actions, ..self.alone() }
    }

    /// It performs these control actions, which touch only the agents that it has leased.
    pub const fn own_control(self, actions: &'static [&'static str]) -> Self {
        Self { actions, ..self.disposable() }
    }

    /// It stops the host and starts it again.
    pub const fn stops(self) -> Self {
        Self { permission: Permission::Spawn, phase: Phase::Stop, ..self }
    }

    /// It kills the host and starts it again.
    pub const fn kills(self) -> Self {
        Self { phase: Phase::Kill, ..self.stops() }
    }

    /// It needs no permission, and takes its agent only on a disposable host.
    pub const fn if_disposable(self) -> Self {
        Self { permission: Permission::None, agent_is_optional: true, ..self }
    }

    pub const fn only_refutes(self) -> Self {
        Self { only_refutes: true, ..self }
    }

    /// It is a property, whose cases lease their own agents.
    pub const fn generated(self) -> Self {
        Self { agents: 0, phase: Phase::Generated, ..self }
    }

    /// The requests that it takes of all its agents together.
    pub fn cost(&self) -> usize {
        self.agents
            * match self.spend {
                Spend::Requests(requests) => requests,
                Spend::Everything => HOURLY_REQUESTS,
            }
    }

    /// What the run lacks for it, if anything.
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
                // Only a ready line tells of a control API.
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

    /// What a run must be given for it, in words.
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
