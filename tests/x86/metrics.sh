#!/bin/sh
# The built-in metrics against those of perf 6.12, which has the vendors' formulas and event codes.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"

# The lines of perf-metrics that are for this model.
our_lines() {
	awk -v model=" $MODEL " '!NF { applies = 0 } $1 == "on" { applies += index($0 " ", model); next }
		applies' "$TOP/tests/x86/perf-metrics"
}

# The values of both tools, as statements of awk's. perf puts a metric's name after its unit.
values() {
	jq -r '"our_seconds = \(.elapsed_s)",
		(.metrics[] | select(.value) | "ours[\"\(.name | sub(":cpu_core"; ""))\"] = \(.value)")' ours
	grep '^{' theirs | jq -r '
		(select(.event == "task-clock") | "cpu_seconds = \(."counter-value") / 1e3",
			"seconds = cpu_seconds / \(."metric-value")"),
		(select(.event // "" | test("^(cpu_core/)?instructions")) | "instructions = \(."counter-value")"),
		(select(."metric-unit") | "perf[\"\(."metric-unit" | sub(".*  "; ""))\"] = \"\(."metric-value")\"")'
}

# expect_agreement PERF_OPTION...: on the metrics in the file `lines`, within 2%.
expect_agreement() {
	need jq
	metrics=$(grep -o '{[a-z0-9_]*}' lines | tr -d '{}' | sort -u | paste -sd,)
	succeeds pcount --json -o ours -g "$(cut -d' ' -f1 lines | sort -u | paste -sd,)" work loop 100000000
	succeeds perf stat -j -o theirs --metric-no-group --metric-no-threshold "$@" \
		${metrics:+-M "$metrics"} work loop 100000000
	awk "function compare(name, theirs, differs, off) {
			off = 100 * (ours[name] / theirs - 1)
			if (!(name in ours) || !theirs || (off >= -2 && off <= 2) == differs)
				print name, ours[name], theirs, differs ? \"no longer differ\" : \"differ\"
		}
		BEGIN {
			$(values)
			$(sed -E 's/\{/perf["/g; s/\}/"]/g; s/ +# differs.*/, 1/
				s/^[^ ]+ +([^ ]+) +(.*)/compare("\1", \2)/' lines)
		}" >wrong
	[ ! -s wrong ] || fail "$(cat wrong)"
}

# guest: haswell skylake skylakex icelakex sapphirerapids alderlake meteorlake
# guest: alderlake-n sierraforest zen1 zen2 zen3 zen4 zen5
test_metrics_of_a_command_agree_with_perf() {
	our_lines | grep -Ev '^(MEM|TMA2) ' >lines
	[ "${CORE_PMU##*/}" = cpu ] || set -- --cputype=core
	expect_agreement "$@" -e task-clock,cycles,instructions,branches,branch-misses
}

# guest: haswell broadwellx skylakex icelakex sapphirerapids meteorlake sierraforest zen4 zen5
test_the_second_level_of_top_down_agrees_with_perf() {
	our_lines | grep '^TMA2 ' >lines
	[ "${CORE_PMU##*/}" = cpu ] || set -- --cputype=core
	expect_agreement "$@" -e duration_time,task-clock
}

# guest: zen2 zen4 zen5
test_memory_bandwidth_agrees_with_perf() {
	our_lines | grep ^MEM >lines
	expect_agreement -a -e task-clock
}

# The CPU works for 0.2 s, and is idle for the rest, which the guest's clock may stretch to seconds.
# The machines tell that by ref-cycles, mperf and /proc/stat.
# guest: skylakex zen4 zen3-vm
test_utilisation_and_clock_of_a_whole_cpu() {
	succeeds pcount -a -g SYSTEM -sample 0 work loop 100000000 sleep 200
	busy=$(awk '$1 == "Counted:" { print 0.2 / $(NF - 1) }' err)
	expect_between "$busy" 0 0.5
	expect_near "$(total util)" "$(awk "BEGIN { print 100 * $busy }")" 10
	if [ "$MODEL" = zen3-vm ]; then
		expect_near "$(total avg_clock)" "$(awk "BEGIN { print 1.5 * $busy }")" 10
	else
		expect_near "$(total clock)" 1.5 3
		expect_near "$(total pkg)" 50
	fi
}

run_tests
