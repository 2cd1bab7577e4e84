//! The form of ids.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use agentwire_conformance::Options;
use agentwire_conformance::report::Outcome;
use agentwire_selftest::front::{Call, Front, Port, event_line};
use agentwire_spec::Api;
use agentwire_spec::openbot::routes::RunRoutine;
use serde_json::Value;

use super::{openbot, winclaw};
use crate::support::{assert_outcome, only, running, scripted, world};

/// Gives the ids that the reference makes other names. They last as long as the test, and so across restarts.
#[derive(Clone)]
struct Aliases {
    /// The name of the nth id of a scope.
    name: fn(usize) -> String,
    scopes: Arc<Mutex<HashMap<String, Vec<String>>>>,
}

impl Aliases {
    fn new(name: fn(usize) -> String) -> Self {
        Self { name, scopes: Arc::default() }
    }

    fn hide(&self, scope: &str, id: &mut Value) {
        let Some(real) = id.as_str() else { return };
        let mut scopes = self.scopes.lock().unwrap();
        let ids = scopes.entry(scope.into()).or_default();
        let place = ids.iter().position(|known| known == real).unwrap_or_else(|| {
            ids.push(real.into());
            ids.len() - 1
        });
        *id = (self.name)(place + 1).into();
    }

    fn real(&self, scope: &str, alias: &str) -> Option<String> {
        let scopes = self.scopes.lock().unwrap();
        (1..).zip(scopes.get(scope)?).find(|(number, _)| (self.name)(*number) == alias).map(|(_, id)| id.clone())
    }

    /// Hides the ids anywhere in a reply, each in the scope that `scope_of` gives for its field.
    fn hide_all(&self, value: &mut Value, scope_of: &impl Fn(&str) -> Option<String>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_all(item, scope_of)),
            Value::Object(fields) => {
                for (field, value) in fields.iter_mut().filter(|(field, _)| *field != "questions") {
                    scope_of(field).inspect(|scope| self.hide(scope, value));
                    self.hide_all(value, scope_of);
                }
            }
            _ => {}
        }
    }
}

/// An OpenBot host on which each agent counts its own messages, deliveries, turns and requests.
fn naming(name: fn(usize) -> String) -> Front {
    let aliases = Aliases::new(name);
    Front::serving(move |call| rename(aliases.clone(), call))
}

async fn rename(aliases: Aliases, mut call: Call) -> agentwire_selftest::front::Reply {
    let folder = call.state.site().folder.display().to_string();
    let agent = call.json()["agent"].as_str().filter(|_| call.port == Port::Control).map_or(call.id(0), String::from);
    let scope = |kind: &str| format!("{folder} {agent} {kind}");
    let Some(route) = call.route() else {
        let real = call.json()["delivery"].as_str().and_then(|alias| aliases.real(&scope("delivery"), alias));
        return real.map_or(call.clone(), |real| call.with_field("delivery", real)).forward().await;
    };
    let kind = if route.path.contains("{deliveryId}") { "delivery" } else { "request" };
    if let Some(real) = aliases.real(&scope(kind), &call.id(1)).filter(|_| !call.is::<RunRoutine>()) {
        call = call.with_ids(&agent, &real);
    }
    let mut reply = call.forward().await;
    let has_deliveries = kind == "delivery" || route.spends_limit;
    let scope_of = |field: &str| match field {
        "id" | "deliveryId" if has_deliveries => Some(scope("delivery")),
        "requestId" => Some(scope("request")),
        "messageId" | "turnId" => Some(scope(field)),
        _ => None,
    };
    reply.edit(|json| aliases.hide_all(json, &scope_of));
    reply
}

#[tokio::test]
async fn each_agent_counts_from_one() {
    openbot(naming(|number| number.to_string())).passes().await;
}

#[tokio::test]
async fn each_agent_counts_from_one_and_always_says_the_same() {
    let options = Options { scripted: false, disposable: true, only: vec!["openbot.delivery.*".into()], ..scripted() };
    let front = Front { world: agentwire::World::demo(), ..naming(|number| number.to_string()) };
    let report = running(only(Api::OpenBot, front), options).await;
    assert_outcome(&report, Outcome::Fail, &[]);
    assert_outcome(&report, Outcome::Warn, &[]);
    let passes = ["openbot.delivery.reply", "openbot.delivery.life-cycle", "openbot.delivery.unknown"];
    assert_outcome(&report, Outcome::Pass, &passes);
}

#[tokio::test]
async fn ids_that_need_percent_encoding() {
    openbot(naming(|number| format!("投递/{number} %2F?a=b#+&"))).passes().await;
}

#[tokio::test]
async fn agents_and_routines_with_odd_ids_and_one_name() {
    let toml = agentwire_fixtures::worlds::CONFORMANCE
        .replace("agent-{n}", "团队/{n} 100%+#?")
        .replace("Agent {n}", "<Ada> \\\"🙂\\\"")
        .replace("wake-{n}", "0")
        .replace("triage-{n}", "../每日 triage");
    openbot(Front { world: world(&toml), ..Front::faithful() }).passes().await;
}

#[tokio::test]
async fn topics_and_conversations_are_counted() {
    const SCOPES: [&str; 2] = ["topic_id", "conversation_id"];
    let aliases = Aliases::new(|number| number.to_string());
    let front = Front::serving(move |mut call| {
        for (field, scope) in SCOPES.into_iter().zip(SCOPES).chain([("conversation", SCOPES[1])]) {
            if let Some(real) = call.json()[field].as_str().and_then(|alias| aliases.real(scope, alias)) {
                call = call.with_field(field, real);
            }
        }
        let aliases = aliases.clone();
        async move {
            let mut reply = call.forward().await;
            reply.edit_events(move |mut event| {
                aliases.hide_all(&mut event, &|field| SCOPES.contains(&field).then(|| field.to_owned()));
                event_line(&event)
            });
            reply
        }
    });
    winclaw(front).passes().await;
}

#[tokio::test]
async fn a_short_token_and_a_line_ending_in_each_file() {
    use agentwire_selftest::front::Moment;
    let front = Front {
        meddle: |moment, site| {
            match moment {
                Moment::Opening => site.token = format!("{}+/=", &uuid::Uuid::new_v4().simple().to_string()[..8]),
                Moment::Published => {
                    for file in agentwire_spec::openbot::DiscoveryFile::ALL {
                        let path = site.folder.join(file.as_str());
                        std::fs::write(&path, std::fs::read_to_string(&path)?.trim_end().to_owned() + "\n")?;
                    }
                }
                _ => {}
            }
            Ok(())
        },
        ..Front::faithful()
    };
    openbot(front).passes().await;
}
