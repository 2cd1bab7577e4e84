//! Bodies that are generated from a request's schema: valid ones, and ones that are invalid in exactly one way.

use agentwire_spec::Schema;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::text;

/// A body that has one fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlmostValid {
    pub body: Value,
    /// The id of the requirement that forbids this body.
    pub breaks: String,
}

/// Valid bodies. They contain no null, because hosts may treat null differently.
pub fn valid(schema: &Schema) -> BoxedStrategy<Value> {
    value(schema.json())
}

pub fn almost_valid(schema: &'static Schema) -> impl Strategy<Value = AlmostValid> {
    (select(faults(schema)), valid(schema)).prop_map(|((field, wrong, breaks), mut body)| {
        let fields = body.as_object_mut().expect("a request is an object");
        match wrong {
            Some(wrong) => fields.insert(field, wrong),
            None => fields.shift_remove(&field),
        };
        AlmostValid { body, breaks }
    })
}

fn allows(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|it| it == kind))
}

fn is_required(schema: &Value, field: &str) -> bool {
    schema["required"].as_array().is_some_and(|fields| fields.iter().any(|it| it == field))
}

fn value(schema: &Value) -> BoxedStrategy<Value> {
    if let Some(words) = schema["enum"].as_array() {
        return select(words.iter().filter(|word| !word.is_null()).cloned().collect::<Vec<_>>()).boxed();
    }
    if let Some(properties) = schema["properties"].as_object() {
        let field = |(name, field): (&String, &Value)| {
            let (name, value) = (name.clone(), value(field));
            let value = if is_required(schema, &name) {
                value.prop_map(Some).boxed()
            } else {
                proptest::option::of(value).boxed()
            };
            value.prop_map(move |value| Some((name.clone(), value?)))
        };
        let fields: Vec<_> = properties.iter().map(field).collect();
        return fields.prop_map(|fields| fields.into_iter().flatten().collect::<Map<_, _>>().into()).boxed();
    }
    let least = schema["minimum"].as_u64().unwrap_or(0);
    match () {
        () if allows(schema, "object") => {
            btree_map(text::id(), value(&schema["additionalProperties"]), 0..3).prop_map(|map| json!(map)).boxed()
        }
        () if allows(schema, "array") => vec(value(&schema["items"]), 0..3).prop_map(Value::from).boxed(),
        () if allows(schema, "boolean") => any::<bool>().prop_map(Value::from).boxed(),
        () if allows(schema, "integer") => (least..least + 4000).prop_map(Value::from).boxed(),
        () if allows(schema, "number") => (0..=10).prop_map(|tenths| json!(f64::from(tenths) / 10.0)).boxed(),
        () => string(schema).prop_map(Value::from).boxed(),
    }
}

fn string(schema: &Value) -> BoxedStrategy<String> {
    if let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| pattern.strip_prefix('^')?.strip_suffix('$')) {
        return proptest::string::string_regex(pattern).expect("the schemas have simple patterns").boxed();
    }
    let Some(most) = schema["maxLength"].as_u64().map(|most| most as usize) else { return text::id().boxed() };
    // Hosts count an emoji differently, so text that may contain one stays well below the limit.
    let inside = text::id().prop_map(move |id| id.chars().take(most / 2).collect());
    prop_oneof![4 => inside, 1 => Just("字".repeat(most))].boxed()
}

/// Each way to break a body: a field, its wrong value or none, and the requirement that this breaks.
fn faults(schema: &Schema) -> Vec<(String, Option<Value>, String)> {
    let (json, general) = (schema.json(), schema.requirement.id);
    let mut faults = Vec::new();
    for (name, field) in json["properties"].as_object().into_iter().flatten() {
        let values = wrong_values(field).into_iter().map(Some).chain(is_required(json, name).then_some(None));
        faults.extend(values.map(|value| (name.clone(), value, general.to_owned())));
        if let (Some(most), Some(limit)) = (field["maxLength"].as_u64(), field["x-limit"]["requirement"].as_str()) {
            faults.push((name.clone(), Some("x".repeat(most as usize + 1).into()), limit.to_owned()));
        }
    }
    if json["additionalProperties"] == false {
        faults.push(("noSuchField".into(), Some(json!(true)), general.to_owned()));
    }
    faults
}

/// Values of the wrong type or outside the enum, at this depth and below.
fn wrong_values(schema: &Value) -> Vec<Value> {
    if !schema.is_object() {
        return Vec::new();
    }
    // Many frameworks convert "7" and 1 to numbers and booleans, so neither is used as a wrong type.
    let samples = [
        ("string", json!("no such word")),
        ("number", json!(7.5)),
        ("array", json!([["x"]])),
        ("object", json!({ "x": {} })),
    ];
    let others = samples
        .into_iter()
        .filter(|(kind, _)| !allows(schema, kind) || schema["enum"].is_array())
        .map(|(_, sample)| sample);
    let items = wrong_values(&schema["items"]).into_iter().map(|item| json!([item]));
    let entries = wrong_values(&schema["additionalProperties"]).into_iter().map(|entry| json!({ "x": entry }));
    others.chain(items).chain(entries).collect()
}

#[cfg(test)]
mod tests {
    use agentwire_spec::Api;
    use proptest::test_runner::{Config, TestRng, TestRunner};

    use super::*;

    #[test]
    fn the_validator_agrees_on_what_is_valid() {
        for schema in Api::ALL.into_iter().flat_map(Api::routes).filter_map(|route| Some(route.request?())) {
            let config = Config { failure_persistence: None, ..Config::default() };
            let mut runner = TestRunner::new_with_rng(config.clone(), TestRng::deterministic_rng(config.rng_algorithm));
            let agrees = |(valid, broken): (Value, AlmostValid)| {
                // An empty change of settings is the only invalid body whose fields are all valid.
                let is_empty = valid.as_object().is_some_and(Map::is_empty);
                prop_assert!(schema.validator().is_valid(&valid) || is_empty);
                prop_assert!(!schema.validator().is_valid(&broken.body));
                Ok(())
            };
            runner.run(&(valid(schema), almost_valid(schema)), agrees).unwrap();
        }
    }
}
