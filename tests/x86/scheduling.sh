#!/bin/sh
# More events than counters, under each driver's constraints.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"
. "$TOP/tests/regions.sh"

ROUNDS=30000000
WORK=6.06e7 # the instructions of such a loop, with the program's start
WATCHDOG=/proc/sys/kernel/nmi_watchdog

# Skylake has 4 general counters. The watchdog holds the fixed one for cycles.
# guest: skylake skylake,linux=6.1
test_what_fits_is_exact_and_what_does_not_is_estimated() {
	succeeds pcount -e "$(raw_events 4),instructions,ref-cycles" work loop $ROUNDS
	expect_raw_counts 4 exact $WORK
	succeeds pcount -e "$(raw_events 8),page-faults" work loop $ROUNDS
	expect_raw_counts 8 estimated $WORK 2
	expect_between "$(field r101 5 | tr -d %)" 40 60
	expect_equal "$(status_of page-faults)" exact
}

test_the_watchdog_splits_a_group_that_would_open_and_never_run() {
	succeeds pcount -e "$(raw_events 4),cycles" work loop $ROUNDS
	expect_raw_counts 4 estimated $WORK 2
	expect_count cycles estimated "1.5 * $WORK" 2
	set_for_test $WATCHDOG 0
	succeeds pcount -e "$(raw_events 4),cycles" work loop $ROUNDS
	expect_raw_counts 4 exact $WORK
}

test_a_pinned_event_leaves_the_others_a_counter_less() {
	succeeds pcount -e "$(raw_events 4),r105:D" work loop $ROUNDS
	expect_count r105:D exact "$WORK * $(raw_rate r105)"
	expect_raw_counts 4 estimated $WORK 2
}

test_the_cycles_column_never_turns_exact_counts_into_estimates() {
	succeeds pcount -Stats 1 -e "$(raw_events 4)" work loop $ROUNDS
	expect_raw_counts 4 exact $WORK
	expect_match 'intervals +msr/tsc/ '
	succeeds pcount -Stats 1 -e "$(raw_events 3)" work loop $ROUNDS
	expect_match 'intervals +cycles '
}

test_a_metric_keeps_its_operands_in_one_group() {
	succeeds pcount -e "$(raw_events 6)" --metric m=r101/r106 work loop $ROUNDS
	expect_near "$(total m)" "$(raw_rate r101) / ($(raw_rate r106))"
	expect_equal "$(field r101 5)" "$(field r106 5)"
	expect_equal "$(status_of r101)" estimated
}

test_what_cannot_be_had_is_refused_before_the_command_starts() {
	refused 'more counters at once' pcount -e "{$(raw_events 5)}" touch ran
	refused 'add --exact' pcount --strict -e "$(raw_events 5)" touch ran
	[ ! -e ran ]
}

test_exact_makes_a_run_for_each_set() {
	succeeds pcount --exact -e "$(raw_events 9),page-faults" sh -c 'echo run'
	expect_equal "$(wc -l <out) $(status_of r109) $(status_of page-faults)" '3 exact exact'
}

test_regions_on_shared_counters_are_estimates() {
	succeeds pcount -m -e "$(raw_events 8)" marked loop long 30000000
	for event in r101 r108; do
		expect_near "$(cell long $event | sed -n 's/~$//p')" "6e7 * $(raw_rate $event)" 2
	done
}

# Both events may use only the third counter.
# guest: haswell
test_events_that_need_the_same_counter_take_turns() {
	succeeds pcount -e r148,r8a3,instructions work loop $ROUNDS
	expect_count r148 estimated "17 / 4096 * $WORK" 2
	expect_count r8a3 estimated "22 / 4096 * $WORK" 2
}

# guest: sapphirerapids icelakex,linux=6.1
test_slots_leads_top_down_events_in_any_order() {
	succeeds pcount -e cycles,topdown-be-bound,r101,topdown-retiring,slots work loop $ROUNDS
	expect_count topdown-retiring exact "$(total slots) * 102 / 255"
	expect_count topdown-be-bound exact "$(total slots) * 76 / 255"
	expect_count cycles exact "1.5 * $WORK"
}

# The threads take turns on one CPU, and so on one slots counter.
# guest: sapphirerapids

test_a_terminal_keeps_names_apart_and_statuses_on_their_rows() {
	unprivileged true pcount work
	on_terminal 80 'as-nobody bin/pcount -g FLOPS_DP,CACHE,TMA2 bin/work loop 30000000'
	expect_match '^  fp_a.*256b_packed_double +[0-9,]+ +estimated [0-9.]+% \+-[0-9.]+% user-only$' out
	expect_equal "$(awk 'length > 80 && !/^note|sudo/' out)" ''
}
test_a_new_thread_does_not_get_the_slots_of_another() {
	for _ in $(seq 15); do
		succeeds pcount --per-thread -e instructions:u,topdown-retiring:u work -t 3 loop 3000000
		expect_count topdown-retiring:u exact "3.6 * $(total instructions:u)"
	done
}

# AMD has 6 counters, of which the watchdog holds one. Event 3 takes two.
# guest: zen5 zen3,linux=6.1
test_amd_flop_events_take_two_counters() {
	succeeds pcount -e r103,r203,instructions work loop $ROUNDS
	expect_count r103 exact "$WORK * $(raw_rate r103)"
	succeeds pcount -e r103,r203,instructions,cycles work loop $ROUNDS
	expect_count r103 estimated "$WORK * $(raw_rate r103)" 2
	expect_count cycles estimated "1.5 * $WORK" 2
	set_for_test $WATCHDOG 0
	succeeds pcount -e r103,r203,instructions,cycles work loop $ROUNDS
	expect_count r103 exact "$WORK * $(raw_rate r103)"
}

# guest: skylake
test_zero_on_a_working_pmu_is_zero() {
	succeeds pcount -e r101,instructions -D 2s --for 1s work sleep 5000
	expect_equal "$(total r101) $(status_of r101) $(status_of instructions)" '0 exact exact'
}

# guest: lunarlake zen1
test_a_model_without_a_table_counts_raw_and_sysfs_events() {
	pmu=${CORE_PMU##*/}
	succeeds pcount -e "r101,$pmu/event=2,umask=1/,$pmu/instructions/" work loop $ROUNDS
	expect_raw_counts 1 exact $WORK
	expect_count "$pmu/event=2,umask=1/" exact "$WORK * $(raw_rate r102)"
	expect_count "$pmu/instructions/" exact $WORK
}

# guest: zen3-dead
test_a_pmu_that_counts_nothing_leaves_the_software_events() {
	succeeds pcount -e cycles,branch-misses,page-faults work pages 1000
	expect_equal "$(total branch-misses) $(status_of branch-misses)" '- not-supported'
	expect_count page-faults exact 1050 5
}

run_tests
