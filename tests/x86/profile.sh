#!/bin/sh
# --profile on hardware events. In the model, `first` has 5 of every 7 instructions here.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/profiles.sh"

LOOPS='phases loops 50000000 20000000'

# guest: alderlake zen3,linux=6.1
# shellcheck disable=SC2086
test_ipc_by_function_is_the_modelled_one() {
	succeeds taskset -c 0 pcount --profile -F 3000 -e cycles,instructions,branches $LOOPS
	expect_between "$(of first IPC)" 0.65 0.685
	expect_between "$(of second IPC)" 0.64 0.695
	expect_share first instructions 68 73
	expect_share first branches 65 76
	expect_whole_time instructions
}

# An efficiency core takes 2 cycles for each instruction.
# guest: alderlake
# shellcheck disable=SC2086
test_both_types_of_core_are_sampled() {
	succeeds pcount --profile -F 3000 -e cycles,instructions sh -c \
		'taskset -c 0 phases loops 25000000 0; taskset -c 1 phases loops 0 25000000'
	expect_between "$(of first IPC)" 0.64 0.695
	expect_between "$(of second IPC)" 0.48 0.52
}

# guest: alderlake
# shellcheck disable=SC2086
test_multiplexed_events_are_scaled_and_top_down_is_left_out() {
	succeeds taskset -c 0 pcount --profile -dd $LOOPS
	expect_equal "$(status_of dTLB-loads)" estimated
	expect_share first dTLB-loads 58 82
	expect_share first instructions 60 80
	succeeds taskset -c 0 pcount --profile -g TMA phases loops 5000000 0
	expect_match 'topdown-retiring.*cannot be sampled'
	expect_equal "$(status_of cpu_core/topdown-retiring/)" exact
	expect_match '^functions, by task-clock'
	expect_between "$(of first share)" 60 100
}

# guest: alderlake
test_a_low_limit_on_the_rate_leaves_the_totals_exact() {
	limit=/proc/sys/kernel/perf_event_max_sample_rate
	before=$(cat $limit)
	echo 1000 >$limit
	run taskset -c 0 pcount --profile -F 10000 -e cycles,instructions phases loops 25000000 0
	echo "$before" >$limit
	expect_match 'takes only 333 samples a second'
	expect_equal "$(status_of cycles)" exact
	expect_between "$(of first share)" 85 100
}

run_tests
