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
	expect_no_match 'instructions.*estimated|[0-9]~$'
}

# The scheduler's part in a stop varies a little, and timer ticks count, so take the least call.
# The scheduler of Linux 6.12 varies by a fifth of a stop's 6,000 instructions.
test_the_kernels_part_of_a_stop_is_taken_off() {
	linux_is_at_least 6.12 && margin=2000 || margin=500
	for threads in 0 2; do
		succeeds pcount -Stats 1 -e instructions --function rounds calls -t $threads rounds 20
		expect_between "$(awk '$1 == "rounds" && $2 == "instructions" { print $4 }' err)" \
			$((200000 - margin)) $((200000 + margin))
	done
}

run_tests
# The tests on software events hold here too, where the breakpoints are another processor's.
sh "$TOP/tests/cli/function.sh"
