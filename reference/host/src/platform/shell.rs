//! Commands for a person or an agent to run.
//!
//! Those that call OpenBot read its files when they run, so they outlast a restart. They keep the token out of
//! arguments and away from proxies.

use std::path::Path;

use agentwire_spec::JSON;
use agentwire_spec::openbot::DiscoveryFile::{self, Headers, Token, Url};

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    #[cfg(any(feature = "cli", feature = "engines"))]
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// Sets an environment variable.
    #[cfg(feature = "cli")]
    pub fn export(self, name: &str, value: &str) -> String {
        let value = self.quote(value);
        match self {
            Self::Posix => format!("export {name}={value}"),
            Self::PowerShell => format!("$env:{name} = {value}"),
        }
    }

    /// Reads `path` of the OpenBot host whose folder is in `variable`.
    #[cfg(feature = "cli")]
    pub fn openbot_get(self, variable: &str, path: &str) -> String {
        match self {
            Self::Posix => {
                format!(r#"curl -sS --noproxy '*' "$(cat "${variable}/url"){path}" -H @"${variable}/headers""#)
            }
            Self::PowerShell => format!(
                r#"curl.exe -sS --noproxy '*' "$(Get-Content -LiteralPath "$env:{variable}\url"){path}" -H "@$env:{variable}\headers""#
            ),
        }
    }

    /// Posts `json` to `path`, which is percent-encoded, of the OpenBot host whose files are in `folder`.
    pub fn openbot_post(self, folder: &Path, path: &str, json: &str) -> String {
        let file = |file: DiscoveryFile| self.quote(&folder.join(file.as_str()).display().to_string());
        let json = self.quote(json);
        match self {
            // Within double quotes, an interactive shell would expand a `!` of the folder's name.
            Self::Posix => format!(
                "curl -sS --noproxy '*' -X POST $(cat {}){path} -H @{} -H 'Content-Type: {JSON}' -d {json}",
                file(Url),
                file(Headers)
            ),
            // Windows PowerShell has no `-NoProxy` and needs none, and it does not send a string as UTF-8.
            Self::PowerShell => {
                let [url, token] =
                    [Url, Token].map(|name| format!("(Get-Content -Raw -LiteralPath {}).Trim()", file(name)));
                format!(
                    "& {{ $PSDefaultParameterValues = @{{ 'Invoke-RestMethod:NoProxy' = $true }}; \
                     Invoke-RestMethod -Method Post -Uri ({url} + '{path}') -Headers @{{ Authorization = 'Bearer ' + {token} }} \
                     -ContentType '{JSON}' -Body ([Text.Encoding]::UTF8.GetBytes({json})) }}"
                )
            }
        }
    }

    fn quote(self, text: &str) -> String {
        match self {
            // `shell_words::quote` would leave a `!` bare.
            Self::Posix if text.chars().all(|c| c.is_ascii_alphanumeric() || "/:._-".contains(c)) => text.into(),
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            // It takes the typographic single quotes for quotes too.
            Self::PowerShell => {
                let copies =
                    |c| std::iter::repeat_n(c, if matches!(c, '\'' | '\u{2018}'..='\u{201b}') { 2 } else { 1 });
                format!("'{}'", String::from_iter(text.chars().flat_map(copies)))
            }
        }
    }
}
