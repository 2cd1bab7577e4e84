//! The model, the effort and the mode of a session.
//!
//! Agents report these as `configOptions`, or else as `models` and `modes`, which have separate setter methods.

use serde_json::{Value, json};

/// How many values an error message lists. An agent may offer hundreds of models.
const MAX_LISTED: usize = 20;

#[derive(Clone, Default)]
pub struct Options {
    pub model: Option<Select>,
    pub effort: Option<Select>,
    pub mode: Option<Select>,
}

/// One setting, with the values that it can have.
#[derive(Clone)]
pub struct Select {
    pub current: String,
    /// Each value, with its display name.
    offered: Vec<(String, String)>,
    setter: Setter,
}

#[derive(Clone)]
enum Setter {
    ConfigOption(String),
    /// A method, and the name of its parameter.
    Own(&'static str, &'static str),
}

impl Options {
    /// Reads the options from the reply that opens a session.
    pub fn new(opened: &Value) -> Self {
        let own = |state: &Value, [current, list, id]: [&str; 3], setter| {
            Select::new(&state[current], &state[list], id, setter)
        };
        let model = Setter::Own("session/set_model", "modelId");
        let mode = Setter::Own("session/set_mode", "modeId");
        let mut options = Self {
            model: own(&opened["models"], ["currentModelId", "availableModels", "modelId"], model),
            effort: None,
            mode: own(&opened["modes"], ["currentModeId", "availableModes", "id"], mode),
        };
        options.update(opened);
        options
    }

    /// Applies the `configOptions` of a reply, if it has any.
    pub fn update(&mut self, reply: &Value) {
        let Some(listed) = reply["configOptions"].as_array() else { return };
        let find = |category: &str| {
            // The category is optional, so fall back to the id.
            let option =
                ["category", "id"].iter().find_map(|key| listed.iter().find(|option| option[key] == category))?;
            Select::new(
                &option["currentValue"],
                &option["options"],
                "value",
                Setter::ConfigOption(option["id"].as_str()?.into()),
            )
        };
        (self.model, self.mode) = (find("model").or(self.model.take()), find("mode").or(self.mode.take()));
        self.effort = find("thought_level");
    }
}

impl Select {
    fn new(current: &Value, list: &Value, id: &str, setter: Setter) -> Option<Self> {
        let entries = list.as_array()?.iter();
        let choices =
            entries.flat_map(|entry| entry["options"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice));
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let offered = Vec::from_iter(choices.map(|choice| (text(&choice[id]), text(&choice["name"]))));
        (!offered.is_empty()).then(|| Self { current: text(current), offered, setter })
    }

    pub fn values(&self) -> Vec<&str> {
        self.offered.iter().map(|(value, _)| value.as_str()).collect()
    }

    pub fn listing(&self) -> String {
        self.values()[..self.offered.len().min(MAX_LISTED)].join(", ")
    }

    /// Finds the value that matches `wanted`. Agents write a model as `provider/model`, but people omit the provider.
    pub fn find(&self, wanted: &str) -> Option<String> {
        let is_near = |(value, name): &&(String, String)| {
            [value, name].iter().any(|text| text.eq_ignore_ascii_case(wanted)) || value.ends_with(&format!("/{wanted}"))
        };
        let found =
            self.offered.iter().find(|(value, _)| value == wanted).or_else(|| self.offered.iter().find(is_near));
        found.map(|(value, _)| value.clone())
    }

    /// The method and parameters that change this setting to `value`.
    pub fn request(&self, session: &str, value: &str) -> (&'static str, Value) {
        match &self.setter {
            Setter::ConfigOption(id) => {
                ("session/set_config_option", json!({ "sessionId": session, "configId": id, "value": value }))
            }
            Setter::Own(method, parameter) => (method, json!({ "sessionId": session, *parameter: value })),
        }
    }
}
