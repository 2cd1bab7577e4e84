//! Writes the generated files, or checks that they are up to date.

mod fields;
mod manual;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use agentwire_spec::{Api, generated};
use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// A folder that contains only generated files.
pub const GENERATED: &str = "spec/generated";

/// Where an API's OpenAPI document is written.
pub fn openapi_file(api: Api) -> PathBuf {
    crate::root().join(GENERATED).join(generated::openapi_path(api))
}

#[derive(clap::Args)]
pub struct Options {
    /// Change nothing, and fail if a file is out of date.
    #[arg(long)]
    check: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let changes = changes();
    if options.check {
        let paths: Vec<_> = changes.keys().map(|path| path.display().to_string()).collect();
        ensure!(paths.is_empty(), "out of date, so run `cargo xtask codegen`:\n{}", paths.join("\n"));
    }
    for (path, text) in changes {
        let file = crate::root().join(&path);
        let done = match &text {
            Some(text) => fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, text)),
            None => fs::remove_file(&file),
        };
        done.with_context(|| format!("cannot update {}", file.display()))?;
        println!("{} {}", if text.is_some() { "wrote" } else { "removed" }, path.display());
    }
    Ok(ExitCode::SUCCESS)
}

/// The files that are out of date, each with its correct text, or `None` if the file should be deleted.
fn changes() -> BTreeMap<PathBuf, Option<String>> {
    let root = crate::root();
    let present = WalkDir::new(root.join(GENERATED)).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut files: BTreeMap<_, _> =
        present.filter_map(|entry| Some((entry.path().strip_prefix(root).ok()?.to_owned(), None))).collect();
    let examples = agentwire_fixtures::examples();
    for file in generated::files(&examples) {
        files.insert(PathBuf::from(GENERATED).join(file.path), Some(file.text));
    }
    for api in Api::ALL {
        files.insert(format!("docs/{}-api.md", api.slug()).into(), Some(manual::page(api, &examples)));
    }
    files.retain(|path, text| text.is_none() || fs::read_to_string(root.join(path)).ok() != *text);
    files
}

#[test]
fn generated_files_are_up_to_date() -> Result<()> {
    run(&Options { check: true }).map(drop)
}
