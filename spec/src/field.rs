//! Field types that say more than `String` and `Option` can.

use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The schema pattern of text that is more than white space.
pub(crate) const NOT_BLANK: &str = r"\S";

/// The length of `text` as OpenBot counts it: in UTF-16 units, so most emoji count twice.
pub fn characters(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Declares a string newtype that writes its own schema. [`decode`](crate::decode) enforces it.
macro_rules! text_field {
    ($(#[$doc:meta])* $name:ident { $($keyword:literal: $value:expr),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", $($keyword: $value),* })
            }
        }
    };
}
pub(crate) use text_field;

text_field! {
    /// Text that is more than white space.
    NonBlank { "minLength": 1, "pattern": NOT_BLANK }
}

/// The `x-limit` keyword. It is needed because `maxLength` counts code points and has no status.
#[derive(Serialize, Deserialize)]
pub(crate) struct LengthLimit<'a> {
    pub unit: &'a str,
    pub status: u16,
    pub requirement: &'a str,
}

impl LengthLimit<'static> {
    pub(crate) fn refused_with(status: u16, requirement: crate::Requirement) -> Self {
        Self { unit: "utf-16", status, requirement: requirement.id }
    }
}

/// A field for which absent, null and a value mean three things.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Patch<T> {
    /// Leave it as it is.
    #[default]
    Absent,
    /// Clear it.
    Null,
    /// Set it.
    Value(T),
}

impl<T> Patch<T> {
    /// Whether the field was left out.
    pub fn is_absent(&self) -> bool {
        matches!(self, Patch::Absent)
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Patch::Value(value) => serializer.serialize_some(value),
            Patch::Absent | Patch::Null => serializer.serialize_none(),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Patch::Null, Patch::Value))
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn schema_name() -> Cow<'static, str> {
        Option::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        Option::<T>::json_schema(generator)
    }
}

/// The schema of an id. The host chooses its form, but it is never empty.
pub(crate) fn id(_: &mut SchemaGenerator) -> schemars::Schema {
    json_schema!({ "type": "string", "minLength": 1 })
}

/// Reads an integer as JSON Schema knows it, `2000.0` included. The schema has checked that it is whole and in range.
pub(crate) fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    Ok(Option::<f64>::deserialize(deserializer)?.map(|number| number as u32))
}
