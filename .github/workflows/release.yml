# A tag such as v0.1.0 makes a draft release with the four programs for each system. A manual run only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest image, so that the programs run on older C libraries too.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      NAME: agentwire-${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          cargo +stable build --locked --release -p agentwire -p agentwire-clients -p agentwire-conformance
          mkdir "$NAME" dist
          cp target/release/{agentwire,agentwire-conformance,openbot-cli,agent_cron}"$SUFFIX" README.md LICENSE-* "$NAME"
      - name: Try the programs
        run: |
          cd "$NAME"
          ./agentwire exec -- "./openbot-cli$SUFFIX" run Ada Hello --wait
          ./agent_cron job add --name trial --cron @daily --tz UTC --prompt Hello
          ./agentwire exec -- "./agent_cron$SUFFIX" job run trial
          ./agentwire-conformance run --scripted \
            --spawn "./agentwire$SUFFIX serve --world conformance --winclaw-port 0 --json"
      - name: Pack
        run: |
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$NAME.zip" "$NAME"; else tar -czf "dist/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum agentwire-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes agentwire-* SHA256SUMS
