use std::path::PathBuf;

use agentwire_spec::openbot::{Discovery, DiscoveryFile};

use super::prelude::*;
use crate::runner::EXITS_ON_SIGTERM;

checks! {
    files::URL, NOTHING => url_is_the_bare_address;
    files::TOKEN, NOTHING => the_token_opens_the_host;
    files::HEADERS, NOTHING => headers_is_what_curl_needs;
    files::PRIVATE, NOTHING => only_the_owner_can_read_them;
    files::PRIVATE, NOTHING.kills() => a_start_closes_what_was_left_open;
    files::REMOVED, NOTHING.stops() => an_exit_removes_them;
    files::REPLACED, NOTHING.kills() => a_start_replaces_them, given [files::URL, files::HEADERS];
}

fn automation_dir(cx: &Cx) -> PathBuf {
    cx.run.host.endpoints().ready.automation_dir.clone().unwrap_or_default()
}

/// Reads a file as the shell examples do: the final line ending is removed, and a byte order mark is kept.
fn text(cx: &Cx, file: DiscoveryFile) -> Checked<String> {
    let text = std::fs::read_to_string(automation_dir(cx).join(file.as_str()));
    Ok(text
        .map_err(|error| cx.miss(format!("a file `{file}`"), error.to_string()))?
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}

async fn url_is_the_bare_address(cx: &Cx) -> Checked {
    cx.ensure_eq("`url`", text(cx, DiscoveryFile::Url)?, format!("http://{}", cx.endpoint().address))
}

async fn the_token_opens_the_host(cx: &Cx) -> Checked {
    cx.list_agents().await?;
    cx.ensure(
        Some(text(cx, DiscoveryFile::Token)?) == cx.endpoint().token,
        "`token` to contain only the token",
        "more than that",
    )
}

pub async fn headers_is_what_curl_needs(cx: &Cx) -> Checked {
    let found = text(cx, DiscoveryFile::Headers)?;
    // Mask every long word in the file, since it may be some other token.
    found
        .split_whitespace()
        .filter(|word| word.len() > "Authorization:".len())
        .for_each(|word| cx.run.host.secrets.add(word));
    let discovery = Discovery { url: String::new(), token: cx.endpoint().token.unwrap_or_default() };
    let expected = discovery.text(DiscoveryFile::Headers);
    cx.ensure(found == expected.trim_end(), "`headers` to be `Authorization: Bearer `, then the text of `token`", found)
}

pub async fn only_the_owner_can_read_them(cx: &Cx) -> Checked {
    let files = cx.run.host.endpoints().files().into_iter().map(|file| (file, Discovery::FILE_MODE));
    for (path, expected) in [(automation_dir(cx), Discovery::FOLDER_MODE)].into_iter().chain(files) {
        let Some(mode) = mode::get(&path) else { return skip("needs a system with Unix file modes") };
        if mode != expected {
            return Err(cx.miss(format!("{} to have mode {expected:04o}", path.display()), format!("{mode:04o}")));
        }
    }
    Ok(())
}

async fn a_start_closes_what_was_left_open(cx: &Cx) -> Checked {
    mode::set(&automation_dir(cx), 0o755);
    cx.run.host.endpoints().files().iter().for_each(|file| mode::set(file, 0o644));
    cx.restart().await?;
    only_the_owner_can_read_them(cx).await
}

async fn an_exit_removes_them(cx: &Cx) -> Checked {
    let restart = cx.restart().await?;
    if !restart.was_as_asked {
        return skip(EXITS_ON_SIGTERM);
    }
    cx.ensure(restart.files_left.is_empty(), "no file to be left after an exit", restart.files_left)
}

async fn a_start_replaces_them(cx: &Cx) -> Checked {
    cx.restart().await?;
    url_is_the_bare_address(cx).await?;
    headers_is_what_curl_needs(cx).await
}

#[cfg(unix)]
mod mode {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    pub fn get(path: &Path) -> Option<u32> {
        Some(fs::metadata(path).ok()?.permissions().mode() & 0o777)
    }

    /// Does nothing if the path does not exist.
    pub fn set(path: &Path, mode: u32) {
        let _ = fs::set_permissions(path, Permissions::from_mode(mode));
    }
}

#[cfg(not(unix))]
mod mode {
    pub fn get(_: &std::path::Path) -> Option<u32> {
        None
    }

    pub fn set(_: &std::path::Path, _: u32) {}
}
