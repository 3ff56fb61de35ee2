#!/bin/sh
# --profile on software events, against functions whose shares are known.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/profiles.sh"

test_each_event_is_booked_where_it_happened() {
	need_perf
	succeeds pcount --profile -e task-clock,page-faults phases alternate 3000
	expect_share compute task-clock 50 100
	expect_equal "$(of compute page-faults)" 0
	expect_share touch task-clock 0 15
	expect_between "$(of touch page-faults)" 4500 6100
	expect_between "$(total page-faults)" 6000 6300
}

test_without_privilege_kernel_time_is_a_row() {
	need_paranoid 2
	succeeds unprivileged pcount --profile -e task-clock dd if=/dev/zero of=/dev/null bs=1M count=4000
	expect_between "$(of '[unsampled]' share)" 70 100
	expect_match 'time in kernel code is in \[unsampled\]'
	succeeds unprivileged pcount --profile -e task-clock -output made phases wait 300
	expect_between "$(of compute share)" 50 100
	expect_between "$(state blocked)" 0.1 20
	expect_between "$(blocked_in clock_nanosleep made/run.json)" 0.05 20
}

test_little_lockable_memory_is_enough() {
	need_paranoid 2
	succeeds unprivileged sh -c 'ulimit -l 0 && exec "$@"' sh pcount --profile -e task-clock phases wait 50
	expect_between "$(of compute share)" 20 100
}

test_the_shares_add_up_to_the_total() {
	need_perf
	succeeds pcount --profile -e task-clock -x, sh -c 'phases loops 30000000 9000000; work forks 50'
	awk -F, '$3 ~ /^task-clock@/ { sum += $1 } $3 == "task-clock" { all = $1 }
		END { print sum / all }' err >ratio
	expect_between "$(cat ratio)" 0.995 1.005
}

test_threads_and_children_are_followed() {
	need_perf
	succeeds pcount --profile -e task-clock phases threads 100
	expect_between "$(of first share)" 30 60
	expect_between "$(of second share)" 30 60
	succeeds pcount --profile -e task-clock -i phases threads 30
	expect_no_match '^  (first|second) '
}

test_wall_time_is_split_into_states() {
	need_kernel_counting
	succeeds pcount --profile -e task-clock phases wait 150
	seconds=$(total task-clock)e-9
	expect_between "$(awk "BEGIN { print $(state running) / $seconds }")" 0.95 1.05
	expect_between "$(in_table 'functions that blocked' clock_nanosleep time_s)" 0.15 20
	# Two threads that share one CPU each wait for about half of the time.
	succeeds taskset -c "$(first_allowed_cpu)" pcount --profile -e task-clock phases threads 100
	expect_between "$(state waiting_for_a_CPU)" 0.1 60
}

test_a_switch_stays_with_a_function_that_is_named_like_its_program() {
	need_kernel_counting
	cp "$(command -v phases)" first
	succeeds taskset -c "$(first_allowed_cpu)" \
		pcount --profile -e task-clock,context-switches ./first threads 50
	expect_between "$(of first context-switches)" 1 10000
}

test_only_the_counted_part_is_sampled() {
	need_perf
	succeeds pcount --profile -e task-clock -D 1h phases loops 30000000 0
	expect_no_match 'functions, by|wall time of'
	succeeds pcount --profile -e task-clock -D 20ms --for 100ms sh -c 'sleep 0.5; phases loops 0 50000000'
	expect_no_match '^  second '
	expect_between "$(state blocked)" 0.05 1
}

test_a_running_process_gets_its_names() {
	need_perf
	phases loops 1000000000000 0 &
	trap 'kill $!' EXIT
	wait_for grep -q libc "/proc/$!/maps"
	wait_for grep -qx phases "/proc/$!/comm"
	succeeds pcount --profile -e task-clock -p $! --for 300ms
	expect_between "$(of first share)" 60 100
	expect_between "$(awk "BEGIN { print $(state running) + $(state waiting_for_a_CPU) }")" 0.2 20
}

test_whole_cpus_get_the_names_of_running_processes() {
	need_cpu_counting
	phases loops 1000000000000 0 &
	trap 'kill $!' EXIT
	wait_for grep -qx phases "/proc/$!/comm"
	succeeds pcount --profile -e task-clock -a --for 300ms -x,
	expect_match ',task-clock@first,'
}

test_a_thread_that_was_already_blocked_has_its_function() {
	need_kernel_counting
	phases wait 1000000 &
	trap 'kill $!' EXIT
	wait_for grep -qx phases "/proc/$!/comm"
	wait_for grep -q '^State:.S' "/proc/$!/status"
	grep -q . "/proc/$!/syscall" || skip "needs leave to trace a process"
	succeeds pcount --profile -e task-clock -p $! --for 20ms
	expect_equal "$(in_table 'functions that blocked' clock_nanosleep share)" 100.0
}

test_stacks_reach_main_or_say_that_they_do_not() {
	need_perf
	succeeds pcount --profile -e task-clock --folded folded phases wait 30
	expect_match '^_start;.*main;(spin_for[^;]*;)?compute [0-9]+$' folded
	succeeds pcount --profile -e task-clock --folded folded phases deep 40
	expect_match '^\[truncated\];descend;descend;.*compute [0-9]+$' folded
	expect_match 'stacks are cut short'
	expect_between "$(awk -v all="$(total task-clock)" '{ sum += $NF } END { print sum / all }' folded)" \
		0.9999 1.0001
}

test_a_saved_run_prints_and_draws_the_same() {
	need_perf
	for runs in '' '-r 2'; do
		rm -rf made
		# shellcheck disable=SC2086
		succeeds pcount --profile $runs -output made --folded folded phases wait 30
		succeeds pcount --from made/run.json -o text --html page --folded again
		cmp made/report.txt text
		cmp made/report.html page
		cmp folded again
		expect_match 'data-title="task-clock"' page
	done
	expect_match '"inclusive"' made/run.json
	succeeds pcount --json -o plain.json true
	refused 'made with --profile' pcount --from plain.json --folded folded
	refused 'needs --profile' pcount --folded folded true
	refused 'needs --profile' pcount -F 99 true
}

# All samples of these runs fit into one ring, so none is lost however busy the machine is.
test_runs_are_averaged_and_ranks_are_added() {
	need_perf
	succeeds pcount --profile -e page-faults -r 3 --folded folded work pages 2000
	expect_between "$(of do_steps page-faults)" 1890 2080
	expect_equal "$(awk '/;do_steps(;[^;]*_\[i\])* / { sum += $NF } END { print sum }' folded)" "$(of do_steps page-faults)"
	for rank in 0 1; do
		succeeds env PMI_RANK=$rank PMI_SIZE=2 pcount --profile -e page-faults \
			--json -o $rank.json work pages 2000
	done
	succeeds pcount --from 0.json 1.json --folded folded
	expect_between "$(of do_steps page-faults)" 3780 4160
	expect_equal "$(of do_steps with_callees)" \
		"$(awk '{ all += $NF } /;do_steps[; ]/ { sum += $NF } END { printf "%.1f", 100 * sum / all }' folded)"
}

test_comparisons_and_gates_judge_functions() {
	need_perf
	profile='pcount --profile -e page-faults -r 3'
	cp "$(command -v work)" rebuilt
	# shellcheck disable=SC2086
	run $profile --json -o vs.json --html made.html --fail-if 'page-faults@do_steps > +20%' \
		--vs './rebuilt pages 2400' work pages 1200
	expect_status 1
	expect_match 'gate failed: page-faults@do_steps'
	succeeds pcount --from vs.json --html page
	expect_match '^  page-faults@do_steps: .* \+([89]|1[012])[0-9]\.[0-9]+% .* higher'
	expect_match 'data-changes="[0-9]+ [0-9.]+ [0-9.]+' page
	cmp made.html page
	# shellcheck disable=SC2086
	succeeds $profile --baseline vs.json --fail-if 'page-faults@do_steps > +50%' \
		--fail-if 'page-faults@do_steps > 2000' ./rebuilt pages 1200
	expect_no_match 'faults@do_steps: .* (higher|lower)'
	# A function that only one side has is compared with 0.
	# shellcheck disable=SC2086
	succeeds $profile --baseline vs.json phases loops 1 1
	expect_match '^  page-faults@do_steps: .* -100\.00% .* lower'
	# shellcheck disable=SC2086
	run $profile --baseline vs.json --fail-if 'page-faults@nothing > +5%' phases loops 1 1
	expect_status 125
}

test_a_metric_needs_enough_samples() {
	need_perf
	succeeds pcount --profile -e task-clock,page-faults --metric 'ms=task-clock/1e6' \
		--metric 'pages=page-faults' phases alternate 2000
	expect_between "$(of compute ms)" 10 10000
	expect_equal "$(of compute pages)" -
	expect_between "$(of touch pages)" 3000 4100
}

run_tests
