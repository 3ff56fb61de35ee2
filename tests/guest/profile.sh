#!/bin/sh
# --profile on Arm's driver. Only cycles overflow reliably here.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/profiles.sh"

test_cycles_and_stacks_by_function() {
	succeeds pcount --profile -e cycles --folded folded phases loops 50000000 20000000
	expect_between "$(of first share)" 66 75
	expect_between "$(of second share)" 24 32
	expect_equal "$(status_of cycles)" exact
	expect_match '^_start;.*main;first [0-9]+$' folded
}

run_tests
