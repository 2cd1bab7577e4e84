//! OpenBot's Local scripts API.

mod endpoint;
mod routes;

use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_spec::{Api, Refusal};
use axum::Router;
use axum::http::request::Parts;
pub use endpoint::OpenBotEndpoint;

use crate::http::{HttpApi, guard};

struct OpenBot {
    authority: String,
    token: String,
    router: Router,
}

impl HttpApi for OpenBot {
    const VENDOR_API: Option<Api> = Some(Api::OpenBot);
    const BODY_BYTES: usize = Api::OpenBot.body_limit();

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::exact_host(head, &self.authority, HOST)?;
        guard::bearer(head, &self.token)
    }

    fn router(&self) -> &Router {
        &self.router
    }
}
