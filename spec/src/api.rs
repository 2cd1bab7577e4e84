use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words::words;
use crate::{RouteInfo, limits, openbot, winclaw};

words! {
    /// One end of a connection.
    Party { Client = "client", Host = "host" }
}

/// One of the two protocols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenBot's Local scripts API.
    OpenBot,
    /// WinClaw's task API.
    WinClaw,
}

impl Api {
    /// Both APIs.
    pub const ALL: [Api; 2] = [Api::OpenBot, Api::WinClaw];

    /// The name in requirement ids, file names and flags.
    pub const fn slug(self) -> &'static str {
        match self {
            Api::OpenBot => "openbot",
            Api::WinClaw => "winclaw",
        }
    }

    /// The semantic version of this specification of the API. The vendors publish none.
    pub const fn version(self) -> &'static str {
        match self {
            Api::OpenBot => "2.0.0",
            Api::WinClaw => "2.0.0",
        }
    }

    /// The route table.
    pub const fn routes(self) -> &'static [&'static RouteInfo] {
        match self {
            Api::OpenBot => openbot::routes::ALL,
            Api::WinClaw => winclaw::routes::ALL,
        }
    }

    /// The largest request body, in bytes.
    pub const fn body_limit(self) -> usize {
        match self {
            Api::OpenBot => limits::BODY_BYTES,
            Api::WinClaw => limits::TASK_BODY_BYTES,
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Api::OpenBot => "OpenBot",
            Api::WinClaw => "WinClaw",
        })
    }
}
