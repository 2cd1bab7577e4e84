//! Deserializers that accept the different ways in which people write config values.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use toml::Value;

/// An enum value that is parsed case-insensitively.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnyCase<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: Deserializer<'de>>(word: D) -> Result<Self, D::Error> {
        T::deserialize(String::deserialize(word)?.trim().to_lowercase().into_deserializer()).map(Self)
    }
}

pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(text: D) -> Result<T, D::Error> {
    String::deserialize(text)?.parse().map_err(Error::custom)
}

/// A duration such as `"5m"`, or a number of seconds.
pub fn span<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    let text = text_of(Value::deserialize(value)?)?;
    let span = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    span.ok_or_else(|| Error::custom(r#"write a duration like "90s" or "5m", or a number of seconds"#))
}

pub fn optional_span<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Duration>, D::Error> {
    span(value).map(Some)
}

pub fn variables<'de, D: Deserializer<'de>>(table: D) -> Result<BTreeMap<String, String>, D::Error> {
    let table = BTreeMap::<String, Value>::deserialize(table)?;
    table.into_iter().map(|(name, value)| Ok((name, text_of(value)?))).collect()
}

/// Parses the name of an environment variable. Messages quote this name, so a key pasted here by mistake is refused.
pub fn variable_name<'de, D: Deserializer<'de>>(name: D) -> Result<String, D::Error> {
    let name = String::deserialize(name)?.trim_start_matches('$').to_owned();
    let is_name =
        name.chars().all(|c| c.is_alphanumeric() || c == '_') && !agentwire_support::secrets::has_secret(&name);
    is_name.then_some(name).ok_or_else(|| Error::custom("this takes the name of an environment variable, not the key"))
}

fn text_of<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Table(_) => {
            Err(E::custom(format!("expected one value, not this {}", value.type_str())))
        }
        other => Ok(other.to_string()),
    }
}
