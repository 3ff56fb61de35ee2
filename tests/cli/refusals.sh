#!/bin/sh
# Where the kernel says no: each count has its status, and each refusal its cause and fix.
. "$(dirname "$0")/../lib.sh"

test_no_pmu_is_named_and_sudo_is_not() {
	need_no_pmu
	need_kernel_counting
	succeeds pcount -e cycles true
	expect_equal "$(total cycles) $(status_of cycles)" '- not-supported'
	expect_match '^note: cycles: .*no hardware PMU'
	expect_no_match 'sudo'
	expect_between "$(total page-faults)" 10 300
	refused 'cycles is not-supported' pcount --strict -e cycles,page-faults touch ran
	[ ! -e ran ]
}

test_a_seccomp_filter_is_named_and_wait4_stands_in() {
	for error in 1 38; do
		succeeds launch seccomp $error pcount -Stats 2 work -c 2 pages 2000 spin 20
		expect_match '^note: .*seccomp'
		expect_no_match 'paranoid'
		expect_match '^note: .*wait4'
		expect_between "$(total page-faults)" 4000 4400
		expect_between "$(total task-clock)" 4e7 4e9
		expect_equal "$(status_of cpu-migrations)" not-permitted
	done
}

test_wait4_does_not_stand_in_for_a_part_of_the_run() {
	for part in -i '-D 1' '--for 1s'; do
		# shellcheck disable=SC2086
		succeeds launch seccomp 1 pcount $part -e page-faults work sleep 30
		expect_equal "$(status_of page-faults)" not-permitted
	done
}

test_wait4_misses_children_that_still_run() {
	succeeds launch seccomp 1 pcount -e page-faults sh -c 'sleep 1000 & echo $! >pid'
	kill "$(cat pid)"
	expect_equal "$(status_of page-faults)" incomplete
}

test_wait4_has_no_breakdown() {
	for rows in --per-cpu --per-thread; do
		refused 'cannot break the counts down.*seccomp' launch seccomp 1 pcount $rows true
	done
}

test_user_only_counts_do_not_look_whole() {
	need_perf
	need_paranoid 2
	succeeds unprivileged pcount -e cs,migrations,page-faults,faults:k,task-clock \
		sh -c 'sleep .01; sleep .01'
	expect_between "$(total cs)" 2 1000
	expect_equal "$(status_of migrations) $(status_of faults:k)" 'not-permitted not-permitted'
	expect_match '^Options: --user .* --os 1,.,0,.,1'
	expect_match '^note: page-faults: .*user mode only.*perf_event_paranoid=1'
	expect_match '^note: cs: .*wait4'
}

test_strict_takes_user_mode_only_when_asked_for() {
	need_perf
	need_paranoid 2
	refused 'user mode only' unprivileged pcount --strict -e page-faults true
	succeeds unprivileged pcount --strict -e page-faults:u,task-clock true
}

test_an_unreadable_program_is_incomplete() {
	need_perf
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "needs perf access for all users"
	[ "$(cat /proc/sys/fs/suid_dumpable)" != 1 ] || skip "needs fs.suid_dumpable other than 1"
	cp "$BUILD/tests/workloads/work" hidden
	chmod 111 hidden
	for mode in '' -i --per-cpu '--for 1m'; do
		# shellcheck disable=SC2086
		succeeds unprivileged pcount $mode -e page-faults ./hidden pages 8000
		expect_equal "$(status_of page-faults)" incomplete
		expect_match '^note: .* off ./hidden, which is unreadable'
	done
	succeeds unprivileged pcount -e page-faults sh -c './hidden pages 8000; true'
	expect_equal "$(status_of page-faults)" incomplete
	expect_no_match 'setuid|unreadable'
	succeeds unprivileged pcount -e task-clock sh -c './hidden spin 100; true'
	expect_equal "$(status_of task-clock)" incomplete
	succeeds unprivileged pcount -e task-clock ./hidden
	expect_equal "$(status_of task-clock)" incomplete
	refused 'incomplete' unprivileged pcount --strict -e page-faults:u ./hidden pages 8000
}

test_a_slow_exit_is_not_taken_for_a_setuid_program() {
	need_perf
	for steps in 'keep 30000 forks 50' 'mappings 20000 forks 10' \
		"sockets $(sh -c 'ulimit -n' | awk '{ print ($1 > 8100 ? 8000 : $1 - 100) }')"; do
		for event in page-faults task-clock; do
			# shellcheck disable=SC2086
			succeeds pcount -e $event work $steps
			expect_equal "$steps: $(status_of $event)" "$steps: exact"
		done
	done
}

test_children_that_wait4_lacks_make_its_counts_incomplete() {
	need_perf
	need_paranoid 2
	succeeds unprivileged pcount -e cs,user_time,duration_time,task-clock work -i -c 10 naps 100
	expect_equal "$(status_of cs) $(status_of user_time)" 'incomplete incomplete'
	expect_equal "$(status_of duration_time) $(status_of task-clock)" 'exact exact'
	expect_match '^note: wait4 reports only'
	succeeds unprivileged pcount -e cs,user_time work -c 10 naps 100
	expect_equal "$(status_of cs) $(status_of user_time)" 'exact exact'
}

test_a_count_that_lacks_the_kernels_part_says_so_on_its_row() {
	need_perf
	need_paranoid 2
	succeeds unprivileged pcount -e page-faults,minor-faults:u,task-clock --metric m=page-faults \
		--json -o run.json work zeros 5000
	succeeds pcount --from run.json
	expect_between "$(total page-faults)" 1 500
	expect_equal "$(field page-faults 4)" user-only
	expect_match '^m .* user-only$'
	expect_no_match '^(minor-faults:u|task-clock) .*user-only'
}

test_whole_cpus_name_the_level_that_they_need() {
	need_perf
	need_paranoid 2
	refused 'paranoid is 2.*perf_event_paranoid=0' unprivileged pcount -a touch ran
	[ ! -e ran ]
}

test_another_users_process_is_refused() {
	need_perf
	need_root
	need_paranoid 2
	refused "another user's" unprivileged pcount -p $$ --for 1ms
}

test_a_low_descriptor_limit_is_raised_but_not_for_the_command() {
	need_cpu_counting
	events=task-clock,cpu-clock,faults,minor-faults,major-faults,cs,migrations,alignment-faults
	succeeds sh -c "ulimit -Sn 12; pcount -a -e $events sh -c 'ulimit -Sn'"
	expect_equal "$(cat out) $(status_of alignment-faults)" '12 exact'
	refused 'need a limit of [0-9]+, and it is 12' sh -c "ulimit -n 12; pcount -a -e $events true"
	needed=$(sed 's/.*a limit of \([0-9]*\).*/\1/' err)
	succeeds sh -c "ulimit -n $needed; pcount -a -e $events true"
}

run_tests
