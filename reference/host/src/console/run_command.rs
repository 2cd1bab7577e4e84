//! The commands that run a routine. They read the host's files when they run, so they outlast a restart, and they keep
//! the token out of arguments and away from proxies.

use std::path::Path;

use agentwire_spec::openbot::DiscoveryFile::{self, Headers, Token, Url};
use agentwire_spec::openbot::routes::RunRoutine;
use agentwire_spec::{JSON, Route};
use serde::Serialize;

use crate::platform::quote_for_powershell;

const BODY: &str = r#"{"payload":"The job has ended."}"#;

#[derive(Serialize)]
pub struct RunCommands {
    curl: String,
    powershell: String,
}

impl RunCommands {
    pub fn new(folder: &Path, agent: &str, routine: &str) -> Self {
        // It is percent-encoded, so it needs no quoting.
        let path = RunRoutine::INFO.path_to(&[agent, routine]);
        let file = |file: DiscoveryFile| folder.join(file.as_str()).display().to_string();
        let [url, headers] = [Url, Headers].map(|name| quote_for_sh(&file(name)));
        // Within double quotes, an interactive shell would expand a `!` of the folder's name.
        let curl = format!(
            "curl -sS --noproxy '*' -X POST $(cat {url}){path} -H @{headers} -H 'Content-Type: {JSON}' -d '{BODY}'"
        );
        let [url, token] = [Url, Token]
            .map(|name| format!("(Get-Content -Raw -LiteralPath {}).Trim()", quote_for_powershell(&file(name))));
        // Windows PowerShell has no `-NoProxy` and needs none, and it does not send a string as UTF-8.
        let powershell = format!(
            "& {{ $PSDefaultParameterValues = @{{ 'Invoke-RestMethod:NoProxy' = $true }}; \
             Invoke-RestMethod -Method Post -Uri ({url} + '{path}') -Headers @{{ Authorization = 'Bearer ' + {token} }} \
             -ContentType '{JSON}' -Body ([Text.Encoding]::UTF8.GetBytes('{BODY}')) }}"
        );
        Self { curl, powershell }
    }
}

fn quote_for_sh(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
