//! Random sequences of tasks and cancels, judged by a model of three conversations.
//!
//! Tasks overlap if the host allows it, but the model never waits for one task while another is held.

use std::ops::RangeInclusive;

use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::select;
use serde::{Deserialize, Serialize};

use super::prelude::*;
use crate::generate::{Exploration, explore, explore_sequences};

const CONVERSATIONS: usize = 3;

/// The musts that the model checks.
pub const RULES: [Requirement; 12] = [
    cancel::ONLY_NAMED,
    cancel::REPLY,
    cancel::STOPS,
    conversation::IDS,
    conversation::MEMORY,
    event::CONTENT,
    event::DONE,
    event::ERROR,
    ids::FRESH,
    request::DEFAULTS,
    stream::ENDING,
    stream::SEPARATE,
];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
enum Move {
    /// Starts a task in a conversation, after that conversation's previous task has ended.
    Start {
        conversation: u8,
        plays: Plays,
    },
    /// Cancels a conversation's held task, or else its last finished task.
    Cancel {
        conversation: u8,
    },
    CancelNothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Plays {
    Say,
    CountTurns,
    Fail,
    Hold,
}

struct Task {
    stream: Stream,
    plays: Plays,
    word: String,
}

#[derive(Default)]
struct Conversation {
    /// The ids of the conversation's last task.
    ids: Option<TaskEvent>,
    task: Option<Task>,
    /// How many turns the conversation may remember. Failed and cancelled turns may or may not be counted.
    remembered: Option<RangeInclusive<u64>>,
}

pub async fn any_sequence_is_lawful(cx: &Cx) -> Checked {
    let conversation = || 0..CONVERSATIONS as u8;
    let plays = select(&[Plays::Say, Plays::CountTurns, Plays::Fail, Plays::Hold][..]);
    let moves = prop_oneof![
        6 => (conversation(), plays).prop_map(|(conversation, plays)| Move::Start { conversation, plays }),
        2 => conversation().prop_map(|conversation| Move::Cancel { conversation }),
        1 => Just(Move::CancelNothing),
    ];
    explore_sequences(cx, explore(cx, Exploration { share: 0.25, steps: 20, at_once: 6 }, moves, play)).await
}

async fn play(cx: &Cx, moves: &[Move]) -> Checked {
    let mut all: [Conversation; CONVERSATIONS] = Default::default();
    for &step in moves {
        match step {
            Move::Start { conversation, plays } => {
                let place = usize::from(conversation) % CONVERSATIONS;
                let take_turns = cx.tasks_take_turns().await;
                for earlier in (0..CONVERSATIONS).filter(|&earlier| earlier == place || take_turns) {
                    settle(cx, &mut all, earlier).await?;
                }
                all[place].start(cx, plays).await?;
            }
            Move::Cancel { conversation } => all[usize::from(conversation) % CONVERSATIONS].cancel(cx).await?,
            Move::CancelNothing => drop(cx.send_cancel(&random_id()).await?),
        }
    }
    for place in 0..CONVERSATIONS {
        settle(cx, &mut all, place).await?;
        // Whatever has happened in a conversation, it must be possible to continue it.
        if all[place].ids.is_some() {
            all[place].start(cx, Plays::CountTurns).await?;
            settle(cx, &mut all, place).await?;
        }
    }
    Ok(())
}

/// Runs the task of one conversation to its end. Any held tasks are cancelled first.
async fn settle(cx: &Cx, all: &mut [Conversation], place: usize) -> Checked {
    if all[place].task.is_some() {
        for held in all.iter_mut().filter(|it| it.task.as_ref().is_some_and(|task| task.plays == Plays::Hold)) {
            held.cancel(cx).await?;
        }
    }
    all[place].finish(cx).await
}

impl Conversation {
    async fn start(&mut self, cx: &Cx, plays: Plays) -> Checked {
        let (word, fields) = (marker(), self.ids.as_ref().map_or(json!({}), continuing));
        let accepted = cx.under(if self.ids.is_some() { conversation::IDS } else { request::DEFAULTS });
        let last = match plays {
            Plays::Say => Some(say(&word)),
            Plays::CountTurns => Some(ECHO_TURNS),
            Plays::Fail => Some(fail(&word)),
            Plays::Hold => None,
        };
        let mut stream = match last {
            Some(last) => accepted.open(cx.scripted_task(&[Step::Sleep(3), last], fields)?).await?,
            None => accepted.hold_task(&word, fields).await?.0,
        };
        let ids = stream.ids().await?;
        if let Some(earlier) = self.ids.replace(ids.clone()) {
            accepted.ensure_eq("the topic and conversation", continuing(&ids), continuing(&earlier))?;
            cx.under(ids::FRESH).ensure(ids.request_id != earlier.request_id, "a new `request_id`", ids.request_id)?;
        }
        self.task = Some(Task { stream, plays, word });
        Ok(())
    }

    async fn cancel(&mut self, cx: &Cx) -> Checked {
        let Some(ids) = &self.ids else { return Ok(()) };
        match self.task.take_if(|task| task.plays == Plays::Hold) {
            Some(mut held) => {
                cx.cancel(&mut held.stream, &ids.request_id).await?;
                cx.under(cancel::STOPS).ensure(
                    !held.stream.content().contains(&held.word),
                    "no more work",
                    held.stream.last(),
                )?;
                self.count_turn(false);
            }
            None if self.task.is_none() => drop(cx.send_cancel(&ids.request_id).await?),
            None => {}
        }
        Ok(())
    }

    async fn finish(&mut self, cx: &Cx) -> Checked {
        let Some(Task { mut stream, plays, word }) = self.task.take() else { return Ok(()) };
        cx.finish(&mut stream).await?;
        if plays == Plays::Fail {
            self.count_turn(false);
            return cx.under(event::ERROR).ensure(
                matches!(stream.last(), Some(Event::Error(_))),
                "`error`",
                stream.last(),
            );
        }
        let answer = cx.under(request::DEFAULTS).completed(stream).await?;
        if plays == Plays::Say {
            cx.under(event::CONTENT).ensure_eq("the `content` events, joined", &answer.content, &word)?;
            cx.under(event::DONE).ensure_eq("the `content` of `done`", &answer.done.content, &word)?;
        } else {
            let possible = self.remembered.clone().unwrap_or(0..=0);
            let count = answer.done.content.trim().parse().ok().filter(|count| possible.contains(count));
            let expected = format!("from {} to {} turns remembered", possible.start(), possible.end());
            cx.under(conversation::MEMORY).ensure(count.is_some(), expected, answer.done.content)?;
            self.remembered = count.map(|count| count..=count);
        }
        self.count_turn(true);
        Ok(())
    }

    fn count_turn(&mut self, surely: bool) {
        let (least, most) = self.remembered.take().unwrap_or(0..=0).into_inner();
        self.remembered = Some(least + u64::from(surely)..=most + 1);
    }
}
