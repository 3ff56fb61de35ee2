#!/bin/sh
# guest: PMU_GUEST_CPUS=2
# Counters on each CPU, on a kernel that keeps separate time for hardware and software events.
. "$(dirname "$0")/../lib.sh"

test_pinned_counts_are_exact() {
	succeeds pcount --strict -C 0 -e cycles true
	succeeds pcount --strict -C 0,1 -e cycles,task-clock work forks 100
	succeeds pcount --strict -C 0 -e cycles sh -c 'yes | head -c 3000000 | cat'
}

test_counters_that_another_user_takes_are_not_exact() {
	six=r8,r08,r008,r0008,r00008,r000008
	succeeds pcount -o other -e $six pcount -C 0,1 -e $six work loop 50000000
	expect_equal "$(status_of r8)" estimated
}

run_tests
