#!/usr/bin/env bash
# Uses the crate as others get it: runs the README's first example against the output of
# `cargo package` and against a git URL of HEAD, then installs the command and tries it.
#
# Usage: package.sh WORK_FOLDER, a folder outside the checkout.
set -euo pipefail

fail() { echo "$*" >&2; exit 1; }

[ $# -eq 1 ] || fail "usage: $0 WORK_FOLDER"
root=$(cd "$(dirname "$0")/../.." && pwd -P)
mkdir -p "$1"
work=$(mktemp -d "$(cd "$1" && pwd -P)/package.XXXXXX")
trap 'rm -rf "$work"' EXIT
[[ $work != "$root"/* ]] || fail "$1 is inside the checkout"
export CARGO_TARGET_DIR=$work/target

# The builds below verify the package.
cargo package --quiet --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
mkdir "$work/unpacked"
tar -xzf "$work"/target/package/axisfuse-*.crate -C "$work/unpacked" --strip-components 1

# As rustdoc does, show hidden lines and supply a `main` if there is none.
example=$(awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' \
    "$work/unpacked/README.md" | sed -E 's/^ *#( |$)//')
[ -n "$example" ] || fail "the README has no Rust example"
if [[ $example != *"fn main"* ]]; then
    if [[ $example == *"Ok::<"* ]]; then
        example="fn main() { (|| {"$'\n'"$example"$'\n'"})().unwrap() }"
    else
        example="fn main() {"$'\n'"$example"$'\n'"}"
    fi
fi

run_example() {
    cargo new --quiet --vcs none "$work/$1"
    echo "axisfuse = { $2 }" >>"$work/$1/Cargo.toml"
    echo "$example" >"$work/$1/src/main.rs"
    (cd "$work/$1" && cargo run --quiet)
    echo "$1: the README's example runs"
}
run_example from-package "path = \"$work/unpacked\""
run_example from-git "git = \"file://$root\", rev = \"$(git -C "$root" rev-parse HEAD)\""

cargo install --quiet --locked --path "$work/unpacked" --features cli --root "$work/installed"
cd "$work"
printf '\x93NUMPY\x01\x00\x76\x00%-117s\nabcdef' \
    "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }" >in.npy
installed/bin/axisfuse permute in.npy out.npy --axes 1,0
[ "$(tail -c 6 out.npy)" = adbecf ] || fail "the installed command transposed wrongly"
[[ $(installed/bin/axisfuse info out.npy) == *"[3, 2]"* ]] || fail "\`info\` gave the wrong shape"
echo "cargo install: the command works"
