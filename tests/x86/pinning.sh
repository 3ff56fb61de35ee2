#!/bin/sh
# Which counters -C opens, on a machine with more CPUs than the list.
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

run_tests
