//! JSON Schemas, generated from the wire types when first needed.

use std::sync::OnceLock;

use jsonschema::Validator;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Requirement;

/// A type that crosses the wire as one JSON document.
pub trait Wire: Serialize + DeserializeOwned + JsonSchema {
    /// Its schema.
    fn schema() -> &'static Schema;
}

/// The draft 2020-12 schema of a wire type, self-contained (it has no `$ref`).
pub struct Schema {
    /// The type's name, which is also the schema's title.
    pub name: &'static str,
    /// The requirement that a document breaks when it does not fit.
    pub requirement: Requirement,
    generate: fn() -> schemars::Schema,
    json: OnceLock<Value>,
    validator: OnceLock<Validator>,
}

impl Schema {
    pub(crate) const fn new(name: &'static str, requirement: Requirement, generate: fn() -> schemars::Schema) -> Self {
        Self { name, requirement, generate, json: OnceLock::new(), validator: OnceLock::new() }
    }

    /// The schema document.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| {
            let mut schema = (self.generate)();
            schema.insert("title".into(), self.name.into());
            schema.insert("x-requirement".into(), self.requirement.id.into());
            schema.to_value()
        })
    }

    /// The compiled schema. The first one costs some megabytes, so nothing compiles before it is used.
    pub fn validator(&self) -> &Validator {
        self.validator.get_or_init(|| jsonschema::draft202012::new(self.json()).expect("generated schemas compile"))
    }
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> schemars::Schema {
    settings.with(|settings| settings.inline_subschemas = true).into_generator().into_root_schema_for::<T>()
}

/// What a host accepts.
pub(crate) fn request<T: JsonSchema>() -> schemars::Schema {
    generate::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// What a host sends. Here a nullable field must still be present.
pub(crate) fn reply<T: JsonSchema>() -> schemars::Schema {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

/// A reply whose `type` is `name`.
pub(crate) fn event<T: JsonSchema>(name: &str) -> schemars::Schema {
    let mut schema = reply::<T>();
    let keywords = schema.ensure_object();
    if let Value::Object(properties) = keywords.entry("properties").or_insert(json!({})) {
        properties.shift_insert(0, "type".into(), json!({ "type": "string", "const": name }));
    }
    if let Value::Array(required) = keywords.entry("required").or_insert(json!([])) {
        required.insert(0, "type".into());
    }
    schema
}

/// Implements [`Wire`]: `wire!(request Foo: REQUIREMENT)`, `wire!(reply …)` or `wire!(event("name") …)`.
macro_rules! wire {
    ($role:ident $(($argument:expr))? $type:ident: $requirement:expr) => {
        impl $crate::Wire for $type {
            fn schema() -> &'static $crate::Schema {
                static SCHEMA: $crate::Schema =
                    $crate::Schema::new(stringify!($type), $requirement, || $crate::schema::$role::<$type>($($argument)?));
                &SCHEMA
            }
        }
    };
}
pub(crate) use wire;
