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

# Intel's driver expects 40 times as many branches as the model has. Twenty samples would give a
# bound of 45%, and the 900 of this rate give 5%. The shell makes the counters be inherited.
# guest: alderlake
test_a_member_of_a_group_is_sampled_at_the_rate() {
	succeeds taskset -c 0 pcount --profile -F 3000 -e cycles,branches --json -o run.json sh -c "$LOOPS; true"
	expect_between "$(estimate first branches | awk '{ print 100 * $2 / $1 }')" 3 15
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
	with_limit 1000 taskset -c 0 pcount --profile -F 10000 -e cycles,instructions phases loops 25000000 0
	expect_match 'takes only 333 samples a second'
	expect_equal "$(status_of cycles)" exact
	expect_between "$(of first share)" 85 100
}

# with_limit RATE COMMAND...: runs it under that perf_event_max_sample_rate.
with_limit() {
	limit=/proc/sys/kernel/perf_event_max_sample_rate
	before=$(cat $limit)
	echo "$1" >$limit
	shift
	run "$@"
	echo "$before" >$limit
}

# guest: zen3 haswell
test_start_up_does_not_throttle_frequent_events() {
	with_limit 2000 taskset -c 0 pcount --profile -e cycles,instructions,branches phases loops 25000000 0
	expect_equal "$(status_of cycles) $(status_of instructions) $(status_of branches)" 'exact exact exact'
}

test_only_a_throttled_event_is_incomplete() {
	with_limit 5000 taskset -c 0 pcount --profile -e cycles,branches sh -c \
		'echo 500 >/proc/sys/kernel/perf_event_max_sample_rate; phases loops 25000000 0'
	expect_match '^note: cycles.*: the kernel throttled'
	expect_equal "$(status_of cycles) $(status_of branches)" 'incomplete exact'
}

# The counter that gives the total takes no samples here, so it is not throttled.
test_a_throttled_copy_leaves_its_gaps_unsampled() {
	with_limit 30000 taskset -c 0 pcount --profile -F 5000 --per-thread -e cycles sh -c \
		'phases loops 25000000 0; echo 500 >/proc/sys/kernel/perf_event_max_sample_rate; phases loops 0 25000000'
	expect_equal "$(status_of cycles)" exact
	expect_share first cycles 44 54
}

test_a_throttled_clock_leaves_a_gate_on_time_unjudged() {
	with_limit 5000 taskset -c 0 pcount --profile -e task-clock --fail-if 'time_s@first > 1s' sh -c \
		'echo 500 >/proc/sys/kernel/perf_event_max_sample_rate; phases loops 25000000 0'
	expect_match '^gate unjudged: time_s@first.*incomplete'
}

test_a_limit_that_falls_during_the_run_is_reported() {
	with_limit 50000 pcount --profile sh -c 'echo 40000 >/proc/sys/kernel/perf_event_max_sample_rate'
	expect_match 'to 40000 during the run'
	expect_match 'perf_event_max_sample_rate=50000'
}

# At this rate the kernel would adapt the period to less than the counter can count.
# guest: haswell zen3
test_a_rare_event_is_sampled_rightly() {
	succeeds taskset -c 0 pcount --profile -F 10000 -e r013d phases loops 150000000 60000000
	expect_share first r013d 62 78
	expect_share second r013d 22 35
}

# dd hardly leaves the kernel, so the event occurs a few hundred times a second.
# guest: zen3
test_a_very_rare_event_is_sampled() {
	succeeds taskset -c 0 pcount --profile -e r013d:u dd if=/dev/zero of=/dev/null bs=512k count=20000
	expect_between "$(of read share)" 65 100
}

# These kernels send no counts at exit, so the threads are traced.
# guest: zen3,linux=6.1 alderlake
test_each_thread_has_its_counts_and_its_functions() {
	succeeds taskset -c 0 pcount --profile --per-thread -e instructions --json -o run.json phases threads 40
	expect_match '^ *\{"name": "first", "module": "phases", "events"' run.json
	expect_match '^ *\{"name": "second", "module": "phases", "events"' run.json
	expect_no_match '"status": "incomplete"' run.json
}

run_tests
