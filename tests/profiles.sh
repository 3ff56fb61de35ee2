#!/bin/sh
# Sourced after lib.sh by the tests of --profile.

# in_table TITLE ROW COLUMN [FILE]: from a table of a text report, which may wrap. It drops a % or ~.
in_table() {
	awk -v title="$1" -v row="$2" -v column="$3" '
		/^[^ ]/ { inside = index($0, title) == 1; at = 0; heading = 1; next }
		!NF { heading = 1; next }
		inside && heading { at = heading = 0; for (i = 1; i <= NF; i++) if ($i == column) at = i; next }
		at && $1 == row { sub(/[%~]$/, "", $at); print $at; exit }' "${4:-err}"
}
of() { in_table 'functions, by' "$@"; }
state() { in_table 'wall time of all threads' "$1" time_s; }

# expect_share FUNCTION EVENT LOW HIGH: in percent of the event's total.
expect_share() {
	expect_between "$(awk "BEGIN { print 100 * $(of "$1" "$2") / $(total "$2") }")" "$3" "$4"
}

# estimate FUNCTION EVENT [FILE]: its value and its bound, from a JSON report; nothing if it has no row.
estimate() {
	awk -v row="\"name\": \"$1\"," -v event="{\"name\": \"$2\"," '
		function number(key) { return match($0, "\"" key "\": [^,}]*") ? substr($0, RSTART + length(key) + 4, RLENGTH - length(key) - 4) : "" }
		/^  "/ { in_functions = $1 == "\"functions\":" }
		/^      "name"/ { inside = in_functions && index($0, row) }
		inside && index($0, event) { print number("value"), number("error95"); exit }' "${3:-run.json}"
}

# against_truth EVENT: for `hot` of the workload splits, whose output is in the file out, the estimate
# over the truth, and the error over the bound. A series has the mean of its runs' truths.
against_truth() {
	awk -v found="$(estimate hot "$1")" '{ truth += $1 }
		END { if (split(found, is, " ") < 2) exit 1
			truth /= NR; print is[1] / truth, (is[1] > truth ? is[1] - truth : truth - is[1]) / is[2] }' out
}

# blocked_in FUNCTION [FILE]: its blocked seconds, from a JSON report.
blocked_in() {
	awk -v row="\"name\": \"$1\"," '/^      "name"/ { inside = index($0, row) }
		inside && /^      "blocked_s"/ { print $2 + 0; exit }' "${2:-run.json}"
}

first_allowed_cpu() { awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status; }
