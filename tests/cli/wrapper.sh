#!/bin/sh
# shellcheck disable=SC2016,SC2086 # scripts for inner shells, and options that are split
# The command cannot tell that it is wrapped, and its ending is pcount's.
# With INSTRUMENT set, as by instrument.sh, the commands run under --instrument.
. "$(dirname "$0")/../lib.sh"

export PCOUNT="pcount${INSTRUMENT:+ --instrument}"
WHOLE=exact
[ -z "${INSTRUMENT:-}" ] || WHOLE=with-translator
need_plain_runs() { [ -z "${INSTRUMENT:-}" ] || skip "is not for --instrument"; }

expect_report() { expect_match 'resource usage[:,]' "${1:-err}"; }

# same_wrapped COMMAND...: prints the same with pcount as without, under $launcher.
same_wrapped() {
	${launcher-} "$@" >bare
	for mode in '' '-r 1'; do
		${launcher-} $PCOUNT $mode -o report "$@" >wrapped
		cmp bare wrapped || fail "$(diff bare wrapped)"
	done
}

test_the_exit_status_is_the_commands() {
	for mode in '' '-I 10' -m '-r 2' '-x,'; do
		run $PCOUNT $mode sh -c 'exit 43'
		expect_status 43
		run launch status 0 $PCOUNT $mode sh -c 'kill -SEGV $$'
		expect_equal "$(cat out)" 'signal 11'
	done
}

test_commands_that_cannot_start_leave_the_report_file_alone() {
	echo old >report
	run $PCOUNT -o report no-such-command
	expect_status 127
	expect_match 'no-such-command: command not found'
	touch plain
	run $PCOUNT -I 1 -o report ./plain
	expect_status 126
	expect_equal "$(cat report)" old
}

test_bad_input_is_refused_before_the_command_starts() {
	echo old >report
	refused 'did you mean cycles' $PCOUNT -o report -e cylces touch ran
	refused 'unknown option --stirct; did you mean --strict' $PCOUNT -o report --stirct touch ran
	refused 'did you mean -Stats' $PCOUNT -o report -stats 2 touch ran
	refused '--per is ambiguous' $PCOUNT -o report --per touch ran
	refused '-sample: 10001 is not between 0 and 10000' $PCOUNT -o report -sample 10001 touch ran
	refused '--for: .* not a time' $PCOUNT -o report --for 5 touch ran
	refused 'no/such' $PCOUNT -o no/such/report touch ran
	refused '-e takes EVENTS' $PCOUNT -o report -e
	refused 'nothing to count' $PCOUNT -o report
	expect_equal "$(cat report)" old
	[ ! -e ran ]
}

test_one_dash_words_are_rabbits_or_clusters() {
	succeeds $PCOUNT -sample=7 true
	expect_match '^Sampling: rate = 7 '
	succeeds $PCOUNT -group 0 -Stats 1 -sample 50 -output raw -io report true
	expect_match 'rate = 50 per second' report
	[ -s raw/intervals.csv ]
	refused '-p cannot be used with -a' pcount -ap 12
}

test_arguments_pass_through() {
	same_wrapped printf '[%s]' '' 'a b' --help -Stats '*' --
	succeeds $PCOUNT -o -Stats -- echo -Stats
	expect_report ./-Stats
}

test_the_environment_descriptors_and_limits_are_untouched() {
	same_wrapped sh -c 'env | grep -v "^_=" | sort'
	same_wrapped ls /proc/self/fd 7</dev/null
	# shellcheck disable=SC3045 # every Linux sh has it
	ulimit -Sn 64
	same_wrapped cat /proc/self/limits
	same_wrapped grep -E '^(Cpus_allowed|Umask|NSpgid|NSsid)' /proc/self/status
}

test_signal_masks_and_dispositions_are_untouched() {
	for signal in 1 2 13 17; do
		launcher="launch ignore $signal"
		same_wrapped grep -E '^Sig(Blk|Ign)' /proc/self/status
	done
	run launch ignore 17 $PCOUNT sh -c 'exit 3'
	expect_status 3
}

test_closed_streams_stay_closed() {
	$PCOUNT -o report sh -c 'for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 1; done; exit 0' <&- >&- 2>&-
	expect_report report
	status=0
	$PCOUNT true 2>&- || status=$?
	expect_status 125
}

test_signals_to_pcount_alone_are_passed_on() {
	# HUP, ABRT, BUS, PIPE, TERM, XCPU, XFSZ, PWR and two real-time signals
	for signal in 1 6 7 13 15 24 25 30 35 64; do
		run launch status 0 $PCOUNT sh -c "kill -$signal \$PPID; exec sleep 30"
		expect_equal "$(cat out)" "signal $signal"
		expect_report
	done
	run $PCOUNT sh -c 'trap "exit 7" USR1; kill -USR1 $PPID; while :; do sleep 0.01; done'
	expect_status 7
}

test_ctrl_c_reaches_the_command_once() {
	run launch terminal 3 $PCOUNT count-interrupts
	expect_match '^interrupts: 1$' out
	expect_report out
	run launch terminal 3 $PCOUNT sh -c 'echo ready; exec sleep 30'
	expect_match '^signal 2$' out
	expect_report out
}

test_a_signal_at_any_moment_leaves_nothing_running() {
	for pause in 0 1 30 100 200 300 500 800 1200 2000 3000 5000; do
		$PCOUNT sh -c 'echo $$ >pid; exec sleep 30' 2>err &
		i=0
		while [ $((i += 1)) -lt $pause ]; do :; done
		kill $!
		status=0
		wait $! || status=$?
		expect_status 143
		[ ! -s pid ] || ! kill -0 "$(cat pid)" 2>/dev/null || fail "the command still runs"
		[ ! -s pid ] || expect_report
		rm -f pid
	done
}

test_a_signal_ends_a_watch_with_its_report() {
	need_plain_runs
	need_perf
	sleep 30 &
	target=$!
	trap 'kill $target' EXIT
	$PCOUNT -p $target -I 10 -o report &
	wait_for test -s report
	kill -XCPU $!
	wait $!
	expect_match 'performance counters' report
}

test_a_quick_command_returns_at_once() {
	for _ in $(seq 200); do
		$PCOUNT -I 1h -x, true 2>err
	done
}

test_a_daemon_does_not_hold_pcount_up() {
	need setsid
	succeeds $PCOUNT sh -c 'setsid sleep 1000 >/dev/null 2>&1 & echo $! >pid'
	kill "$(cat pid)"
	expect_match '^note: .*background'
	succeeds $PCOUNT sh -c 'true & wait'
	expect_no_match 'background'
	succeeds $PCOUNT -r 2 true
	expect_no_match 'background'
}

test_thousands_of_threads_and_forks() {
	need_perf
	succeeds $PCOUNT -e page-faults work -t 2000 pages 10 sleep 200
	expect_between "$(total page-faults)" 20000 "$((${INSTRUMENT:+20000} + 30000))"
	expect_equal "$(status_of page-faults)" $WHOLE
	succeeds $PCOUNT -e task-clock work -c 2 forks 5000
	expect_equal "$(status_of task-clock)" $WHOLE
}

test_it_works_with_no_sys_or_proc() {
	need_root
	need_perf
	need_plain_build
	unshare -m true || skip "needs mount namespaces"
	succeeds unshare -m sh -c 'mount -t tmpfs none /sys && mount -t tmpfs none /proc &&
		exec $PCOUNT -Stats 2 -e cycles,page-faults work pages 1000'
	expect_between "$(total page-faults)" 1000 "$((${INSTRUMENT:+800} + 1200))"
}

run_tests
