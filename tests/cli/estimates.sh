#!/bin/sh
# Error bounds under -rotate. These few runs catch a bound that is far off; the benchmark
# "estimates" measures the rate.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/estimates.sh"

# shellcheck disable=SC2046 # the steps are plain words
test_bounds_cover_a_steady_and_a_two_phase_workload() {
	need_kernel_counting
	for spin_ms in 0 60; do
		rotated_faults 7 $(steps 30 pages 1000) spin $spin_ms >out
		read -r covered _ <out
		expect_between "$covered" 3 7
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
