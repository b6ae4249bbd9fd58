#!/bin/sh
# Runs the lab, with the given arguments, on a virtual clock: quickly, and with the same result
# every time. Linux only.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

cc -O2 -shared -fPIC -o "$scratch/clock.so" "$here/virtual-time.c"
cargo run --release -p benches --bin outage-lab --features libc-clock \
    --config "target.'cfg(unix)'.runner = ['env', 'LD_PRELOAD=$scratch/clock.so']" -- "$@"
