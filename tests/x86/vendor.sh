#!/bin/sh
# The vendors' metrics, imported from perf, against perf's values.
. "$(dirname "$0")/../lib.sh"

# guest: zen4
test_imported_top_down_agrees_with_perf() {
	perf list --json 2>/dev/null | pcount --import - >out
	succeeds perf stat -j -o perf.json -M PipelineL2 work loop 20000000
	succeeds pcount -M PipelineL2 work loop 20000000
	expect_match '^  frontend_bound_latency '
	sed -n 's/.*"metric-value" : "\([^"]*\)", "metric-unit" : "% *\([a-z_]*\)".*/\2 \1/p' perf.json >theirs
	expect_between "$(wc -l <theirs)" 8 13
	while read -r name value; do
		echo "$name" >trying
		expect_between "$(awk "BEGIN { print $(total "$name") / $value }")" 0.98 1.02
	done <theirs
}

run_tests
