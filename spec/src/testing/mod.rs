//! What tests use to drive a host. It is agentwire's own, and is not part of either protocol.

pub mod control;
pub mod script;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema};

use self::control::{Action, AgentHistory, AgentStatus, ConversationHistory, JournalEntry, ReadyLine, Target};
use self::script::Step;
use crate::Party;

/// The name and the JSON Schema of each message of this module.
pub fn schemas() -> impl Iterator<Item = (Cow<'static, str>, Schema)> {
    [
        schema::<Step>(Party::Client),
        schema::<Action>(Party::Client),
        schema::<ReadyLine>(Party::Host),
        schema::<Target>(Party::Host),
        schema::<AgentHistory>(Party::Host),
        schema::<ConversationHistory>(Party::Host),
        schema::<AgentStatus>(Party::Host),
        schema::<JournalEntry>(Party::Host),
    ]
    .into_iter()
}

fn schema<T: JsonSchema>(sender: Party) -> (Cow<'static, str>, Schema) {
    let mut schema = schemars::schema_for!(T);
    schema.insert("x-sent-by".into(), sender.as_str().into());
    (T::schema_name(), schema)
}
