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

# After `race ROUNDS 'COMMAND'... >raced` (see race.c): a figure, and a row's time over the first's.
cell() { awk -v row="$1" -v column="$2" 'NR == row { print $column }' raced; }
added() { calc "$(cell "$1" 1) - $(cell 1 1)"; }

median() { sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

# in_guest 'COMMAND': see tests/in-guest.
in_guest() { BUILD=$BUILD/guest "$TOP/tests/in-guest" "$@"; }
