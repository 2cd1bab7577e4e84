//! The parts from which faults are made.

pub use agentwire_selftest::front::*;
pub use agentwire_spec::control::Action;
pub use agentwire_spec::limits::*;
pub use agentwire_spec::openbot::routes::*;
pub use agentwire_spec::script::Step;
use agentwire_spec::{Requirement, Route, script};
pub use serde_json::{Value, json};

#[derive(Clone)]
pub struct Fault {
    pub name: String,
    pub fails: Vec<Requirement>,
    pub front: Front,
    /// Whether it refuses with the right status and does the deed all the same.
    pub has_effect: bool,
}

/// A fault in the one API that `fails` belongs to.
pub fn fault(name: &str, fails: &[Requirement], front: Front) -> Vec<Fault> {
    let front = Front { apis: vec![fails[0].api()], ..front };
    vec![Fault { name: name.replace(' ', "_"), fails: fails.into(), front, has_effect: false }]
}

/// A fault that gives the right refusal, and has the effect anyway.
pub fn two_faced(name: &str, fails: &[Requirement], front: Front) -> Vec<Fault> {
    fault(name, fails, front).into_iter().map(|fault| Fault { has_effect: true, ..fault }).collect()
}

/// Two faults in a rule that refuses. `mend` makes a request that the reference takes of one that it should not.
/// One fault passes that off as the request; the other refuses, and sends it too.
pub fn lax(what: &str, fails: &[Requirement], mend: fn(&Call) -> Option<Call>) -> Vec<Fault> {
    lax_by(what, fails, move |call| async move { Some(mend(&call)?.forward().await) })
}

/// The same, where it takes more than another request to do what `call` asks.
pub fn lax_by<F>(
    what: &str,
    fails: &[Requirement],
    indulge: impl Fn(Call) -> F + Copy + Send + Sync + 'static,
) -> Vec<Fault>
where
    F: Future<Output = Option<Reply>> + Send + 'static,
{
    both_ways(what, fails, |owns_up| {
        Front::serving(move |call| async move {
            let refusal = call.forward().await;
            if refusal.is_success() {
                return refusal;
            }
            indulge(call).await.filter(|reply| owns_up && reply.is_success()).unwrap_or(refusal)
        })
    })
}

/// Two faults of a host that does `what` it should refuse: the `front` that owns up to it, and the one that does not.
pub fn both_ways(what: &str, fails: &[Requirement], front: impl Fn(bool) -> Front) -> Vec<Fault> {
    [
        fault(&format!("takes {what}"), fails, front(true)),
        two_faced(&format!("refuses but acts on {what}"), fails, front(false)),
    ]
    .concat()
}

/// Edits the successful replies of a route.
pub fn replying<R: Route>(edit: fn(&Call, &mut Value)) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.is::<R>() && reply.is_success() {
            reply.edit(|json| edit(call, json));
        }
    })
}

/// Gives another status in place of one.
pub fn restatus<R: Route>(from: u16, to: u16) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.is::<R>() && reply.status == from {
            reply.status = to;
        }
    })
}

/// Refuses the requests that `picks` picks.
pub fn refusing(status: u16, picks: fn(&Call) -> bool) -> Front {
    Front::serving(move |call| async move { if picks(&call) { Reply::refusal(status) } else { call.forward().await } })
}

/// Edits the replies of the control action with this name.
pub fn controlling(action: &'static str, edit: fn(&mut Value)) -> Front {
    Front::editing_replies(move |call, reply| {
        if call.port == Port::Control && call.json()["action"] == action {
            reply.edit(edit);
        }
    })
}

/// Edits a string field of the requests to a route.
pub fn retexting<R: Route>(field: &'static str, edit: fn(&Call, &str) -> String) -> Front {
    Front::editing_calls(move |call| {
        if let Some(text) = call.json()[field].as_str().filter(|_| call.is::<R>()) {
            *call = call.with_field(field, edit(call, text));
        }
    })
}

/// Makes the agent play other steps than those that it is sent.
pub fn replaying(edit: fn(&Call, Vec<Step>) -> Vec<Step>) -> Front {
    Front::editing_calls(move |call| {
        for field in ["text", "payload", "prompt"] {
            let Some(text) = call.json()[field].as_str().map(str::to_owned) else { continue };
            let Some(Ok(steps)) = script::find(&text) else { continue };
            let edited = edit(call, steps.clone());
            if edited != steps {
                let line = text.lines().find(|line| line.starts_with(script::PREFIX)).expect("found above");
                *call = call.with_field(field, text.replacen(line, &script::line(&edited), 1));
            }
        }
    })
}

/// Calls `edit` on each item of an array.
pub fn each(array: &mut Value, edit: impl FnMut(&mut Value)) {
    array.as_array_mut().into_iter().flatten().for_each(edit);
}

pub fn remove(object: &mut Value, field: &str) {
    object.as_object_mut().map(|fields| fields.shift_remove(field));
}

/// Edits a value if it is a string.
pub fn retext(value: &mut Value, edit: impl FnOnce(&str) -> String) {
    if let Some(text) = value.as_str() {
        *value = edit(text).into();
    }
}

/// The id of the agent's routine that the conformance world calls `name`.
pub fn routine(name: &str, agent: &str) -> String {
    agent.replace("agent", name)
}
