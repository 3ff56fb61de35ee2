#!/bin/sh
# Regions and direct counters on a PMU whose instruction counts are exact.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

EIGHT=r8:u,r08:u,r008:u,r0008:u,r00008:u,r000008:u,r0000008:u,instructions:u

# by_both_paths COMMAND...: reading by system call, and then from user space.
by_both_paths() {
	for access in 0 1; do
		echo $access >/proc/sys/kernel/perf_user_access
		"$@"
	done
}

expect_near() { expect_between "$1" $(($2 - 20)) $(($2 + 20)); }

known_loops() {
	succeeds pcount -m -e cycles:u,instructions:u marked empty nothing loop short 50 loop long 20000000
	expect_near "$(cell nothing instructions:u)" 0
	expect_near "$(cell short instructions:u)" 100
	expect_near "$(cell long instructions:u)" 40000000
	expect_match 'taken off each call: .*[0-9]+ instructions:u'
}
test_a_loop_of_2n_instructions() { by_both_paths known_loops; }

# A tick of the timer would rightly add its own instructions, so each call begins just after one.
in_the_kernel_too() {
	succeeds pcount -m -sample 0 -e instructions marked repeat 5 [ tick loop short 500 ]
	expect_between "$(cell short instructions)" 4950 5100
}
test_the_kernels_part_of_a_read_is_taken_off() { by_both_paths in_the_kernel_too; }

nested() {
	succeeds pcount -m -e instructions:u marked nest 1000
	# The loop around the inner markers takes a few instructions a round.
	expect_between "$(cell outer instructions:u)" 0 6000
	expect_between "$(cell inner instructions:u)" 0 3000
}
test_inner_markers_are_taken_off_the_outer_region() { by_both_paths nested; }

test_user_space_reads_make_no_system_call() {
	echo 1 >/proc/sys/kernel/perf_user_access
	succeeds pcount -e syscalls:sys_enter_read env PCOUNT_EVENTS=cycles,instructions \
		PCOUNT_OUTPUT=report marked nest 5000
	expect_equal "$(cell inner calls report)" 5000
	expect_between "$(total syscalls:sys_enter_read)" 0 500
}

test_an_ordinary_user_with_threads_and_a_fork() {
	echo 1 >/proc/sys/kernel/perf_user_access
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	succeeds unprivileged pcount -m -e instructions marked loop r 1000 threads 3 [ loop r 3000000 ] \
		child [ loop r 1000 ]
	expect_near "$(cell r instructions)" 18004000
}

test_with_no_leave_to_count_there_are_calls_and_times() {
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	succeeds unprivileged pcount -m marked begin r sleep 10 end r
	expect_between "$(cell r time_s)" 0.01 1
	expect_match 'paranoid is 3'
}

wall_time() {
	succeeds pcount -m -e instructions marked begin r sleep 200 end r
	expect_between "$(cell r time_s)" 0.2 0.21
}
test_time_is_wall_time() { by_both_paths wall_time; }

test_the_whole_run_does_not_compete_for_counters() {
	succeeds pcount -m -e r8:u,r08:u,r008:u,instructions:u marked loop r 20000000
	expect_near "$(cell r instructions:u)" 40000000
	expect_match 'not for the whole run'
}

shared_counters() {
	succeeds pcount -m -e $EIGHT marked loop long 100000000 repeat 20000 [ loop short 1000 ]
	for event in r8:u instructions:u; do
		expect_between "$(cell long $event | sed -n 's/~$//p')" 198000000 202000000
		expect_between "$(cell short $event | sed -n 's/~$//p')" 39600000 40600000
	done
}
test_shared_counters_give_estimates() { by_both_paths shared_counters; }

direct_loop() {
	succeeds direct instructions:u start loop 1000 reset loop 1000 read reset loop 1001000 read
	expect_near $(($(sed -n '2s/exact //p' out) - $(sed -n '1s/exact //p' out))) 2000030
	succeeds direct $EIGHT start loop 100000000 read counts
	expect_match '^61 .* is estimated'
	expect_match '^instructions:u (19[89]|20[01])[0-9]{6} estimated 0\.[0-9]+ 1$' out
	succeeds direct $EIGHT start reset loop 10 counts
	expect_match ' 0 not-counted' out
}
test_direct_counts_come_with_their_status() { by_both_paths direct_loop; }

papi_loops() {
	succeeds papi-style 1000000
	expect_equal "$(field counters 2 out)" 6
	expect_between "$(field read 2 out)" 2000000 2002000
	expect_between "$(field summed 2 out)" 4000000 4002000
	expect_between "$(field last 2 out)" 6000000 6002000
}
test_papi_calls() { by_both_paths papi_loops; }

papi_sets() {
	succeeds papi-sets instructions
	succeeds env PAPI_EVENTS=PAPI_TOT_INS papi-sets loops
	expect_between "$(cell r:read_1 PAPI_TOT_INS)" 2000 2200
	expect_between "$(cell r PAPI_TOT_INS)" 4000 4300
	expect_between "$(cell r time_s)" 0.0000035 0.0000050
}
test_papi_event_sets_and_rates() { by_both_paths papi_sets; }

run_tests
