#!/bin/sh
# Counting a part: the CPUs of -C on a larger machine, and the times of --control.
. "$(dirname "$0")/../lib.sh"

LOOP='work loop 1000000'
E=instructions:u

# guest: icelakex,smp=6

# shellcheck disable=SC2086
test_a_list_is_counted_on_its_own_cpus() {
	succeeds pcount -C 1,2 -e $E work -t 2 -c 2 loop 1000000
	expect_between "$(total $E)" 8e6 1e7
	expect_equal "$(status_of $E) $(field $E: 4)" "exact $(total $E)"
	succeeds pcount -C 3 -e $E $LOOP
	expect_equal "$(status_of $E) $(field $E: 2)" "exact $(total $E)"
}

# shellcheck disable=SC2086
test_work_outside_the_list_is_counted_or_marked() {
	succeeds pcount -C 1,2 -e $E taskset -c 5 $LOOP
	expect_equal "$(status_of $E)" incomplete
	expect_match '^note: the command moved itself off .* was not counted'
	for options in '-C 1' '-C 1,2 --per-cpu'; do
		succeeds pcount $options -e $E taskset -c 5 $LOOP
		expect_between "$(total $E)" 2e6 3e6
		expect_equal "$(status_of $E)" exact
		expect_match "$E: +[0-9]+\\?"
	done
}

# Twelve events do not fit at once, so these are estimates.
test_control_leaves_out_what_runs_while_it_has_the_counters_disabled() {
	mkfifo ctl ack
	exec 3<>ctl 4<>ack
	steps='loop 9000000 switch 1 loop 20000000 switch 0 loop 9000000 switch 1 loop 20000000'
	for events in $E $E,$(seq -s, -f 'r%.0f' 101 111); do
		# shellcheck disable=SC2086
		succeeds pcount -D -1 --control fd:3,4 -e "$events" work $steps
		expect_between "$(total $E)" 7.6e7 8.4e7
	done
	expect_equal "$(status_of $E)" estimated
}

run_tests
