#!/bin/sh
# guest: PMU_GUEST_CPUS=2
. "$(dirname "$0")/../lib.sh"

CPU1=/sys/devices/system/cpu/cpu1/online

test_a_cpu_that_goes_offline_makes_the_count_incomplete() {
	succeeds pcount -a --per-cpu -e cpu-clock,cycles sh -c "sleep .1; echo 0 >$CPU1; sleep .1; echo 1 >$CPU1; sleep .1"
	expect_equal "$(status_of cpu-clock)" incomplete
	expect_match '^note: CPU 1 went offline'
}

test_a_wrapped_command_loses_nothing_to_it() {
	succeeds pcount --per-cpu -e page-faults sh -c "taskset 2 work pages 2000; echo 0 >$CPU1; work pages 1000; echo 1 >$CPU1"
	expect_between "$(total page-faults)" 3000 3500
}

test_a_cpu_that_comes_online_makes_the_count_incomplete() {
	for mode in -a --per-cpu; do
		echo 0 >$CPU1
		succeeds pcount $mode -e page-faults sh -c "echo 1 >$CPU1; taskset 2 work pages 2000"
		expect_equal "$(status_of page-faults)" incomplete
	done
}

run_tests
