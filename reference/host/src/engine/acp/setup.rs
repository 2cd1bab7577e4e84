//! The requests that come before a prompt.

use std::time::Duration;

use agentwire_support::jsonrpc::{Error, Message};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::agent::Agent;
use super::environment::Environment;
use super::known;
use crate::engine::{Context, Halt};

/// The code of ACP's error that asks for a sign-in.
const AUTH_REQUIRED: i64 = -32000;

/// The timeout of one setup request. It is long because `npx` may have to download the agent first.
const STEP_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Setup<'a> {
    pub agent: &'a mut Agent,
    pub context: &'a Context,
    pub environment: &'a Environment,
    pub timeout: Duration,
}

impl Setup<'_> {
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, Halt> {
        self.try_call(method, params).await?.map_err(|error| self.agent.refusal(&error))
    }

    /// Sends a request. The inner `Result` is an error if the agent refuses it.
    pub async fn try_call(&mut self, method: &str, params: Value) -> Result<Result<Value, Error>, Halt> {
        let (agent, span) = (&mut *self.agent, self.timeout.min(STEP_TIMEOUT));
        agent.request(method, params);
        let response = async {
            loop {
                match agent.receive().await? {
                    Message::Response { result, .. } => return Ok(result),
                    other => agent.dismiss(other),
                }
            }
        };
        let result = self.context.cancelled().run_until_cancelled(timeout(span, response)).await;
        result.ok_or(Halt::Cancelled)?.unwrap_or_else(|_| {
            let span = humantime::format_duration(span);
            Err(agent.failure_with_output(&format!("did not answer `{method}` within {span}, as an ACP agent does")))
        })
    }

    /// Like [`Self::try_call`], but signs in and retries if the agent requires that. `methods` are its `authMethods`.
    pub async fn try_signed_in(
        &mut self,
        method: &str,
        params: Value,
        methods: &Value,
    ) -> Result<Result<Value, Error>, Halt> {
        let mut result = self.try_call(method, params.clone()).await?;
        if result.as_ref().is_err_and(needs_sign_in)
            && let Some(auth_method) =
                methods.as_array().into_iter().flatten().find(|auth_method| self.has_key_for(auth_method))
        {
            self.call("authenticate", json!({ "methodId": auth_method["id"] })).await?;
            result = self.try_call(method, params).await?;
        }
        match result {
            Err(error) if needs_sign_in(&error) => Err(sign_in_failure(self.agent, self.environment, &error)),
            result => Ok(result),
        }
    }

    /// Only sign-in methods with a key are used. Any other might open a browser, or wait for a person who is absent.
    fn has_key_for(&self, auth_method: &Value) -> bool {
        let listed =
            auth_method["vars"].as_array().into_iter().flatten().filter_map(|variable| variable["name"].as_str());
        let known = known::key_variables(auth_method["id"].as_str().unwrap_or_default());
        listed.chain(known.iter().copied()).any(|name| self.environment.has(name))
    }
}

pub fn needs_sign_in(error: &Error) -> bool {
    error.code == AUTH_REQUIRED
}

pub fn sign_in_failure(agent: &Agent, environment: &Environment, error: &Error) -> Halt {
    let hint = match &*environment.withheld.join(" or ") {
        "" => String::new(),
        names => format!(" It does not get {names} unless its engine's `pass_env` says so."),
    };
    agent.failure(&format!(
        "needs a sign-in. Sign in as the user that runs the host, or give it a key.{hint} {}",
        error.message
    ))
}
