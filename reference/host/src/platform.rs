//! All that differs between Unix and Windows.

mod caller;
#[cfg(feature = "cli")]
pub mod child;
#[cfg(feature = "engines")]
mod group;

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

#[cfg(unix)]
use agentwire_spec::openbot::Discovery;
pub use caller::socket_owner;
#[cfg(feature = "engines")]
pub use group::Group;

/// Creates a folder, if need be, that only this OS user can enter. On Windows it inherits the profile's rights.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, Discovery::FOLDER_MODE);
    builder.recursive(true).create(path)
}

/// Opens a file, creating it, if need be, so that only this OS user can read it.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, Discovery::FILE_MODE);
    options.write(true).create(true).truncate(false).open(path)
}

/// Catches requests to stop from now on, and resolves at the first.
#[cfg(all(feature = "cli", unix))]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// Catches requests to stop from now on, and resolves at the first.
#[cfg(all(feature = "cli", windows))]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let (mut interrupt, mut pause, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = pause.recv() => {}, _ = close.recv() => {} }
    })
}

/// PowerShell takes the typographic single quotes for quotes too.
pub fn quote_for_powershell(text: &str) -> String {
    let count = |character| if matches!(character, '\'' | '\u{2018}'..='\u{201b}') { 2 } else { 1 };
    let doubled: String = text.chars().flat_map(|character| std::iter::repeat_n(character, count(character))).collect();
    format!("'{doubled}'")
}

/// The line that sets an environment variable in the user's shell: PowerShell on Windows, else a POSIX one.
#[cfg(feature = "cli")]
pub fn export(name: &str, value: &str) -> String {
    match cfg!(windows) {
        true => format!("$env:{name} = {}", quote_for_powershell(value)),
        false => format!("export {name}={}", shell_words::quote(value)),
    }
}

/// The command for that shell that reads `path` of the OpenBot host whose folder is in the variable `folder`.
#[cfg(feature = "cli")]
pub fn openbot_get(folder: &str, path: &str) -> String {
    match cfg!(windows) {
        true => format!(r#"curl.exe -sS "$(Get-Content "$env:{folder}\url"){path}" -H "@$env:{folder}\headers""#),
        false => format!(r#"curl -sS "$(cat "${folder}/url"){path}" -H @"${folder}/headers""#),
    }
}

/// The command for the user's shell that posts `json` to `path` of the OpenBot host whose files are in `folder`.
/// It reads the files when it runs, so it holds no token and outlasts a restart.
#[cfg(feature = "engines")]
pub fn openbot_post(folder: &Path, path: &str, json: &str) -> String {
    use agentwire_spec::JSON;
    use agentwire_spec::openbot::DiscoveryFile::{self, Headers, Token, Url};

    let quote = |text: &str| match cfg!(windows) {
        true => format!("'{}'", text.replace('\'', "''")),
        false => shell_words::quote(text).into_owned(),
    };
    let file = |file: DiscoveryFile| quote(&folder.join(file.as_str()).display().to_string());
    let (url, path, json) = (file(Url), quote(path), quote(json));
    match cfg!(windows) {
        true => format!(
            "Invoke-RestMethod -Method Post -Uri ((Get-Content -LiteralPath {url}) + {path}) -Body {json} \
             -Headers @{{Authorization = 'Bearer ' + (Get-Content -LiteralPath {})}} -ContentType '{JSON}; charset=utf-8'",
            file(Token)
        ),
        false => format!(
            r#"curl -sS --noproxy '*' "$(cat {url})"{path} -H @{} -H 'Content-Type: {JSON}' -d {json}"#,
            file(Headers)
        ),
    }
}

/// Text that changes whenever a file's content or rights do.
pub fn file_stamp(file: &std::fs::Metadata) -> String {
    #[cfg(unix)]
    let changed = (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = (0, 0);
    let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {} {}.{}", file.len(), modified.unwrap_or_default().as_nanos(), changed.0, changed.1)
}
