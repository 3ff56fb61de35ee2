#!/bin/sh
# guest: PMU_GUEST_SHIFT=1
# With two cycles to an instruction, swapped counters show.
. "$(dirname "$0")/../lib.sh"

test_ipc_is_a_half() {
	succeeds pcount -Stats 1 -e cycles,instructions work loop 10000000
	expect_between "$(total IPC)" 0.499 0.501
	expect_match 'Events per cycle +1\.0+ +0\.(500|499)'
}

run_tests
