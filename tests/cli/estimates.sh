#!/bin/sh
# Error bounds under -rotate. The benchmark "estimates" measures their rate more closely.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/estimates.sh"

# shellcheck disable=SC2046 # the steps are plain words
test_bounds_cover_a_steady_and_a_two_phase_workload() {
	need_kernel_counting
	for spin_ms in 0 60; do
		rotated_faults 20 $(steps 30 pages 1000) spin $spin_ms >out
		read -r covered bound <out
		expect_between "$covered" 17 20
		expect_between "$bound" 0 0.6
	done
}

test_too_few_samples_give_no_bound_and_say_so() {
	need_perf
	# shellcheck disable=SC2016 # the command expands it
	succeeds pcount -sample 10 -rotate 1 -e '{page-faults},{task-clock}' -output raw \
		sh -c 'until [ "$(wc -l <raw/intervals.csv)" -gt 2 ]; do :; done'
	expect_match '^page-faults .* estimated .*no-bound'
	expect_match '^note: page-faults.*too few samples'
}

run_tests
