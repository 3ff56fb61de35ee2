#!/bin/sh
# The vendors' metrics, imported from perf, against perf's values.
. "$(dirname "$0")/../lib.sh"

# guest: zen4
test_imported_top_down_agrees_with_perf() {
	perf list --json 2>/dev/null | pcount --import - >out
	succeeds perf stat -x, -o perf.csv -M PipelineL2 work loop 20000000
	succeeds pcount -M PipelineL2 work loop 20000000
	expect_match '^  frontend_bound_latency '
	awk -F, '$NF ~ /^%.* [a-z]+_/ { sub(/.* /, "", $NF); print $NF, $(NF - 1) }' perf.csv >theirs
	expect_between "$(wc -l <theirs)" 8 13
	# perf rounds to one decimal.
	while read -r name value; do
		expect_between "$(awk "BEGIN { print (($(total "$name")) - ($value)) / (0.05 + 0.02 * sqrt(($value) ^ 2)) }")" -1 1
	done <theirs
}

run_tests
