//! Removes secrets from the pending requests that clients see.

use agentwire_spec::openbot::Proposal;
pub use agentwire_support::secrets::{has_secret, redact};
use serde_json::Value;

pub fn redact_proposal(Proposal { kind: _, command, cwd, reason, grant_root, permissions }: &mut Proposal) {
    [command, cwd, reason, grant_root].into_iter().flatten().for_each(redact);
    edit_strings(permissions, &redact);
}

pub fn edit_strings(value: &mut Value, edit: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}
