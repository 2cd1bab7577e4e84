//! Decides whether requests can share connections. Generated cases share them, because they send many requests.

use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::openbot::routes::{ListAgents, ListPending, SendMessage};
use agentwire_spec::{Api, Route};
use tokio::time::timeout;

use super::reply::REPLY_BYTES;
use super::{body_routes, ghost};
use crate::host::AGAIN;
use crate::runner::needs::Phase;
use crate::runner::{Cx, IN_FLIGHT};
use crate::wire::{Exchange, Spares};

const LONGEST_LIFE: Duration = Duration::from_millis(100);

impl Cx {
    /// The connections that this check's requests share, if the host can take a second request on a connection.
    pub(super) async fn spares(&self) -> Option<Rc<Spares>> {
        if self.check.needs.phase != Phase::Generated || self.check.requirement.api() != Api::OpenBot {
            return None;
        }
        // With this lifetime, a host that serves one connection at a time delays a request by at most a quarter of the
        // timeout.
        let lifetime = LONGEST_LIFE.min(self.run.options.timeout / (4 * IN_FLIGHT as u32));
        let judge = || Box::pin(async { self.stays_in_step().await.map(|()| Rc::new(Spares::new(lifetime))) });
        self.run.notes.once("shared connections", judge).await
    }

    /// Tests whether a connection still works after a refusal. A host that refuses a body without reading it, and keeps
    /// the connection open, parses that body as the next request. The resulting error would be charged to an unrelated
    /// rule.
    async fn stays_in_step(&self) -> Option<()> {
        // A host may refuse at any stage: an unknown path, an unusual path, an unknown agent, or in the handler.
        let (agent, strangers) =
            (self.bystander().ok()?, [ghost(), format!("x/../字 %{}", ghost())].map(|id| self.stranger(&id)));
        let decoys = body_routes()
            .into_iter()
            .flat_map(|route| strangers.iter().chain([&agent]).map(|agent| agent.decoy(route)));
        let nowhere = agent.decoy(SendMessage::INFO).at(format!("/{}", ghost()));
        let read = agent.decoy(if self.has(ListPending::INFO) { ListPending::INFO } else { ListAgents::INFO });
        let trial = Spares::new(self.run.options.timeout);
        let status = async |request| {
            let reply = trial.fetch(Rc::new(Exchange::new(request)), REPLY_BYTES);
            Some(timeout(self.run.options.timeout / AGAIN, reply).await.ok()?.ok()?.0.status)
        };
        for refused in decoys.chain([nowhere]) {
            status(refused).await?;
            status(read.clone()).await.filter(|status| status.is_success())?;
        }
        Some(())
    }
}
