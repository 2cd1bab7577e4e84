//! Keeps secrets out of what scripts are shown of pending requests.

use agentwire_spec::openbot::Proposal;
pub use agentwire_support::secrets::{has_secret, redact};
use serde_json::Value;

pub fn redact_proposal(Proposal { kind: _, command, cwd, reason, grant_root, permissions }: &mut Proposal) {
    [command, cwd, reason, grant_root].into_iter().flatten().for_each(redact);
    redact_json(permissions);
}

fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => redact(text),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}
