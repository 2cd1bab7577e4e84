name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable && rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  action:
    name: The action, on the reference
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable && cargo build --locked --bin agentwire
      - uses: ./
        with:
          spawn: target/debug/agentwire serve --world conformance --winclaw-port 0 --data-dir {dir} --json
          scripted: true
          strict: true
          no-skips: true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conformance
          path: agentwire-reports
