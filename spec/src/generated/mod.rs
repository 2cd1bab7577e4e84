//! The specification as files for other languages. `cargo xtask codegen` writes them to `spec/generated/`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::control::{Action, AgentHistory, ConversationHistory, ReadyLine, Target};
use crate::openbot::ErrorReply;
use crate::script::Step;
use crate::{Api, ReplyKind, Requirement, Schema, Wire, winclaw};

/// A generated file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its path under the output folder, with `/` between the parts.
    pub path: String,
    /// Its text.
    pub text: String,
}

impl File {
    fn json(path: impl Into<String>, value: &impl Serialize) -> Self {
        Self { path: path.into(), text: serde_json::to_string_pretty(value).expect("the spec is plain JSON") + "\n" }
    }
}

/// Every schema of an API, each once.
pub fn schemas(api: Api) -> Vec<&'static Schema> {
    let mut schemas = Vec::new();
    for route in api.routes() {
        schemas.extend(route.request.map(|schema| schema()));
        match route.reply {
            ReplyKind::Json(schema) => schemas.push(schema()),
            ReplyKind::Events => schemas.extend(winclaw::EVENTS.iter().map(|event| (event.schema)())),
        }
    }
    if api == Api::OpenBot {
        schemas.push(ErrorReply::schema());
    }
    schemas.sort_by_key(|schema| schema.name);
    schemas.dedup_by_key(|schema| schema.name);
    schemas
}

/// Every generated file.
pub fn files() -> Vec<File> {
    let wire = Api::ALL.into_iter().flat_map(|api| {
        let file =
            move |schema: &Schema| File::json(format!("{}/{}.schema.json", api.slug(), schema.name), schema.json());
        schemas(api).into_iter().map(file)
    });
    let testing = [
        testing_schema::<Step>(),
        testing_schema::<ReadyLine>(),
        testing_schema::<Target>(),
        testing_schema::<Action>(),
        testing_schema::<AgentHistory>(),
        testing_schema::<ConversationHistory>(),
    ];
    let requirements = File::json("requirements.json", &Requirement::all().collect::<Vec<_>>());
    wire.chain(testing).chain([requirements]).collect()
}

/// The schema of a type that is ours, for driving hosts in tests, and no vendor's.
fn testing_schema<T: JsonSchema>() -> File {
    File::json(format!("testing/{}.schema.json", T::schema_name()), &schemars::schema_for!(T))
}
