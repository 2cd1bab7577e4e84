//! A model that predicts what one agent may do next, given everything that it has been sent.
//!
//! The model shares no code with the reference. Where the specification allows a choice, it tracks a range of values.
//! After each step it waits until the agent is idle or needs a person, so timing never matters.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::checks::openbot::prelude::*;

/// The musts that the model checks.
pub const RULES: [Requirement; 29] = [
    answer::EXPIRED,
    answer::NOT_OPEN,
    answer::RESUMES,
    approval::EXPIRED,
    approval::NOT_OPEN,
    approval::RESUMES,
    clear::ACCEPTED,
    clear::BUSY,
    clear::FORGETS,
    clear::KEEPS,
    delivery::ANSWER,
    delivery::FAILED,
    delivery::LIFE_CYCLE,
    delivery::NO_ANSWER,
    limit::FREE_ROUTES,
    limit::HOURLY,
    limit::PER_AGENT,
    limit::RECOVERS,
    limit::REFUSALS,
    limit::RETRIES,
    limit::SHARED,
    message::FIELDS,
    queue::ONE_AT_A_TIME,
    queue::ORDER,
    retry::LIFETIME,
    retry::RESTART,
    retry::SAME_RECEIPT,
    run::EVENT,
    run::PAUSED,
];

/// What a turn does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plays {
    Say,
    Nothing,
    Fail,
    CountTurns,
    Approve,
    Ask,
}

impl Plays {
    pub const ALL: &[Plays] = &[Plays::Say, Plays::Nothing, Plays::Fail, Plays::CountTurns, Plays::Approve, Plays::Ask];

    fn steps(self, word: &str) -> Vec<Step> {
        match self {
            Plays::Say => vec![say(word)],
            Plays::Nothing => vec![],
            Plays::Fail => vec![fail(word)],
            Plays::CountTurns => vec![ECHO_TURNS],
            Plays::Approve => vec![approve(word)],
            Plays::Ask => vec![Step::Ask(Ask { id: word.into(), ..question() })],
        }
    }
}

struct Work {
    delivery: String,
    plays: Plays,
    word: String,
    is_run: bool,
}

/// A question or an approval.
struct Open {
    id: String,
    question: Option<String>,
}

impl Open {
    /// A response to this request, and what the agent says when it receives the response.
    fn response(&self, agent: &Agent, yes: bool) -> (Request, &'static str) {
        let decision = if yes { Decision::Accept } else { Decision::Decline };
        let request = match &self.question {
            Some(question) => agent.answer(&self.id, question, &[decision.as_str()]),
            None => agent.decision(&self.id, decision),
        };
        (request, decision.as_str())
    }
}

/// How long ago something happened, on the host's clock. A restart may set that clock back.
#[derive(Clone, Copy, Default)]
struct Age {
    minutes: u64,
    spans_restart: bool,
}

struct Key {
    first: Receipt,
    /// The key's age.
    minutes: u64,
    /// The rule that is broken if the key is lost. It depends on what has happened since the key last worked.
    rule: Requirement,
}

pub struct Model {
    cx: Cx,
    agent: Agent,
    /// A prefix that makes this case's keys unique.
    key_stem: String,
    keys: HashMap<u8, Key>,
    accepted: Vec<Age>,
    /// The running turn, followed by the queued ones.
    queue: VecDeque<Work>,
    open: Option<Open>,
    expired: Option<Open>,
    /// The deliveries that have ended, each with whether the host is allowed to have deleted it by now.
    ended: Vec<(Delivery, bool)>,
    remembered: RangeInclusive<u64>,
}

impl Model {
    pub fn new(cx: &Cx, agent: Agent) -> Self {
        Self {
            cx: cx.clone(),
            agent,
            key_stem: marker(),
            keys: HashMap::new(),
            accepted: Vec::new(),
            queue: VecDeque::new(),
            open: None,
            expired: None,
            ended: Vec::new(),
            remembered: 0..=u64::MAX / 2,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.open.is_some()
    }

    fn message(&self, key: u8, steps: &[Step]) -> Checked<Request> {
        Ok(self.agent.keyed_message(&self.cx.script(steps)?, &format!("{}{key}", self.key_stem)))
    }

    /// Sends work. Returns the reply, or `None` if the hourly limit correctly refused the work.
    async fn spend(&mut self, request: Request) -> Checked<Option<Reply>> {
        let limit = self.cx.run.hourly_limit();
        // The host may use a sliding or a fixed window, and a restart may or may not reset it.
        let surely = self.accepted.iter().filter(|age| age.minutes == 0 && !age.spans_restart).count();
        let perhaps = self.accepted.iter().filter(|age| age.minutes < 60 || age.spans_restart).count();
        if surely >= limit {
            return self.cx.under(limit::HOURLY).send(request).await?.is(429).map(|_| None);
        }
        let promise = request.route.expect("work has a route").promise;
        let reply = self.cx.under(promise).send(request).await?;
        if reply.status == 429 && perhaps >= limit {
            return Ok(None);
        }
        self.accepted.push(Age::default());
        reply.succeeds().map(Some)
    }

    pub async fn send(&mut self, key: u8, plays: Plays) -> Checked {
        let word = marker();
        let Some(reply) = self.spend(self.message(key, &plays.steps(&word))?).await? else { return Ok(()) };
        let receipt = reply.receipt()?;
        if let Some(Key { first, minutes, rule }) = self.keys.get_mut(&key) {
            let rule = std::mem::replace(rule, retry::SAME_RECEIPT);
            if receipt.ids() == first.ids() {
                return Ok(());
            }
            let has_expired = *minutes + 10 >= KEY_HOURS * 60;
            self.cx.under(rule).ensure(
                has_expired,
                format!("a retry to return {}", quote(&first.ids())),
                receipt.ids(),
            )?;
        }
        let delivery = receipt.delivery.id.clone();
        self.keys.insert(key, Key { first: receipt, minutes: 0, rule: retry::SAME_RECEIPT });
        self.enqueue(Work { delivery, plays, word, is_run: false }).await
    }

    pub async fn run(&mut self, plays: Plays) -> Checked {
        let word = marker();
        let Some(reply) = self.spend(self.agent.scripted_run(&plays.steps(&word))?).await? else { return Ok(()) };
        let delivery = self.agent.follow(reply).await?;
        self.enqueue(Work { delivery, plays, word, is_run: true }).await
    }

    pub async fn send_invalid(&self, key: u8) -> Checked {
        let request = self.message(key, &[say("refused")])?.with_field("text", 7);
        let reply = self.cx.under(message::FIELDS).send(request).await?;
        reply.ensure(reply.is_refusal(), "a 4xx")
    }

    async fn enqueue(&mut self, work: Work) -> Checked {
        if self.is_waiting() {
            let status = self.agent.read(&work.delivery).await?.status;
            self.cx.under(queue::ONE_AT_A_TIME).ensure_eq(
                "the status of later work",
                status,
                DeliveryStatus::Queued,
            )?;
        }
        self.queue.push_back(work);
        self.catch_up().await
    }

    /// Follows the queue until it is empty or a turn needs a person.
    async fn catch_up(&mut self) -> Checked {
        while let (None, Some(Work { delivery, plays, word, .. })) = (&self.open, self.queue.front()) {
            let followed = match plays {
                Plays::Approve => self
                    .agent
                    .held(delivery.clone(), word)
                    .await
                    .map(|held| self.open = Some(Open { id: held.approval.request_id, question: None })),
                Plays::Ask => self.agent.asked(delivery.clone(), word).await.map(|asked| {
                    self.open = Some(Open { id: asked.prompt.request_id, question: Some(asked.question_id) })
                }),
                _ => self.finish(None).await,
            };
            followed?;
        }
        Ok(())
    }

    /// Verifies how the running turn ends. If it received a `response`, that must be its answer.
    async fn finish(&mut self, response: Option<&str>) -> Checked {
        let (cx, work) = (&self.cx, self.queue.pop_front().expect("a turn is under way"));
        let mut ended = self.agent.ended(&work.delivery).await?;
        if !matches!(work.plays, Plays::Nothing | Plays::Fail) {
            ended.answer = self.agent.answer_in(ended.clone()).await?;
        }
        let answer = ended.answer.as_deref();
        let (rule, status) = match work.plays {
            Plays::Fail => (delivery::FAILED, DeliveryStatus::Failed),
            _ => (delivery::LIFE_CYCLE, DeliveryStatus::Completed),
        };
        cx.under(rule).ensure_eq("the status", ended.status, status)?;
        match work.plays {
            Plays::Say => cx.under(delivery::ANSWER).ensure_eq("the answer", answer, Some(work.word.as_str()))?,
            Plays::Nothing | Plays::Fail => {
                cx.under(delivery::NO_ANSWER).ensure_eq("the answer", answer, None::<&str>)?
            }
            Plays::Approve => cx.under(approval::RESUMES).ensure_eq("the answer", answer, response)?,
            Plays::Ask => cx.under(answer::RESUMES).ensure_eq("the answer", answer, response)?,
            // A routine may have a conversation of its own.
            Plays::CountTurns if work.is_run => {}
            Plays::CountTurns => {
                let count = answer
                    .and_then(|answer| answer.trim().parse().ok())
                    .filter(|count| self.remembered.contains(count));
                let expected =
                    format!("from {} to {} turns remembered", self.remembered.start(), self.remembered.end());
                cx.under(clear::FORGETS).ensure(count.is_some(), expected, answer)?;
                self.remembered = count.map_or(self.remembered.clone(), |count| count..=count);
            }
        }
        let surely_counts = !work.is_run && work.plays != Plays::Fail;
        self.remembered = self.remembered.start() + u64::from(surely_counts)..=self.remembered.end() + 1;
        self.ended.push((ended, false));
        Ok(())
    }

    pub async fn respond(&mut self, yes: bool) -> Checked {
        let Some(open) = self.open.take() else {
            let Some(expired) = &self.expired else { return Ok(()) };
            let rule = if expired.question.is_some() { answer::EXPIRED } else { approval::EXPIRED };
            return self.cx.under(rule).send(expired.response(&self.agent, yes).0).await?.is(409).map(drop);
        };
        let (request, said) = open.response(&self.agent, yes);
        self.cx.call(request).await?;
        self.expired = Some(open);
        self.finish(Some(said)).await?;
        self.catch_up().await
    }

    /// Expects that the pending request cannot be answered through the `other` agent.
    pub async fn is_unreachable_through(&self, other: &Model) -> Checked {
        // If each agent numbers its own requests, the other agent may have one with the same id.
        let Some(open) = self.open.as_ref().filter(|open| other.open.as_ref().is_none_or(|its| its.id != open.id))
        else {
            return Ok(());
        };
        let rule = if open.question.is_some() { answer::NOT_OPEN } else { approval::NOT_OPEN };
        self.cx.under(rule).send(open.response(&other.agent, false).0).await?.is_refused(409)?;
        self.is_untouched(open, rule).await
    }

    /// Expects the turn to be still waiting after a request was refused because of `rule`.
    async fn is_untouched(&self, open: &Open, rule: Requirement) -> Checked {
        self.agent.under(rule).still_waits(&self.queue[0].delivery, &open.id).await
    }

    pub async fn new_chat(&mut self) -> Checked {
        if let Some(open) = &self.open {
            self.cx.under(clear::BUSY).send(self.agent.request(ClearContext::INFO, "")).await?.is(409)?;
            return self.is_untouched(open, clear::BUSY).await;
        }
        self.agent.clear().await?;
        self.remembered = 0..=0;
        self.allow_forgetting();
        Ok(())
    }

    pub async fn read(&self, nth: usize) -> Checked {
        let Some((ended, may_be_gone)) = self.ended.iter().cycle().nth(nth) else { return Ok(()) };
        let reply = self.cx.under(delivery::REPLY).send(self.agent.request(ReadDelivery::INFO, &ended.id)).await?;
        if reply.status == 404 && *may_be_gone {
            return Ok(());
        }
        let now: Delivery = reply.succeeds()?.parse()?;
        self.cx.under(delivery::LIFE_CYCLE).ensure_eq(
            "the status of a delivery that has ended",
            now.status,
            ended.status,
        )?;
        // The answer is a message in the conversation, and may be deleted with the conversation.
        let is_kept = now.answer == ended.answer || (*may_be_gone && now.answer.is_none());
        self.cx.under(delivery::ANSWER).ensure(
            is_kept,
            format!("the answer to be still {}", quote(&ended.answer)),
            now.answer,
        )
    }

    fn allow_forgetting(&mut self) {
        self.ended.iter_mut().for_each(|(_, may_be_gone)| *may_be_gone = true);
    }

    pub fn age(&mut self, minutes: u64) {
        self.accepted.iter_mut().for_each(|age| age.minutes += minutes);
        self.keys.values_mut().for_each(|key| key.minutes += minutes);
        self.keys.values_mut().filter(|key| key.rule != retry::RESTART).for_each(|key| key.rule = retry::LIFETIME);
        self.allow_forgetting();
    }

    pub fn restart(&mut self) {
        self.accepted.iter_mut().for_each(|age| age.spans_restart = true);
        self.keys.values_mut().for_each(|key| key.rule = retry::RESTART);
        self.remembered = 0..=*self.remembered.end();
        self.allow_forgetting();
    }
}
