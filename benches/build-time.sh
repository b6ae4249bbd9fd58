#!/usr/bin/env bash
# Prints what it takes to build cb-core beside failsafe, and a crate with 500 annotated functions.
set -euo pipefail
core=$(cd "$(dirname "$0")/../cb-core" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset CARGO_TARGET_DIR
export CARGO_INCREMENTAL=0
TIMEFORMAT='%1R s'

seconds() { { time cargo "$@" --quiet; } 2>&1; }

clean_build() {
  local title=$1
  shift
  cd "$scratch" && rm -rf user && cargo new --quiet --lib --vcs none user && cd user
  cargo add --quiet "$@" && cargo fetch --quiet
  local crates
  crates=$(cargo tree --edges normal,build --prefix none | awk 'NR > 1 { print $1, $2 }' | sort -u | wc -l)
  echo "| $title | $crates | $(seconds build) |"
}

functions() {
  local title=$1 attribute=$2 number
  for number in $(seq 500); do
    echo "$attribute pub async fn call_$number(id: u32) -> std::io::Result<u32> { Ok(id + $number) }"
  done >src/lib.rs
  echo "| $title | $(seconds check) | $(seconds build) |"
}

printf '| Dependency | Crates | Clean debug build |\n|---|--:|--:|\n'
clean_build failsafe failsafe
clean_build 'cb-core, no default features' --path "$core" --no-default-features
clean_build cb-core --path "$core"

cargo add --quiet tracing && cargo check --quiet && cargo build --quiet
printf '\n| 500 async functions | `cargo check` | Debug build |\n|---|--:|--:|\n'
functions 'No attribute' ''
functions '`#[tracing::instrument]`' '#[tracing::instrument]'
functions '`threshold`' '#[cb_core::circuit_breaker(threshold = 5)]'
functions '`failure_rate`, `timeout`, `retries` and `fallback`' \
  '#[cb_core::circuit_breaker(failure_rate = "50%", timeout = "1s", retries = 2, fallback = |_| Ok(0))]'
