#!/bin/sh
# Sourced by every benchmark, which then runs under set -e in an empty folder, with all that
# tests/lib.sh gives a test. Peers are timed in the same run, since figures move from run to run.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
PATH=$BUILD/tests/bench:$PATH
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
chmod 777 "$folder"
cd "$folder" || exit
set -e

skip() {
	echo "skip   $(basename "$0" .sh): $*"
	exit 0
}

# calc EXPRESSION: its value, by awk.
calc() { awk "BEGIN { printf \"%.6g\\n\", $1 }"; }

# figure WHAT VALUE UNIT: a measurement with no target.
figure() { printf '%-6s %-66s %12s %s\n' '' "$1" "$2" "${3-}"; }

# target WHAT VALUE '<=' BOUND [UNIT], or with '>='.
target() {
	verdict=MISSED
	[ "$(calc "($2 $3 $4)")" = 0 ] || verdict=met
	printf '%-6s %-66s %12s %s (%s %s)\n' "$verdict" "$1" "$2" "${5-}" "$3" "$4"
}

# race ROUNDS 'COMMAND'...: runs the commands in turn, split at spaces and with no shell, and
# prints a line for each: its median wall time in ms, CPU time in ms, and peak memory in KiB.
# It is a program; see race.c.

# in_guest 'COMMAND': see tests/in-guest.
in_guest() { BUILD=$BUILD/guest "$TOP/tests/in-guest" "$@"; }
