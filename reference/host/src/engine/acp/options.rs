//! The model and the effort, as options of a session.

use agent_client_protocol_schema::v1::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory as Category, SessionConfigSelect,
    SessionConfigSelectOption, SessionConfigSelectOptions,
};

use crate::engine::Origin;
use crate::world::DEFAULT_MODEL;

/// An agent may offer hundreds of models.
const MOST_LISTED: usize = 20;

/// What a turn wants of one option. With no value, it wants what the session began with.
pub struct Wish<'a> {
    category: Category,
    value: Option<&'a str>,
}

impl<'a> Wish<'a> {
    pub fn of(origin: &'a Origin) -> [Self; 2] {
        let effort = match origin {
            Origin::Agent { settings, .. } => Some(settings.effort.as_str()),
            Origin::Task(_) => None,
        };
        let model = origin.model().filter(|&model| model != DEFAULT_MODEL);
        [Self { category: Category::Model, value: model }, Self { category: Category::ThoughtLevel, value: effort }]
    }
}

#[derive(Default)]
pub struct Options {
    initial: Vec<SessionConfigOption>,
    current: Vec<SessionConfigOption>,
}

impl Options {
    pub fn new(options: Option<Vec<SessionConfigOption>>) -> Self {
        let initial = options.unwrap_or_default();
        Self { current: initial.clone(), initial }
    }

    pub fn update(&mut self, options: Vec<SessionConfigOption>) {
        self.current = options;
    }

    /// The option to set and its value, if any is to be set. Another model than the one asked for is never used.
    pub fn change_for(&self, wish: &Wish<'_>) -> Result<Option<(String, String)>, String> {
        let Some((option, select)) = find(&self.current, &wish.category) else { return Ok(None) };
        let initial = find(&self.initial, &wish.category).map(|(_, select)| &*select.current_value.0);
        let Some(wanted) = wish.value.or(initial) else { return Ok(None) };
        let offered = choices(select);
        let exact = offered.iter().find(|choice| *choice.value.0 == *wanted);
        // Agents write a model as `provider/model`, and people leave the provider out.
        let near = offered
            .iter()
            .find(|choice| choice.name.eq_ignore_ascii_case(wanted) || choice.value.0.ends_with(&format!("/{wanted}")));
        match exact.or(near) {
            Some(choice) if choice.value == select.current_value => Ok(None),
            Some(choice) => Ok(Some((option.id.to_string(), choice.value.to_string()))),
            None if wish.category == Category::Model && wish.value.is_some() => {
                let listed: Vec<_> = offered.iter().take(MOST_LISTED).map(|choice| &*choice.value.0).collect();
                Err(format!("has no model `{wanted}`. Its models include: {}.", listed.join(", ")))
            }
            None => Ok(None),
        }
    }
}

fn find<'a>(
    options: &'a [SessionConfigOption],
    category: &Category,
) -> Option<(&'a SessionConfigOption, &'a SessionConfigSelect)> {
    options.iter().find_map(|option| match &option.kind {
        SessionConfigKind::Select(select) if option.category.as_ref() == Some(category) => Some((option, select)),
        _ => None,
    })
}

fn choices(select: &SessionConfigSelect) -> Vec<&SessionConfigSelectOption> {
    match &select.options {
        SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|group| &group.options).collect(),
        _ => Vec::new(),
    }
}
