//! The engine that chats with an OpenAI-compatible endpoint. It uses no tools.

mod endpoint;
mod rejection;
mod reply;
mod think;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use self::endpoint::Endpoint;
use self::rejection::Remedy;
use self::reply::Reply;
use super::relay::Relay;
use super::{BoxFuture, Context, Engine, Halt, Origin, Turn};
use crate::turn::History;
use crate::world::{ChatConfig, DEFAULT_MODEL};

/// The delay before each retry.
const RETRY_DELAYS: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];

/// The longest rate limit that a task waits for. A task cannot go back to a queue, so a longer limit fails it.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

const MAX_TOKENS: &str = "max_tokens";

pub struct Chat {
    config: ChatConfig,
    endpoint: Endpoint,
}

impl Engine for Chat {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            match context.cancelled().run_until_cancelled(self.converse(turn, context)).await {
                Some(Err(Halt::Failed(reason))) => Err(Halt::Failed(self.endpoint.quote(&reason))),
                Some(Err(Halt::Held { resets_in, reason })) => {
                    Err(Halt::Held { resets_in, reason: self.endpoint.quote(&reason) })
                }
                result => result.unwrap_or(Err(Halt::Cancelled)),
            }
        })
    }
}

impl Chat {
    pub fn new(config: ChatConfig) -> Self {
        Self { endpoint: Endpoint::new(&config), config }
    }

    async fn converse(&self, turn: &Turn, context: &Context) -> Result<(), Halt> {
        let mut relay = Relay::new(context, &self.endpoint.secrets);
        let mut history = context.read_history(self.config.history_bytes).await?;
        let max_tokens = if let Origin::Task(options) = &turn.origin { options.max_tokens } else { None };
        let (mut limit_field, mut pauses) = (MAX_TOKENS, RETRY_DELAYS.into_iter());
        let body = loop {
            let rejection = match self.endpoint.post(&self.request(turn, &history, limit_field)).await {
                Ok(body) => break body,
                Err(rejection) => rejection,
            };
            let pause = match rejection.remedy {
                _ if rejection.names_completion_tokens && max_tokens.is_some() && limit_field == MAX_TOKENS => {
                    limit_field = "max_completion_tokens";
                    continue;
                }
                // The model's context size is unknown, so shorten the history and retry.
                Remedy::Shorten if history.bytes > 0 => {
                    history = context.read_history(history.bytes * 2 / 3).await?;
                    continue;
                }
                Remedy::Wait(resets_in) if matches!(turn.origin, Origin::Agent { .. }) => {
                    return Err(Halt::Held { resets_in, reason: rejection.reason });
                }
                Remedy::Wait(resets_in) if resets_in <= LONGEST_PAUSE => pauses.next().map(|it| it.max(resets_in)),
                Remedy::Retry => pauses.next(),
                _ => None,
            };
            let Some(pause) = pause else { return Err(Halt::Failed(rejection.reason)) };
            context.remark(&format!("{} Trying again.", self.endpoint.quote(&rejection.reason))).await?;
            sleep(pause).await;
        };
        if !history.is_whole {
            relay.warn("The history is too long for the model, so some of it is left out.").await?;
        }
        Reply::new(&mut relay, max_tokens).stream(body, self.config.timeout).await
    }

    fn request(&self, turn: &Turn, history: &History, limit_field: &str) -> Value {
        let message = |role: &str, content: &str| json!({ "role": role, "content": content });
        let instructions = self.config.instructions.iter().map(|text| message("system", text));
        // Skip turns with an empty answer. Some providers reject an empty message, so every later turn would fail.
        let answered = history.exchanges.iter().filter(|past| !past.answer.trim().is_empty());
        let earlier = answered.flat_map(|past| [message("user", &past.input), message("assistant", &past.answer)]);
        let messages: Vec<_> = instructions.chain(earlier).chain([message("user", &turn.input)]).collect();
        let model = turn.origin.model().filter(|&model| model != DEFAULT_MODEL).or(self.config.model.as_deref());
        let mut request = json!({ "model": model, "messages": messages, "stream": true });
        match &turn.origin {
            Origin::Agent { settings, .. } => {
                request["reasoning_effort"] = json!(self.config.send_effort.then_some(settings.effort));
            }
            Origin::Task(options) => {
                request["temperature"] = json!(options.temperature);
                request[limit_field] = json!(options.max_tokens);
            }
        }
        request.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        request
    }
}
