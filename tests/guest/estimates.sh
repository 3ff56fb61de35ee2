#!/bin/sh
# Error bounds under the kernel's multiplexing, and comparisons of exact instruction counts.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/estimates.sh"

test_a_steady_workload_has_a_tight_bound_that_covers() {
	shared_instructions 3 work loop 100000000 >out
	read -r covered bound <out
	expect_between "$covered" 2 3
	expect_between "$bound" 0 0.1 # the benchmark holds the median of 100 runs to 5%
}

test_two_phases_are_covered() {
	shared_instructions 3 work loop 40000000 pages 8000 >out
	read -r covered _ <out
	expect_between "$covered" 2 3
}

test_short_processes_are_covered() {
	for rounds in 500000 2500000; do
		script="for i in \$(seq 60); do work loop $rounds; done"
		shared_instructions 1 sh -c "$script" >out
		read -r covered _ <out
		expect_equal "$covered" 1
	done
	succeeds pcount -e "$EIGHT" sh -c "$script"
	expect_match '^note: .*short threads and processes.*-rotate'
}

test_exact_gives_the_true_counts() {
	succeeds pcount --exact -e "$EIGHT" work loop 1000000
	truth=$(exact_count r8:u work loop 1000000)
	for event in r08:u r8:u; do
		expect_between "$(total $event)" $((truth - 100)) $((truth + 100))
		expect_equal "$(status_of $event)" exact
	done
}

test_three_percent_more_instructions_are_caught() {
	run pcount -e instructions --fail-if 'instructions > +2%' --vs 'work loop 10300000' \
		work loop 10000000
	expect_status 1
	expect_match '^  instructions: .* higher'
}

run_tests
