#!/bin/sh
# Sourced after lib.sh by the tests of --profile.

# in_table TITLE ROW COLUMN [FILE]: from a table of a text report, which may wrap. It drops any %.
in_table() {
	awk -v title="$1" -v row="$2" -v column="$3" '
		/^[^ ]/ { inside = index($0, title) == 1; at = 0; heading = 1; next }
		!NF { heading = 1; next }
		inside && heading { at = heading = 0; for (i = 1; i <= NF; i++) if ($i == column) at = i; next }
		at && $1 == row { sub(/%$/, "", $at); print $at; exit }' "${4:-err}"
}
of() { in_table 'functions, by' "$@"; }
state() { in_table 'wall time of all threads' "$1" time_s; }

# expect_share FUNCTION EVENT LOW HIGH: in percent of the event's total.
expect_share() {
	expect_between "$(awk "BEGIN { print 100 * $(of "$1" "$2") / $(total "$2") }")" "$3" "$4"
}
