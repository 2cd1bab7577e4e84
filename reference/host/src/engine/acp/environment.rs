//! The environment of an agent: the host's own, without the host's secrets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};

use agentwire_spec::winclaw::TOKEN_VARIABLE;
use agentwire_support::secrets::{self, KnownSecrets};

use super::known;
use crate::world::AcpConfig;
use crate::world::World;

pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The names of the host's secrets that are set, and that the agent does not get.
    pub withheld: Vec<String>,
}

impl Environment {
    pub fn new(config: &AcpConfig, world: &World) -> Self {
        let is_among = |name: &OsStr, names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
        let secret = Vec::from_iter(world.key_variables().chain([TOKEN_VARIABLE]));
        let passed = Vec::from_iter(config.pass_env.iter().map(String::as_str));
        let (mut variables, mut withheld) = (BTreeMap::new(), Vec::new());
        variables.extend(known::asking_variables().map(|(name, value)| (name.into(), value.into())));
        // Remove our own variables. They give access to the control API, where an agent could approve its own commands.
        for (name, value) in env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"AGENTWIRE_")) {
            match is_among(&name, &secret) && !is_among(&name, &passed) {
                true => withheld.push(name.display().to_string()),
                false => drop(variables.insert(name, value)),
            }
        }
        variables.extend(config.env.iter().map(|(name, value)| (name.into(), value.into())));
        Self { variables, withheld }
    }

    pub fn has(&self, name: &str) -> bool {
        self.variables.get(OsStr::new(name)).is_some_and(|value| !value.is_empty())
    }

    /// The secrets to mask in the agent's output: those that it is given, and those in the host's environment.
    pub fn secrets(&self, config: &AcpConfig) -> KnownSecrets {
        let known = KnownSecrets::default();
        for (name, value) in env::vars_os().chain(self.variables.clone()) {
            known.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        for name in self.withheld.iter().chain(&config.pass_env) {
            known.add_key(&env::var(name).unwrap_or_default());
        }
        secrets::find(&config.command.0.join(" ")).for_each(|key| known.add_key(key));
        known
    }
}
