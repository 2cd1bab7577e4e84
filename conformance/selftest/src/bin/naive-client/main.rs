//! A client of either API with one planted flaw, for the tests of client conformance: `naive-client API FLAW`.
//!
//! With an unknown flaw, such as `none`, the client is correct.

mod openbot;
mod winclaw;

use std::process::ExitCode;
use std::sync::OnceLock;

use agentwire_spec::Api;

/// The name of the flaw.
pub struct Flaw(String);

impl Flaw {
    fn is(&self, name: &str) -> bool {
        self.0 == name
    }

    fn http(&self) -> &'static reqwest::Client {
        static CLIENT: OnceLock<reqwest::Client> = OnceLock::new();
        CLIENT.get_or_init(|| {
            let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            if self.is("uses-proxy") { builder } else { builder.no_proxy() }.build().expect("a plain HTTP client")
        })
    }

    fn decode(&self, bytes: &[u8]) -> String {
        if self.is("latin-1") { latin_1(bytes) } else { String::from_utf8_lossy(bytes).into_owned() }
    }
}

fn latin_1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().collect();
    let flaw = Flaw(arguments[2].clone());
    let result =
        if arguments[1] == Api::OpenBot.slug() { openbot::run(&flaw).await } else { winclaw::run(&flaw).await };
    result.inspect_err(|error| eprintln!("{error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
