#!/bin/sh
# --function on arm64, and on a PMU whose instruction counts are exact.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

echo 2 >/proc/sys/kernel/perf_event_paranoid

# rounds() runs a loop of 200,000 instructions.
test_a_function_of_2n_instructions() {
	succeeds unprivileged pcount -e instructions,cycles --function rounds calls rounds
	expect_between "$(cell rounds instructions)" 199980 200020
	succeeds unprivileged pcount -e instructions --function rounds calls -t 2 rounds 5
	expect_between "$(cell rounds instructions)" 1999800 2000200
	expect_no_match estimated
}

run_tests
# The tests on software events hold here too, where the breakpoints are another processor's.
sh "$TOP/tests/cli/function.sh"
