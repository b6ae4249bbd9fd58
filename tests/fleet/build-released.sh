#!/usr/bin/env bash
# Builds today's `member` program on release 0.1, as target/released/member, for tests/released.rs.
set -euo pipefail
cd "$(dirname "$0")/../.."

release=456911f
folder=target/released
mkdir -p "$folder/source"
git archive "$release" | tar -x -C "$folder/source"
cp tests/fleet/src/{member,protocol}.rs "$folder/source/tests/fleet/src/"
cp tests/fleet/src/bin/member.rs "$folder/source/tests/fleet/src/bin/"
cargo build --locked --manifest-path "$folder/source/Cargo.toml" --target-dir "$folder/build" -p cb-fleet --bin member
cp "$folder/build/debug/member" "$folder/member"
