#!/bin/sh
# Counting a part: the CPUs of -C on a larger machine, and the times of --control.
. "$(dirname "$0")/../lib.sh"

LOOP='work loop 1000000'
E=instructions:u

# guest: icelakex,smp=6

# shellcheck disable=SC2086
test_a_list_is_counted_on_its_own_cpus() {
	# Tasks that run side by side count each other's instructions here, but not their faults.
	succeeds pcount -C 1,2 -e $E,page-faults work -t 2 -c 2 loop 1000000 pages 1000
	expect_between "$(total $E)" 8e6 2e7
	expect_between "$(total page-faults)" 4000 4300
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

# guest: icelakex,smp=6 alderlake,smp=6,linux=6.1

# Before Linux 6.2 an exit stops a task's hardware events before its clock group. The guest's CPUs
# take turns of up to 4 ms on one clock, and a turn can fall in between. pcount allows for a 16th of
# the run, so the runs below last at least 100 ms.
LONG='loop 50000000'

# columns EVENT: its thousands on each CPU.
columns() { awk -v name="$1:" '$1 == name { for (i = 2; i <= NF - 4; i++) print int($i / 1000) }' err | xargs; }

test_with_a_long_list_each_thread_has_the_counters_of_its_cpu() {
	for options in '' '-D 1' "-e $(seq -s, -f 'r%.0f' 101 111)"; do
		# shellcheck disable=SC2086
		succeeds pcount -C 0-5 -e page-faults,$E $options work -t 8 sleep 200 pages 1000
		expect_equal "$(status_of page-faults) $(columns page-faults)" 'exact 1 2 2 1 1 1'
	done
	# shellcheck disable=SC2086
	succeeds pcount -C 0-5 -e $E work threads 200 $LONG
	expect_equal "$(status_of $E)" exact
	expect_between "$(total $E)" 1e8 1.05e8
}

# wait4 also has the faults of the exec itself.
expect_faults_of_wait4() {
	waited=$(awk '/page reclaims/ { print $5 + $6 }' err)
	expect_equal "$(status_of page-faults)" exact
	expect_between "$(total page-faults)" $((waited * 99 / 100 - 20)) "$waited"
}

test_with_a_long_list_children_and_later_programs_are_counted_too() {
	for steps in "$LONG threads 2 forks 100" "$LONG threads 2 exec 3000" \
		"$LONG threads 2 forks 1 park 50 pages 3000" '-t 30 forks 2 pages 100'; do
		# shellcheck disable=SC2086
		succeeds pcount -C 0-5 -e page-faults,$E work $steps
		expect_faults_of_wait4
		expect_equal "$(status_of $E)" exact
	done
	succeeds sh -c 'ulimit -n 200 && exec pcount -C 0-5 -e page-faults work -t 150 pages 10 sleep 50'
	expect_faults_of_wait4
}

test_with_a_long_list_a_thread_that_moves_is_counted_or_marked() {
	succeeds pcount -C 0-5 -e page-faults where stray
	expect_equal "$(status_of page-faults)" exact
	succeeds pcount -C 0-5 -e page-faults work -t 1 cpu 4 pages 1000
	expect_equal "$(status_of page-faults)" incomplete
	expect_match '^note: threads ran for .* ms on other CPUs'
}

test_with_a_long_list_a_task_that_ptrace_misses_is_marked() {
	succeeds pcount -C 0-5 -e page-faults work threads 1 untraced 20
	expect_equal "$(status_of page-faults)" incomplete
	expect_match '^note: the counters of single threads missed .* ms'
}

# Only inherited counters follow a thread to another CPU.
test_with_a_long_list_a_thread_that_openmp_may_displace_keeps_all_counters() {
	succeeds pcount -C 0-5 -e page-faults env LD_PRELOAD=libgomp.so.1 work -t 1 cpu 4 pages 1000
	expect_faults_of_wait4
}

# guest: icelakex,smp=6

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
