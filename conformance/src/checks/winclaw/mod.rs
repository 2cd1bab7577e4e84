//! WinClaw's checks.

mod cancel;
mod conversation;
mod event;
mod generated;
mod guard;
mod history;
mod host;
mod ids;
mod request;
mod sequence;
mod stream;

/// The basic sections come first, because a run with only a few tasks cannot do more than those.
pub const SECTIONS: &[&[crate::runner::Check]] = &[
    request::CHECKS,
    stream::CHECKS,
    event::CHECKS,
    ids::CHECKS,
    conversation::CHECKS,
    cancel::CHECKS,
    guard::CHECKS,
    host::CHECKS,
    history::CHECKS,
    generated::CHECKS,
];

/// The imports that nearly every section uses.
mod prelude {
    pub use agentwire_spec::Requirement;
    pub use agentwire_spec::requirements::winclaw::*;
    pub use agentwire_spec::script::Step;
    pub use agentwire_spec::winclaw::{Engine, Event, TaskEvent};
    pub use serde_json::{Value, json};

    pub use crate::drive::*;
    pub(crate) use crate::runner::checks;
    pub use crate::runner::needs::{NOTHING, ROUTE, TASKS};
    pub use crate::runner::{Checked, Cx, quote, skip};
    pub use crate::wire::Framing;

    pub const SCRIPTED: crate::runner::Needs = TASKS.scripted();

    pub const CONCURRENT_TASKS: &str = "needs a host that runs tasks concurrently";

    /// All the fields of two objects.
    pub fn merged(fields: &Value, more: Value) -> Value {
        [fields, &more].into_iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
    }

    /// Every line and event of every stream is checked as it is read. This check only makes sure that there is a
    /// stream.
    pub async fn an_ordinary_task_keeps_it(cx: &Cx) -> Checked {
        cx.plain_task().await.map(drop)
    }
}
