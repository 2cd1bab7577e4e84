//! Random sequences of client requests to two agents.

use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use serde::{Deserialize, Serialize};

use super::model::{Model, Plays};
use crate::checks::openbot::prelude::*;
use crate::generate::{Exploration, explore, explore_by_place, explore_sequences};
use crate::runner::needs::Spend;

/// One step. `agent` and `key` are small numbers, which are mapped to real agents and keys when the step is played.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
enum Move {
    /// Reads a delivery that has ended.
    Read {
        agent: u8,
        nth: u8,
    },
    /// Sends a message, which is a retry if the key has been accepted before.
    Send {
        agent: u8,
        key: u8,
        plays: Plays,
    },
    Run {
        agent: u8,
        plays: Plays,
    },
    /// Sends the same message many times.
    Flood {
        agent: u8,
        key: u8,
        times: u8,
    },
    /// Sends a message that has to be refused.
    Botch {
        agent: u8,
        key: u8,
    },
    /// Responds to the pending request, or else to the one that expired last.
    Respond {
        agent: u8,
        yes: bool,
    },
    /// Responds to the agent's pending request through the other agent.
    Trespass {
        agent: u8,
    },
    NewChat {
        agent: u8,
    },
    Wait {
        minutes: u16,
    },
    Restart,
}

impl Move {
    /// The agent that this step uses, and how many of its hourly requests the step may cost.
    fn cost(self) -> Option<(u8, usize)> {
        match self {
            Move::Send { agent, .. } | Move::Run { agent, .. } => Some((agent % 2, 1)),
            Move::Flood { agent, times, .. } => Some((agent % 2, times.into())),
            Move::Read { agent, .. }
            | Move::Botch { agent, .. }
            | Move::Respond { agent, .. }
            | Move::Trespass { agent }
            | Move::NewChat { agent } => Some((agent % 2, 0)),
            Move::Wait { .. } | Move::Restart => None,
        }
    }
}

fn moves(floods: u32) -> impl Strategy<Value = Move> {
    let (agent, key, plays) = (|| 0..2u8, || 0..5u8, || select(Plays::ALL));
    prop_oneof![
        2 => (agent(), 0..8u8).prop_map(|(agent, nth)| Move::Read { agent, nth }),
        8 => (agent(), key(), plays()).prop_map(|(agent, key, plays)| Move::Send { agent, key, plays }),
        4 => (agent(), plays()).prop_map(|(agent, plays)| Move::Run { agent, plays }),
        5 => (agent(), any::<bool>()).prop_map(|(agent, yes)| Move::Respond { agent, yes }),
        3 => agent().prop_map(|agent| Move::NewChat { agent }),
        3 => (agent(), key()).prop_map(|(agent, key)| Move::Botch { agent, key }),
        1 => agent().prop_map(|agent| Move::Trespass { agent }),
        floods => (agent(), key(), 1..=HOURLY_REQUESTS.min(255) as u8).prop_map(|(agent, key, times)| Move::Flood { agent, key, times }),
    ]
}

pub async fn any_sequence_is_lawful(cx: &Cx) -> Checked {
    explore_sequences(cx, explore(cx, Exploration { share: 0.25, steps: 30, at_once: 12 }, moves(1), play)).await
}

pub async fn any_sequence_across_restarts_and_hours_is_lawful(cx: &Cx) -> Checked {
    let (has_clock, is_launched) = (cx.run.host.offers("advance-clock"), cx.run.host.is_launched());
    if !has_clock && !is_launched && cx.run.options.replay.is_none() {
        return skip("needs --spawn CMD");
    }
    let wait = select(&[7, 61, 13 * 60][..]).prop_map(|minutes| Move::Wait { minutes });
    let usual = if has_clock { prop_oneof![5 => moves(2), 1 => wait].boxed() } else { moves(2).boxed() };
    // Many hosts start slowly, so each case has only one restart, in the middle.
    let (how, restart) = (Exploration { share: 0.08, steps: 30, at_once: 1 }, Just(Move::Restart).boxed());
    let moves = |place| if is_launched && place == how.steps / 2 { &restart } else { &usual };
    explore_sequences(cx, explore_by_place(cx, how, moves, play)).await
}

/// The routes that the moves use. A host may lack any other.
const ROUTES: &[&agentwire_spec::RouteInfo] = &[
    ListAgents::INFO,
    RunRoutine::INFO,
    SendMessage::INFO,
    ReadDelivery::INFO,
    ClearContext::INFO,
    ListPending::INFO,
    AnswerPrompt::INFO,
    RespondToApproval::INFO,
];

async fn play(cx: &Cx, moves: &[Move]) -> Checked {
    ROUTES.iter().try_for_each(|route| cx.needs(route))?;
    let costs = [0, 1].map(|agent| {
        moves.iter().filter_map(|it| it.cost()).filter(|cost| cost.0 == agent).map(|cost| cost.1).reduce(|a, b| a + b)
    });
    let trespasses = moves.iter().any(|it| matches!(it, Move::Trespass { .. }));
    let count = if trespasses || costs.iter().all(Option::is_some) { 2 } else { 1 };
    // An agent that other checks have used is fine, unless the case may reach the hourly limit.
    let cost = costs.into_iter().flatten().max().unwrap_or(0);
    let spend = if cost < cx.run.hourly_limit() { Spend::Requests(cost) } else { Spend::Everything };
    cx.lease(count, spend, cx.check.needs.suits).await?;

    let mut models: Vec<Model> = (0..count).map(|index| Model::new(cx, cx.nth_agent(index))).collect();
    let place = |agent: u8| usize::from(agent) % count;
    for &step in moves {
        match step {
            Move::Read { agent, nth } => models[place(agent)].read(nth.into()).await?,
            Move::Send { agent, key, plays } => models[place(agent)].send(key, plays).await?,
            Move::Run { agent, plays } => models[place(agent)].run(plays).await?,
            Move::Flood { agent, key, times } => {
                for _ in 0..times {
                    models[place(agent)].send(key, Plays::Say).await?;
                }
            }
            Move::Botch { agent, key } => models[place(agent)].send_invalid(key).await?,
            Move::Respond { agent, yes } => models[place(agent)].respond(yes).await?,
            Move::Trespass { agent } => models[place(agent)].is_unreachable_through(&models[1 - place(agent)]).await?,
            Move::NewChat { agent } => models[place(agent)].new_chat().await?,
            Move::Wait { .. } if !cx.run.host.offers("advance-clock") => {
                return skip("needs a control API with advance-clock");
            }
            Move::Wait { minutes } => {
                cx.advance_clock(MINUTE * minutes.into()).await?;
                models.iter_mut().for_each(|model| model.age(minutes.into()));
            }
            Move::Restart if !cx.run.host.is_launched() => return skip("needs --spawn CMD"),
            Move::Restart => {
                // What a restart does to unfinished work is a should with its own checks, so finish all work first.
                drain(&mut models).await?;
                cx.restart().await?;
                models.iter_mut().for_each(Model::restart);
            }
        }
    }
    drain(&mut models).await
}

async fn drain(models: &mut [Model]) -> Checked {
    for model in models {
        while model.is_waiting() {
            model.respond(true).await?;
        }
    }
    Ok(())
}
