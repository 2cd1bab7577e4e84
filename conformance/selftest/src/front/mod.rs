//! A front is a proxy that makes the reference behave like another host, either a faulty one or an unusual but correct
//! one.
//!
//! It publishes its own files and ready line, so the suite cannot tell that it is a proxy.

mod call;
mod launch;
mod reply;
mod state;

use std::sync::Arc;

use agentwire::World;
use agentwire_spec::control::ReadyLine;
use agentwire_spec::{Api, RouteInfo};
use anyhow::Result;
pub use call::{Call, Port};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
pub use reply::{Body, Reply, event_line};
pub use state::{Moment, Site, State};

/// Answers a request.
pub type Serve = Arc<dyn Fn(Call) -> BoxFuture<'static, Reply> + Send + Sync>;

/// A host that differs from the reference as its fields say. It is a [`Launcher`](agentwire_conformance::Launcher).
#[derive(Clone)]
pub struct Front {
    /// The APIs that the front offers.
    pub apis: Vec<Api>,
    /// The world of the reference behind the front.
    pub world: World,
    /// An hourly limit for the reference, which overrides the world's.
    pub hourly_limit: Option<usize>,
    /// Answers each request, on any port.
    pub serve: Serve,
    /// Modifies OpenBot's listener and files.
    pub meddle: fn(Moment, &mut Site) -> Result<()>,
    /// Edits the ready line.
    pub announce: fn(&mut ReadyLine),
}

impl Front {
    /// A front that forwards everything unchanged.
    pub fn faithful() -> Self {
        Self::serving(async |call| call.forward().await)
    }

    /// A front that answers each request as `serve` does.
    pub fn serving<F: Future<Output = Reply> + Send + 'static>(
        serve: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            apis: Api::ALL.into(),
            world: World::conformance(),
            hourly_limit: None,
            serve: Arc::new(move |call| serve(call).boxed()),
            meddle: |_, _| Ok(()),
            announce: |_| (),
        }
    }

    /// A front that edits requests before it forwards them.
    pub fn editing_calls(edit: impl Fn(&mut Call) + Send + Sync + 'static) -> Self {
        Self::serving(move |mut call| {
            edit(&mut call);
            async move { call.forward().await }
        })
    }

    /// A front that edits replies.
    pub fn editing_replies(edit: impl Fn(&Call, &mut Reply) + Copy + Send + Sync + 'static) -> Self {
        Self::serving(move |call| async move {
            let mut reply = call.forward().await;
            edit(&call, &mut reply);
            reply
        })
    }

    /// The same front, forwarding to `inner` instead of directly to the reference.
    pub fn over(self, inner: Serve) -> Self {
        let outer = self.serve;
        Self { serve: Arc::new(move |call| outer(Call { next: Some(inner.clone()), ..call })), ..self }
    }

    /// The same front without these routes. It treats them like any unknown path.
    pub fn lacking(self, routes: &[&'static RouteInfo]) -> Self {
        let (routes, rest) = (routes.to_vec(), self.serve);
        let serve = move |call: Call| match call.route().is_some_and(|route| routes.contains(&route)) {
            true => rest(Call { path: "/nowhere".into(), ..call }),
            false => rest(call),
        };
        Self { serve: Arc::new(serve), ..self }
    }
}
