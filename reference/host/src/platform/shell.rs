//! Commands for a person or an agent to run.
//!
//! The commands that call OpenBot read its discovery files when they run, so they still work after a restart. They keep
//! the token out of command-line arguments, and bypass proxies.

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

    /// A command that GETs `path` from the OpenBot host whose automation folder is in `variable`.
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

    /// A command that POSTs `json` to the OpenBot host whose automation folder is `folder`. `path` must be
    /// percent-encoded.
    pub fn openbot_post(self, folder: &Path, path: &str, json: &str) -> String {
        let file = |file: DiscoveryFile| self.quote(&folder.join(file.as_str()).display().to_string());
        let json = self.quote(json);
        match self {
            // No double quotes here: inside them, an interactive shell would expand a `!` in the folder's name.
            Self::Posix => format!(
                "curl -sS --noproxy '*' -X POST $(cat {}){path} -H @{} -H 'Content-Type: {JSON}' -d {json}",
                file(Url),
                file(Headers)
            ),
            // Windows PowerShell has no `-NoProxy` and does not need it, so the option is set as a default. The body is
            // bytes, because that shell does not send a string as UTF-8.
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
            // `shell_words::quote` would leave a `!` unquoted.
            Self::Posix if text.chars().all(|c| c.is_ascii_alphanumeric() || "/:._-".contains(c)) => text.into(),
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            // PowerShell also treats curly single quotes as quotes.
            Self::PowerShell => {
                let copies =
                    |c| std::iter::repeat_n(c, if matches!(c, '\'' | '\u{2018}'..='\u{201b}') { 2 } else { 1 });
                format!("'{}'", String::from_iter(text.chars().flat_map(copies)))
            }
        }
    }
}
