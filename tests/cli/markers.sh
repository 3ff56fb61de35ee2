#!/bin/sh
# pcount -m, and the markers themselves, on software events.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

# Sanitizers fault in pages of their own.
need_exact_faults() {
	need_perf
	need_plain_build
}

faults() { succeeds pcount -m -e page-faults marked "$@"; }

# expect_region NAME CALLS FAULTS
expect_region() {
	expect_equal "$(cell "$1" calls)" "$2"
	is_sanitized || expect_equal "$(cell "$1" page-faults)" "$3"
}

test_a_region_has_its_own_faults_and_an_empty_one_none() {
	need_exact_faults
	faults empty first pages 50 repeat 3 [ begin work pages 100 end work pages 7 ]
	expect_region first 1 0
	expect_region work 3 300
	expect_between "$(total page-faults)" 371 1000
}

test_markers_do_nothing_by_themselves() {
	succeeds marked begin a end a end stray
	expect_equal "$(cat out err)" ""
}

test_nested_regions_include_the_inner_and_nothing_of_the_library() {
	need_perf
	faults begin outer pages 100 begin inner pages 200 end inner end stray end outer
	expect_region outer 1 300
	expect_region inner 1 200
	expect_match "unbalanced ends.*'stray' \(1\)"
}

test_regions_may_overlap() {
	need_perf
	faults begin a pages 1 begin b pages 10 end a pages 100 end b
	expect_region a 1 11
	expect_region b 1 110
}

test_what_overlapping_markers_leave_is_bounded() {
	need_tracepoints
	succeeds with_tracefs pcount -m -e syscalls:sys_enter_read marked begin a begin b end a end b
	expect_equal "$(cell a syscalls:sys_enter_read) $(cell b syscalls:sys_enter_read)" "1~ 1~"
}

test_recursion_counts_the_work_once() {
	need_perf
	faults repeat 5 [ begin deep pages 10 ] repeat 5 [ end deep ]
	expect_region deep 1 50
	expect_match "recursive.*'deep' \(4\)"
}

test_a_stray_end_with_an_empty_name_is_reported() {
	need_perf
	faults end '' begin '' end ''
	expect_match "unbalanced ends.*'' \(1\)"
}

test_a_call_that_never_ends_is_reported() {
	need_perf
	faults empty whole begin open
	expect_equal "$(cell open calls)" 0
	expect_match "never ended.*'open' \(1\)"
}

test_many_names_in_one_buffer_stay_apart() {
	need_perf
	faults names 3 begin all repeat 2 [ names 1000 ] end all
	expect_region name-997 2 2
	expect_region name-998 2 4
	expect_region all 1 1998
}

test_long_and_odd_names_stay_apart_and_stay_text() {
	need_perf
	need jq
	long=$(printf '%0999d' 0)
	succeeds pcount -m --json -o run.json marked empty "${long}a" empty "${long}b" empty '' \
		empty "$(printf '"\n\033\377')"
	expect_equal "$(jq -c '[.regions[].calls]' run.json)" "[1,1,1,1]"
}

test_time_is_wall_time() {
	succeeds pcount -m marked begin nap sleep 50 end nap
	expect_between "$(cell nap time_s)" 0.05 20
}

test_statistics_are_per_call() {
	need_exact_faults
	succeeds pcount -m -Stats 1 -e page-faults marked \
		begin r pages 10 end r threads 1 [ begin r pages 20 end r ] child [ empty s ] \
		begin r pages 60 end r
	expect_match '^ *r +page-faults +3 +10 +60 +30\.000 +26\.458$'
}

test_metrics_and_every_format_have_regions() {
	need_exact_faults
	need jq
	set -- -m -e page-faults --metric twice=2*page-faults marked begin r pages 21 end r
	succeeds pcount --json -o run.json --html run.html "$@"
	expect_equal "$(jq -c '.regions[0] | [.events[0].value, .metrics[0].value]' run.json)" "[21,42]"
	expect_match '>r<' run.html
	succeeds pcount -x , "$@"
	expect_match '^21,,page-faults(:u)?@r,'
}

test_threads_need_no_pinning() {
	need_perf
	need taskset
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	succeeds taskset -c "$cpu" pcount -m -e page-faults marked threads 8 [ begin r pages 100 end r ]
	expect_region r 8 800
}

test_per_thread_rows_have_names() {
	need_exact_faults
	succeeds pcount -m --per-thread -e page-faults marked \
		in-turn 3 [ call-me worker begin r pages 10 end r ]
	expect_region r 3 30
	expect_equal "$(grep -Ec '^ *r +[0-9]+ +worker +1 .* 10$' err)" 3
}

test_threads_in_turn_leak_no_descriptors() {
	need_perf
	succeeds pcount -m -e page-faults,minor-faults \
		sh -c 'ulimit -n 64; exec marked in-turn 2000 [ begin r pages 1 end r ]'
	expect_region r 2000 2000
}

test_memory_grows_with_neither_calls_nor_dead_threads() {
	need_exact_faults
	faults in-turn 5 [ names 10 ] print-memory in-turn 1000 [ names 10 ] nest 100000 print-memory
	expect_between $(($(tail -n 1 out) - $(head -n 1 out))) 0 600
}

test_a_fork_counts_each_region_once() {
	need_perf
	faults begin parent pages 100 end parent child [ begin child pages 500 end child ] empty after
	expect_region parent 1 100
	expect_region child 1 500
	expect_region after 1 0
}

# The environment's size moves the stack, so that each part of it comes to lie at a page's edge.
test_the_markers_stack_does_not_fault_after_a_fork() {
	need_exact_faults
	setarch -R true 2>/dev/null || skip "needs setarch -R"
	for size in $(seq 0 128 4096); do
		succeeds env PAD="$(printf "%${size}s")" setarch -R pcount -m -e page-faults marked \
			empty r child [ ] empty r
		expect_region r 2 0
	done
}

test_a_child_starts_with_no_region_open() {
	need_perf
	faults begin r child [ pages 5000 end r ] end r
	expect_equal "$(cell r calls)" 1
	expect_between "$(cell r page-faults)" 0 500
	expect_match 'unbalanced ends'
}

test_processes_in_turn_add_their_time() {
	succeeds pcount -m marked threads 4 [ begin s sleep 5 end s ] \
		repeat 4 [ child [ begin r sleep 20 end r _exit ] ]
	expect_between "$(cell r time_s)" 0.08 20
}

test_regions_survive_exec_and_any_death() {
	need_exact_faults
	for ending in _exit 'raise 9' 'raise 11' 'exec true'; do
		# shellcheck disable=SC2086 # the ending is one or two words
		run pcount -m -e page-faults marked begin r pages 100 end r begin r $ending
		expect_region r 1 100
	done
	faults begin r pages 1 end r exec marked begin r pages 2 end r
	expect_region r 2 3
}

test_times_add_up_over_an_exec() {
	succeeds pcount -m marked begin r sleep 50 end r exec marked begin r sleep 50 end r
	expect_between "$(cell r time_s)" 0.099 100
}

test_a_death_while_a_call_is_recorded_is_marked() {
	need_perf
	faults begin r pages 3 end r tear-account
	expect_region r 1 "3?"
	expect_match 'only part of that call'
}

test_the_exit_status_is_the_commands() {
	run pcount -m marked empty r exec sh -c 'exit 43'
	expect_status 43
}

test_launchers_may_close_descriptors_and_move() {
	need_perf
	faults close-files chdir / exec sh -c 'marked begin r pages 9 end r; true'
	expect_region r 1 9
}

test_a_program_may_close_the_counters() {
	need_perf
	faults begin r pages 1 end r close-files threads 1 [ empty other ] begin r pages 2 end r
	expect_region r 2 3
	faults begin r pages 1 end r begin r close-files end r begin r pages 2 end r
	expect_region r 3 "3?"
	expect_match 'closed the counters'
}

# limited SOFT HARD COMMAND...: with those limits on file descriptors.
limited() {
	sh -c "ulimit -Sn $1 && ulimit -Hn $2" 2>/dev/null || skip "needs a limit of $2 descriptors"
	# shellcheck disable=SC2016 # for the inner shell
	succeeds sh -c 'ulimit -Sn $0 && ulimit -Hn $1 && shift && exec "$@"' "$@"
}

test_the_programs_files_are_never_read() {
	need_perf
	for hard in 1024 2048; do
		set -- 1024 $hard pcount -m -e page-faults,minor-faults marked
		limited "$@" empty r close-files file-limit 2048 reuse-files \
			begin r pages 7 end r check-files
		expect_region r 2 7
		limited "$@" begin r close-files file-limit 2048 reuse-files end r check-files
		expect_region r 1 ""
		expect_match 'closed the counters'
	done
}

test_the_program_keeps_its_descriptors_and_limits() {
	need_perf
	need_plain_build # LeakSanitizer needs a free descriptor at the exit
	set -- marked together 210 [ begin r pages 1 end r ] print-files
	limited 1024 2048 "$@"
	alone=$(cat out)
	limited 1024 2048 pcount -m -e page-faults,minor-faults,major-faults,task-clock "$@"
	expect_equal "$(cat out)" "$alone"
	expect_region r 210 210
}

test_with_no_room_above_the_limit_a_thread_takes_one_descriptor() {
	need_perf
	need_plain_build # LeakSanitizer needs a free descriptor at the exit
	set -- pcount -m -e minor-faults,page-faults,major-faults marked
	limited 64 64 "$@" print-files
	read -r free _ <out
	limited 64 64 "$@" together 20 [ begin r pages 1 end r ] print-files
	expect_equal "$(cat out)" "$((free - 20)) 64 64"
	expect_region r 20 20
	limited 64 64 "$@" together 60 [ empty r ] print-files
	expect_between "$(cut -d' ' -f1 out)" $((free - 32)) 64
	expect_region r 60 "0?"
}

test_a_program_may_run_out_of_descriptors() {
	need_perf
	faults use-up-files empty none free-files repeat 9 [ empty some ] begin later pages 5 end later
	expect_region none 1 -
	expect_region later 1 5
	expect_match 'ulimit -n'
}

test_a_program_may_run_out_of_memory() {
	need_exact_faults
	faults begin r pages 5 end r use-up-memory empty "$(printf %0100000d 0)" empty r
	expect_region r 2 "5?"
	expect_match 'not counted: out of memory'
}

test_a_program_without_markers_is_told() {
	succeeds pcount -m true
	expect_match 'no markers'
}

test_nothing_is_left_behind() {
	# shellcheck disable=SC2016 # for the command's shell
	succeeds pcount -m sh -c 'marked empty r; echo "${PCOUNT_MARKERS%:*}"'
	expect_no_match "^ *0 +$(cat out) " /proc/sysvipc/shm
	expect_equal "$(echo *)" "err out"
}

test_a_damaged_board_does_no_harm() {
	need_perf
	for seed in 1 2 3; do
		succeeds pcount -m -Stats 1 --per-thread marked names 200 scribble $seed
	done
}

test_a_library_of_another_version_is_named() {
	succeeds pcount -m marked age-board empty r
	expect_match 'libpcount [0-9.]+ were ignored'
	expect_no_match 'no markers|^libpcount'
}

test_without_privilege_context_switches_are_no_false_zero() {
	need_exact_faults
	need_paranoid 2
	succeeds unprivileged pcount -m -e page-faults,cs marked begin r pages 100 sleep 1 end r
	expect_region r 1 100
	expect_no_match '^ *r .* 0$'
	expect_match 'wait4.*regions'
}

test_tracepoints_count_none_of_the_markers_own_reads() {
	need_tracepoints
	succeeds with_tracefs pcount -m -e syscalls:sys_enter_read marked nest 100
	expect_equal "$(cell outer syscalls:sys_enter_read) $(cell inner syscalls:sys_enter_read)" "0 0"
	succeeds with_tracefs pcount -m -e syscalls:sys_enter_read,syscalls:sys_enter_fcntl marked \
		begin outer sleep 1 begin inner sleep 1 end inner sleep 1 end outer
	expect_equal "$(cell outer syscalls:sys_enter_fcntl) $(cell inner syscalls:sys_enter_fcntl)" "0 0"
	expect_match 'taken off each call: 1 syscalls:sys_enter_read'
}

test_instructions_on_real_hardware() {
	need_pmu
	need_plain_build
	succeeds pcount -m -e instructions:u marked empty nothing loop work 100000
	expect_between "$(cell nothing instructions:u)" 0 50
	expect_between "$(cell work instructions:u)" 199950 200100
}

run_tests
