//! Plain conversation with any OpenAI-compatible endpoint.

mod endpoint;
mod rejection;
mod reply;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use self::endpoint::Endpoint;
use self::rejection::Remedy;
use super::{BoxFuture, Context, Engine, Exchange, Halt, Origin, Turn};
use crate::world::{ChatConfig, DEFAULT_MODEL};

/// The pause before each new try.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];

/// A task has no queue to wait in, so it sits out only a short limit.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Chat {
    config: ChatConfig,
    endpoint: Endpoint,
}

impl Engine for Chat {
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            match context.cancelled().run_until_cancelled(self.converse(turn, context)).await {
                Some(Err(Halt::Failed(reason))) => Err(Halt::Failed(self.endpoint.explain(&reason))),
                Some(Err(Halt::Held { resets_in, reason })) => {
                    Err(Halt::Held { resets_in, reason: self.endpoint.explain(&reason) })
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
        let history = context.history(self.config.history_bytes).await?;
        let (mut history, mut pauses) = (&history[..], PAUSES.into_iter());
        loop {
            let rejection = match self.endpoint.post(&self.request(turn, history)).await {
                Ok(body) => return reply::stream(body, self.config.timeout, context).await,
                Err(rejection) => rejection,
            };
            let pause = match rejection.remedy {
                // Only the model knows how much it can take.
                Remedy::Shorten if !history.is_empty() => {
                    history = &history[history.len().div_ceil(3)..];
                    continue;
                }
                Remedy::Wait(resets_in) if matches!(turn.origin, Origin::Agent { .. }) => {
                    return Err(Halt::Held { resets_in, reason: rejection.reason });
                }
                Remedy::Wait(resets_in) if resets_in <= LONGEST_PAUSE => pauses.next().map(|it| it.max(resets_in)),
                Remedy::Retry => pauses.next(),
                _ => None,
            };
            sleep(pause.ok_or(Halt::Failed(rejection.reason))?).await;
        }
    }

    fn request(&self, turn: &Turn, history: &[Exchange]) -> Value {
        let message = |role: &str, content: &str| json!({ "role": role, "content": content });
        let instructions = self.config.instructions.iter().map(|text| message("system", text));
        // Some providers refuse an empty message, and it would be there in every later turn.
        let answered = history.iter().filter(|past| !past.answer.trim().is_empty());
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
                request["max_tokens"] = json!(options.max_tokens);
            }
        }
        request.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        request
    }
}
