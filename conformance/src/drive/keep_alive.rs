//! Decides whether requests can share connections. Generated cases share them, because they send many requests.

use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::openbot::routes::{ListAgents, ListPending, SendMessage};
use agentwire_spec::{Api, Route};
use tokio::time::timeout;

use super::reply::REPLY_BYTES;
use super::{body_routes, random_id};
use crate::host::REPEAT_DIVISOR;
use crate::runner::needs::Phase;
use crate::runner::{Cx, IN_FLIGHT};
use crate::wire::{ConnectionPool, Exchange};

const LONGEST_LIFE: Duration = Duration::from_millis(100);

impl Cx {
    /// The connections that this check's requests share, if the host can take a second request on a connection.
    pub(super) async fn connection_pool(&self) -> Option<Rc<ConnectionPool>> {
        if self.check.needs.phase != Phase::Generated || self.check.requirement.api() != Api::OpenBot {
            return None;
        }
        // With this lifetime, a host that serves one connection at a time delays a request by at most a quarter of the
        // timeout.
        let lifetime = LONGEST_LIFE.min(self.run.options.timeout / (4 * IN_FLIGHT as u32));
        let judge = || {
            Box::pin(async {
                self.connection_survives_refusals().await.map(|()| Rc::new(ConnectionPool::new(lifetime)))
            })
        };
        self.run.notes.once("shared connections", judge).await
    }

    /// Tests whether a connection still works after a refusal. A host that refuses a body without reading it, and keeps
    /// the connection open, parses that body as the next request. The resulting error would be charged to an unrelated
    /// rule.
    async fn connection_survives_refusals(&self) -> Option<()> {
        // A host may refuse at any stage: an unknown path, an unusual path, an unknown agent, or in the handler.
        let (agent, unknown_agents) = (
            self.bystander().ok()?,
            [random_id(), format!("x/../字 %{}", random_id())].map(|id| self.agent_with_id(&id)),
        );
        let decoys = body_routes()
            .into_iter()
            .flat_map(|route| unknown_agents.iter().chain([&agent]).map(|agent| agent.decoy(route)));
        let nowhere = agent.decoy(SendMessage::INFO).at(format!("/{}", random_id()));
        let read = agent.decoy(if self.has(ListPending::INFO) { ListPending::INFO } else { ListAgents::INFO });
        let trial = ConnectionPool::new(self.run.options.timeout);
        let status = async |request| {
            let reply = trial.fetch(Rc::new(Exchange::new(request)), REPLY_BYTES);
            Some(timeout(self.run.options.timeout / REPEAT_DIVISOR, reply).await.ok()?.ok()?.0.status)
        };
        for refused in decoys.chain([nowhere]) {
            status(refused).await?;
            status(read.clone()).await.filter(|status| status.is_success())?;
        }
        Some(())
    }
}
