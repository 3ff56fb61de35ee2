#!/bin/sh
# A task that moves between types of core. CPU 0 is a performance core, with 1.5 cycles to an
# instruction, and CPU 1 an efficiency core, with 2.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"
. "$TOP/tests/regions.sh"

# 60 M instructions on the one, and 20 M on the other.
MOVES='loop 20000000 cpu 1 loop 10000000 cpu 0 loop 10000000'
ON_P=6.06e7 ON_E=2e7
ALL="($ON_P + $ON_E)" CYCLES="(1.5 * $ON_P + 2 * $ON_E)"

# count_moves OPTION...
# shellcheck disable=SC2086 # MOVES is several words
count_moves() { succeeds "${as:-env}" pcount "$@" work $MOVES; }

expect_all_work() {
	expect_count instructions exact "$ALL" "${1-}"
	expect_count cycles exact "$CYCLES" "${1-}"
}

# guest: alderlake meteorlake alderlake,linux=6.1
test_core_types_are_added_and_not_scaled() {
	for as in env unprivileged; do
		count_moves -e instructions,cycles,task-clock
		expect_all_work
		expect_count task-clock exact "$ALL"
	done
}

test_work_on_efficiency_cores_only() {
	succeeds taskset -c 1 pcount -e instructions,cycles work loop 40000000
	expect_count instructions exact "$ALL"
	expect_count cycles exact "2 * $ALL"
}

test_one_named_core_type_is_not_scaled_up() {
	count_moves -e cpu_atom/instructions/,cpu_core/cycles/
	expect_count cpu_atom/instructions/ exact $ON_E
	expect_count cpu_core/cycles/ exact "1.5 * $ON_P"
}

test_multiplexing_on_two_core_types_scales_the_sum() {
	count_moves -e "$(raw_events 9)"
	expect_raw_counts 9 estimated "$ALL" 2
}

test_an_event_of_one_core_type_is_scaled_over_its_time_there() {
	count_moves -e "$(raw_events 9 | sed 's|r10.|cpu_core/&/|g'),cpu_atom/r101/"
	expect_count cpu_core/r109/ estimated "$ON_P * $(raw_rate r109)" 2
	expect_count cpu_atom/r101/ exact "$ON_E * $(raw_rate r101)"
}

test_rows_of_cpus_on_two_core_types_add_up() {
	count_moves --per-cpu -e instructions,cycles
	expect_all_work
	expect_near "$(total CPU0)" $ON_P
	expect_near "$(total CPU1)" $ON_E
	expect_equal $(($(total CPU0) + $(total CPU1))) "$(total instructions)"
}

# guest: alderlake alderlake,linux=6.1
test_an_event_that_one_core_type_lacks_is_incomplete_only_if_work_ran_there() {
	event=fp_arith_inst_retired.scalar_double rate='52 / 4096'
	count_moves -e $event
	expect_count $event incomplete "$ON_P * $rate"
	expect_match "^note: $event.* core"
	succeeds pcount -e $event work loop 30000000
	expect_count $event exact "$ON_P * $rate"
}

test_an_event_of_a_core_type_that_is_not_watched_says_so() {
	succeeds pcount -c 1 -e cpu_core/r101/ true
	expect_equal "$(status_of cpu_core/r101/)" not-counted
	expect_match '^note: .*type of core'
}

# A CPU that has not yet halted counts the other's instructions too, so there is no upper bound.
test_whole_cpus_of_two_types() {
	count_moves -a --per-cpu -e instructions,cycles
	expect_between "$(total CPU0)" 6e7 1e9
	expect_between "$(total CPU1)" 2e7 1e9
	expect_count instructions exact "$(total CPU0) + $(total CPU1)" 0.001
	expect_count cycles exact "1.5 * $(total CPU0) + 2 * $(total CPU1)"
}

# On an efficiency core the event is an ordinary one, with the code 0xc2.
test_top_down_on_two_core_types() {
	count_moves -e topdown-retiring,topdown-be-bound
	expect_count topdown-retiring exact "$ON_P * 9 * 102 / 255 + $ON_E * 60 / 4096"
}

test_rows_of_core_types() {
	count_moves --per-core-type -e instructions,cycles
	expect_near "$(total performance)" $ON_P
	expect_near "$(total efficiency)" $ON_E
	expect_near "$(field efficiency 3)" "2 * $ON_E"
}

# An efficiency core of Alder Lake has 5 slots in each of its 2 cycles.
test_a_tree_for_each_type_that_did_work() {
	count_moves -g TMA
	expect_near "$(total retiring:cpu_core)" 40
	expect_near "$(total retiring:cpu_atom)" '100 * 60 / 4096 / 10'
	expect_equal "$(grep -c '^Bottleneck' err)" 2
	for options in '-g TMA2' '-g TMA2 -C P' '-g TMA -c 0'; do
		# shellcheck disable=SC2086 # several words
		succeeds on_all_cpus pcount $options taskset -c 0 work loop 20000000
		expect_near "$(total backend_bound:cpu_core)" '100 * 76 / 255'
		expect_match '^Bottleneck: backend_bound:cpu_core'
	done
	expect_no_match '^Top-down:cpu_atom'
}

# The performance core has three events for it, and the efficiency core one.
# guest: meteorlake lunarlake
test_flops_are_complete_on_both_types() {
	count_moves -g FLOPS_DP
	expect_count PAPI_DP_OPS exact "($ON_P * (52 + 2 * 17 + 4 * 43) + $ON_E * 59) / 4096"
}

# guest: alderlake alderlake,linux=6.1
test_threads_are_pinned_to_each_type() {
	succeeds on_all_cpus pcount -C 0,1 -e instructions,cycles work -t 1 loop 10000000
	expect_near "$(field instructions: 3)" 2e7 5
	expect_near "$(field cycles: 2)" "1.5 * $(field instructions: 2)"
	expect_near "$(field cycles: 3)" "2 * $(field instructions: 3)"
}

test_intervals_across_a_move() {
	count_moves -sample 500 -Stats 1 -e instructions,cycles
	expect_all_work 2
	linux_is_at_least 6.12 && inherit=-- || inherit=-i
	count_moves --every 5M:instructions -e instructions,cycles -output raw "$inherit"
	expect_all_work
	expect_near "$(awk -F, 'NR > 1 { sum += $4 } END { printf "%.0f", sum }' raw/intervals.csv)" "$CYCLES"
	expect_between "$(wc -l <raw/intervals.csv)" 16 20
}

test_turns_runs_and_rows_across_a_move() {
	count_moves -sample 500 -rotate 1 -e '{r101,r102},{r103,r104}'
	expect_raw_counts 4 estimated "$ALL" 3
	count_moves --exact -e "$(raw_events 9)"
	expect_raw_counts 9 exact "$ALL"
	count_moves -r 2 --per-thread -e instructions,cycles
	expect_all_work
	expect_near "$(awk '$2 == "work" { print $4 }' err)" "$CYCLES"
}

test_a_function_across_a_move() {
	count_moves --function main -e instructions,cycles
	expect_near "$(cell main instructions)" "$ALL"
	expect_near "$(cell main cycles)" "$CYCLES"
}

# shellcheck disable=SC2086 # MOVES is several words
test_markers_and_direct_calls_across_a_move() {
	for rdpmc in 0 1; do
		set_for_test "$CORE_PMU/rdpmc" $rdpmc
		succeeds pcount -m -e instructions,cycles marked begin both loop p 30000000 cpu 1 \
			loop e 10000000 end both
		expect_near "$(cell p cycles)" 9e7
		expect_near "$(cell e cycles)" 4e7
		expect_near "$(cell both cycles)" 13e7
		expect_near "$(cell both instructions)" 8e7
		succeeds direct instructions,cycles start $MOVES read
		expect_near "$(field exact 2 out)" 8e7
		expect_near "$(field exact 3 out)" 13e7
	done
}

run_tests
