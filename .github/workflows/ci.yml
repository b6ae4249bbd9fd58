name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Rust 1.95 is the compiler whose messages the compile-error tests expect.
jobs:
  linux:
    runs-on: ubuntu-latest
    # Debian has the servers and the browser as plain packages.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # The outage lab, the soak and the tests that need a server are written for Linux.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal --no-self-update 1.95
      - run: cargo test --locked --all-features -p cb-macros -p cb-core -p cb-middleware -p cb-admin -p cb-redis -p cb-tests
