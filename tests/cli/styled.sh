#!/bin/sh
# The report that a terminal gets, and phases.
. "$(dirname "$0")/../lib.sh"

test_it_opens_with_the_answer() {
	on_terminal 80 "pcount -e page-faults sh -c 'work pages 5000; exit 3'"
	grep . out | head -n 2 >top
	expect_match '^[0-9.]+ m?s wall time, [0-9.]+ CPUs busy, 2[0-9]\.[0-9] MiB peak memory$' top
	expect_match 'non-zero status 3$' top
	expect_match '^  page-faults +5,[0-9]{3} +[0-9.]+ k/s' out
	expect_no_match 'Options:|Units:|event 0' out
}

test_every_table_fits_the_terminal() {
	for width in 80 160; do
		on_terminal $width "pcount -g OS -Stats 3 --per-thread -r 2 work -t 2 spin 40 pages 3000"
		expect_equal "$(awk -v width=$width 'length > width' out)" ""
		expect_match '^  page-faults / task-clock ' out
	done
}

test_a_wide_table_of_few_rows_turns_on_its_side() {
	metrics=$(seq -f '--metric a_rather_long_name_%g=page-faults' 12 | tr '\n' ' ')
	on_terminal 80 "pcount $metrics --per-thread work pages 1000"
	expect_equal "$(sed -n '/^per thread/,/^$/p' out | awk 'NR > 2 && NF { print $1 }' | sed -n '1p; 13p' | xargs)" \
		'a_rather_long_name_1 page-faults'
}

test_long_headings_take_two_lines() {
	need_kernel_counting
	on_terminal 80 "pcount -e task-clock,context-switches,cpu-migrations,page-faults --per-thread work -t 9 pages 10"
	expect_match '^ +CPUs_ +task- +context- +cpu- +page-$' out
	expect_match '^  thread +name +utilised +clock +switches +migrations +faults$' out
}

test_each_of_several_comparisons_has_a_table() {
	on_terminal 160 "pcount -e page-faults -r 3 --name a --name b --name c --vs 'work pages 2000' --vs 'work pages 3000' work pages 1000"
	expect_equal "$(awk '/^[bc]:$/ { printf "%s ", $1 } /^  page-faults .*higher/ { printf "%.1s ", $3 }' out)" 'b: 2 c: 3 '
}

test_many_events_are_sorted_and_their_zeros_folded() {
	events=$(seq -f 'software/config=9,name=nothing%g/' 40 | tr '\n' ,)
	on_terminal 80 "pcount -e ${events}page-faults,task-clock work pages 100"
	expect_equal "$(sed -n '/^  Event/,/^$/p' out | awk 'NR > 1 { print $1 }' | xargs)" \
		'task-clock page-faults'
	expect_match '^  40 more events stayed at 0' out
}

test_one_line_says_that_there_is_no_pmu() {
	need_no_pmu
	for events in '' '-e cycles,cache-misses,page-faults'; do
		on_terminal 160 "pcount $events true"
		expect_equal "$(grep -c 'PMU\|not-supported' out)" 1
	done
}

test_a_comparison_keeps_the_statuses_and_a_fix_stays_on_one_line() {
	need_paranoid 2
	unprivileged true pcount
	on_terminal 80 'as-nobody bin/pcount -e page-faults -r 2 --vs true true'
	expect_match '^  page-faults .* user-only$' out
	expect_match ' sudo sysctl kernel.perf_event_paranoid=1$' out
}

test_a_sleep_is_a_phase_of_its_own() {
	need_perf
	succeeds pcount -e task-clock --json -o run.json work spin 200 sleep 400 spin 200
	succeeds pcount --from run.json -Stats 3
	expect_between "$(sed -n '/^phases:/,/^$/p' err | awk 'NR > 2 && NF && $4 < 5e7 { print $3 - $2 }')" \
		0.3 0.6
}

run_tests
