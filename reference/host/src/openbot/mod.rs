//! OpenBot's Local scripts API.

mod door;
mod routes;

use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_spec::{Api, Refusal};
use axum::Router;
use axum::http::request::Parts;
pub use door::Door;

use crate::http::{Face, guard};

struct OpenBot {
    authority: String,
    token: String,
    router: Router,
}

impl Face for OpenBot {
    const API: Api = Api::OpenBot;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::exact_host(head, &self.authority, HOST)?;
        guard::bearer(head, &self.token)
    }

    fn router(&self) -> &Router {
        &self.router
    }
}
