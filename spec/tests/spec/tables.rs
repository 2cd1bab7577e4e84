//! The tables of requirements and routes hold together.

use std::collections::HashSet;

use agentwire_spec::{Api, Level, Requirement, generated};

#[test]
fn requirement_ids_and_sentences_are_unique() {
    let (mut ids, mut sentences) = (HashSet::new(), HashSet::new());
    for requirement in Requirement::all() {
        assert!(ids.insert(requirement.id), "{requirement:?} is there twice");
        assert!(sentences.insert((requirement.api(), requirement.sentence())), "{requirement:?} repeats another");
        assert!(requirement.sentence().ends_with('.'), "{requirement:?} is no sentence");
    }
}

/// Modules and constants leave no names behind at run time, so this reads the source.
#[test]
fn a_requirement_id_is_the_path_of_its_constant() {
    let sources = [
        (Api::OpenBot, include_str!("../../src/requirements/openbot.rs")),
        (Api::WinClaw, include_str!("../../src/requirements/winclaw.rs")),
    ];
    let mut paths = Vec::new();
    for (api, source) in sources {
        let mut module = "";
        for line in source.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [name, "{"] => module = name,
                ["Must" | "Should", constant, "=", ..] => {
                    paths.push(format!("{}.{module}.{constant}", api.slug()).to_lowercase().replace('_', "-"));
                }
                _ => {}
            }
        }
    }
    assert_eq!(Vec::from_iter(Requirement::all().map(|requirement| requirement.id)), paths);
}

#[test]
fn each_schema_compiles_and_belongs_to_a_requirement_of_its_api() {
    for api in Api::ALL {
        for schema in generated::schemas(api) {
            assert!(!schema.validator().is_valid(&true.into()), "{} allows anything", schema.name);
            assert_eq!(schema.requirement.api(), api, "{}", schema.name);
        }
    }
}

#[test]
fn a_route_lists_each_refusal_once_and_in_order() {
    for route in Api::ALL.into_iter().flat_map(Api::routes) {
        assert!(route.refusals.is_sorted_by(|one, next| one.0 < next.0), "{}", route.name);
    }
}

#[test]
fn a_route_has_a_promise_of_its_own_and_a_rule_for_its_second_id() {
    let mut promises = HashSet::new();
    for route in Api::ALL.into_iter().flat_map(Api::routes) {
        let (name, promise) = (route.name, route.promise);
        assert_eq!((promise.api(), promise.level), (route.api, Level::Must), "{name}");
        assert!(promises.insert(promise.id), "{name} has the promise of another route");
        let has_second_id = route.parameters().count() > 1;
        assert_eq!(route.unknown_id.is_some(), has_second_id, "{name} needs `unknown_id` only with a second id");
    }
}

#[test]
fn an_id_cannot_leave_its_path_segment() {
    for route in Api::ALL.into_iter().flat_map(Api::routes) {
        let path = route.path_to(&vec!["a/b?c#d e"; route.parameters().count()]);
        assert_eq!(path.matches('/').count(), route.path.matches('/').count(), "{path}");
        assert!(!path.contains(['?', '#', ' ', '{']), "{path}");
    }
}

#[test]
fn each_must_says_where_on_the_page_it_comes_from() {
    for must in Requirement::all().filter(|requirement| requirement.level == Level::Must) {
        assert!(must.source.is_some(), "{must:?}");
    }
}
