//! Following an agent's turns: to their end, or to where they wait for a person.

use agentwire_spec::openbot::routes::{ListPending, ReadDelivery};
use agentwire_spec::openbot::{Approval, Decision, Delivery, DeliveryStatus, Pending, Prompt};
use agentwire_spec::requirements::openbot::{answer, approval, clear, delivery, pending};
use agentwire_spec::script::{Ask, Step};
use agentwire_spec::{Requirement, Route};

use super::{Agent, ECHO_TURNS, Reply, approve, marker};
use crate::runner::{Checked, Stop, quote, skip};

/// A turn that waits for an approval, and so keeps running for as long as a check needs.
pub struct Held {
    pub delivery: String,
    pub approval: Approval,
}

/// A turn that waits for an answer.
pub struct Asked {
    pub delivery: String,
    pub question_id: String,
    pub prompt: Prompt,
}

/// Whether `approval` is for a command that contains `words`.
pub fn asks_for(approval: &Approval, words: &str) -> bool {
    approval.proposal.command.as_ref().is_some_and(|command| command.contains(words))
}

impl Agent {
    /// Waits until a delivery has ended.
    pub async fn ended(&self, id: &str) -> Checked<Delivery> {
        self.ended_under(delivery::LIFE_CYCLE, id).await
    }

    /// Waits until a delivery has ended, if the host has the route that reads deliveries.
    pub async fn let_end(&self, id: &str) -> Checked {
        if self.cx.has(ReadDelivery::INFO) { self.ended(id).await.map(drop) } else { Ok(()) }
    }

    /// Waits until the run that got this reply has ended, if its delivery can be read.
    pub async fn let_run_end(&self, reply: &Reply) -> Checked {
        let Some(id) = reply.json.as_ref().and_then(|receipt| receipt["deliveryId"].as_str()) else { return Ok(()) };
        if self.cx.has(ReadDelivery::INFO) && self.cx.send(self.request(ReadDelivery::INFO, id)).await?.is_success() {
            self.ended(id).await?;
        }
        Ok(())
    }

    /// Like [`Self::ended`], but a timeout is charged to `requirement`.
    pub async fn ended_under(&self, requirement: Requirement, id: &str) -> Checked<Delivery> {
        let mut status = None;
        let look = async || {
            let read = self.read(id).await?;
            status = Some(read.status);
            let may_ask = !self.cx.run.options.scripted && self.cx.has(ListPending::INFO);
            if !read.status.has_ended() && may_ask && !self.pending().await?.is_empty() {
                return skip("needs an agent that does not wait for a person");
            }
            Ok(read.status.has_ended().then_some(read))
        };
        let ended = self.cx.under(requirement).until("the delivery to end", look).await;
        self.unless_busy(status, ended)
    }

    /// Waits until a scripted turn has completed, and returns its answer if it has one.
    pub async fn completed(&self, id: &str) -> Checked<Option<String>> {
        let ended = self.ended(id).await?;
        if ended.status != DeliveryStatus::Completed {
            return Err(self
                .cx
                .under(delivery::LIFE_CYCLE)
                .miss("the status `completed`", format!("`{}`", ended.status)));
        }
        self.answer_in(ended).await
    }

    /// The answer of a delivery that has ended and should have one. If the answer only appears later, the host ended
    /// the delivery too early. That is recorded as a single miss, and the check continues with the answer.
    pub async fn answer_in(&self, ended: Delivery) -> Checked<Option<String>> {
        if ended.answer.is_some() || ended.status != DeliveryStatus::Completed {
            return Ok(ended.answer);
        }
        let later = self.cx.when_ready(async || self.read(&ended.id).await, |later| later.answer.is_none()).await?;
        self.note_a_late_answer(&ended, &later);
        Ok(later.answer)
    }

    pub fn note_a_late_answer(&self, ended: &Delivery, later: &Delivery) {
        if ended.answer.is_none() && later.answer.is_some() {
            let expected = "the answer to be there as soon as the status is `completed`";
            self.cx.note(delivery::LIFE_CYCLE, expected, "`completed` with a null answer, which was set only later");
        }
    }

    /// Waits for the answer of a scripted turn that says something.
    pub async fn answer_of(&self, id: &str) -> Checked<String> {
        let answer = self.completed(id).await?;
        answer.ok_or_else(|| self.cx.under(delivery::ANSWER).miss("the answer that the script gave", "null"))
    }

    /// Plays `steps` to their end and returns the answer.
    pub async fn says(&self, steps: &[Step]) -> Checked<String> {
        self.answer_of(&self.play(steps).await?).await
    }

    /// How many earlier turns the agent remembers. Asking is a turn too.
    pub async fn remembered(&self) -> Checked<u64> {
        let answer = self.says(&[ECHO_TURNS]).await?;
        answer.trim().parse().map_err(|_| self.cx.under(delivery::ANSWER).miss("a number of turns", quote(&answer)))
    }

    /// How many turns the next turn will remember. This uses two turns, to verify that the count increases.
    pub async fn count_turns(&self) -> Checked<u64> {
        let (first, second) = (self.remembered().await?, self.remembered().await?);
        self.cx.under(clear::FORGETS).ensure_eq("the number of turns remembered", second, first + 1)?;
        Ok(second + 1)
    }

    /// Uses one more turn to verify that the agent has had exactly `count` turns, so nothing else has run.
    pub async fn has_had_turns(&self, count: u64) -> Checked {
        self.cx.ensure_eq("the number of turns that the agent has had", self.remembered().await?, count)
    }

    /// Waits until a delivery's turn needs a person, and `pick` finds that in the pending list.
    pub async fn needs_person<T>(
        &self,
        id: &str,
        shown_by: Requirement,
        pick: impl Fn(Pending) -> Option<T>,
    ) -> Checked<T> {
        let cx = self.cx.under(shown_by);
        let (mut looks, mut status) = (0, None);
        let look = async || {
            looks += 1;
            let found = pick(self.pending().await?);
            if found.is_none() && looks > 3 {
                status = Some(self.read(id).await?.status);
            }
            match status.filter(|status| status.has_ended()) {
                Some(status) => {
                    Err(cx.miss("the turn to wait for a person", format!("that it has ended as `{status}`")))
                }
                None => Ok(found),
            }
        };
        let found = cx.until("the request in the pending list", look).await;
        self.unless_busy(status, found)
    }

    /// Turns a miss into a skip if the delivery is still queued. On a host in real use, it may be behind the owner's
    /// work.
    fn unless_busy<T>(&self, status: Option<DeliveryStatus>, waited: Checked<T>) -> Checked<T> {
        match waited {
            Err(Stop::Miss(_)) if status == Some(DeliveryStatus::Queued) && !self.cx.run.options.disposable => {
                skip("needs an agent that is idle")
            }
            waited => waited,
        }
    }

    /// Waits until a delivery asks for approval of a command that contains `word`.
    pub async fn held(&self, delivery: String, word: &str) -> Checked<Held> {
        let pick = |pending: Pending| pending.approvals.into_iter().find(|approval| asks_for(approval, word));
        Ok(Held { approval: self.needs_person(&delivery, pending::APPROVAL, pick).await?, delivery })
    }

    /// Starts a turn that lasts until it is released.
    pub async fn hold(&self) -> Checked<Held> {
        let word = marker();
        self.held(self.play(&[approve(&word)]).await?, &word).await
    }

    pub async fn decide(&self, held: &Held, decision: Decision) -> Checked {
        self.cx.call(self.decision(&held.approval.request_id, decision)).await.map(drop)
    }

    /// Lets a held turn run to its end.
    pub async fn release(&self, held: &Held) -> Checked<Delivery> {
        self.decide(held, Decision::Accept).await?;
        self.ended_under(approval::RESUMES, &held.delivery).await
    }

    /// Waits until a delivery asks the question that has this id.
    pub async fn asked(&self, delivery: String, question_id: &str) -> Checked<Asked> {
        let is_it = |prompt: &Prompt| prompt.questions.iter().any(|question| question.id == question_id);
        let pick = |pending: Pending| pending.prompts.into_iter().find(is_it);
        let prompt = self.needs_person(&delivery, pending::QUESTION, pick).await?;
        Ok(Asked { delivery, question_id: question_id.into(), prompt })
    }

    /// Starts a turn that asks `question` and says the answer.
    pub async fn ask(&self, question: Ask) -> Checked<Asked> {
        let id = question.id.clone();
        self.asked(self.play(&[Step::Ask(question)]).await?, &id).await
    }

    /// Like [`Self::ask`], for a question that may be listed without its id. The agent must have no other question.
    pub async fn ask_in_secret(&self, question: Ask) -> Checked<Asked> {
        let question_id = question.id.clone();
        let delivery = self.play(&[Step::Ask(question)]).await?;
        let prompt =
            self.needs_person(&delivery, pending::SECRET, |pending| pending.prompts.into_iter().next()).await?;
        Ok(Asked { delivery, question_id, prompt })
    }

    /// Answers a question and waits for the end of its turn.
    pub async fn reply(&self, asked: &Asked, values: &[&str]) -> Checked<Delivery> {
        self.cx.call(self.answer(&asked.prompt.request_id, &asked.question_id, values)).await?;
        self.ended_under(answer::RESUMES, &asked.delivery).await
    }

    /// Expects a request to be still pending, and its turn to be still waiting.
    pub async fn still_waits(&self, delivery: &str, request_id: &str) -> Checked {
        let (open, status) = (self.open_requests().await?, self.read(delivery).await?.status);
        // If the turn is still waiting, the host may have given the same request a new id.
        let cx = if open.is_empty() || status.has_ended() { &self.cx } else { &self.cx.under(pending::FRESH_IDS) };
        let expected = format!("the request {} to be still pending", quote(&request_id));
        cx.ensure(open.iter().any(|id| id == request_id), expected, open)?;
        cx.ensure(!status.has_ended(), "its turn to be still waiting", status)
    }

    /// The ids of all pending requests.
    pub async fn open_requests(&self) -> Checked<Vec<String>> {
        let Pending { prompts, approvals, browser_takeovers } = self.pending().await?;
        let ids = prompts.into_iter().map(|it| it.request_id).chain(approvals.into_iter().map(|it| it.request_id));
        Ok(ids.chain(browser_takeovers.into_iter().map(|it| it.request_id)).collect())
    }
}
