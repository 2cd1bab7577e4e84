#!/usr/bin/env bash
# Builds the suite from the action's own source, and puts it on the PATH of the job's later steps.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

# The job's own toolchain may be older, and stays its default.
rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
rustup toolchain install "$rust" --profile minimal --no-self-update
rustup run "$rust" cargo install --locked --path conformance --root "$RUNNER_TEMP/agentwire"
echo "$RUNNER_TEMP/agentwire/bin" >>"$GITHUB_PATH"
