//! The specification as files for other languages. `cargo xtask codegen` writes them to `spec/generated/`.

mod example;
mod openapi;

pub use example::Example;
use serde::Serialize;

use crate::openbot::ErrorReply;
use crate::{Api, ReplyKind, Requirement, Schema, Wire, limits, testing, winclaw};

/// The file of [`Requirement::all`].
pub const REQUIREMENTS: &str = "requirements.json";

/// The file of [`limits::ALL`].
pub const LIMITS: &str = "limits.json";

/// The folder of the schemas that are ours, for driving hosts in tests, and no vendor's.
pub const TESTING: &str = "testing";

/// The file of an API's OpenAPI document.
pub fn openapi_path(api: Api) -> String {
    format!("{}.openapi.json", api.slug())
}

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

/// Every generated file. The OpenAPI documents show `examples`; the fixtures crate has ours.
pub fn files(examples: &[Example]) -> Vec<File> {
    let mut files =
        vec![File::json(REQUIREMENTS, &Requirement::all().collect::<Vec<_>>()), File::json(LIMITS, &limits::ALL)];
    files.extend(testing::schemas().map(|(name, schema)| File::json(format!("{TESTING}/{name}.schema.json"), &schema)));
    for api in Api::ALL {
        files.push(File::json(openapi_path(api), &openapi::document(api, examples)));
        for schema in schemas(api) {
            files.push(File::json(format!("{}/{}.schema.json", api.slug(), schema.name), schema.json()));
        }
    }
    files
}
