#!/bin/sh
# Error bounds under the kernel's multiplexing, and comparisons of exact instruction counts.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/estimates.sh"

test_a_steady_workload_has_a_tight_bound_that_covers() {
	shared_instructions 5 loop 100000000 >out
	read -r covered bound <out
	expect_between "$covered" 4 5
	expect_between "$bound" 0 0.05
}

test_two_phases_are_covered() {
	shared_instructions 5 loop 40000000 pages 8000 >out
	read -r covered _ <out
	expect_between "$covered" 4 5
}

test_three_percent_more_instructions_are_caught() {
	run pcount -e instructions --fail-if 'instructions > +2%' --vs 'work loop 10300000' \
		work loop 10000000
	expect_status 1
	expect_match '^  instructions .* higher'
}

run_tests
