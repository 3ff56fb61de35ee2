#!/bin/sh
# Known counts, intervals, and the ways to share the counters, on the running kernel.
. "$(dirname "$0")/../lib.sh"

WATCH=mem:0x10000000/8:w

# column_sum NAME FILE: of a column of intervals.csv.
column_sum() {
	awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
		{ sum += $at } END { printf "%.0f\n", sum }' "$2"
}

test_pages_count_as_faults_and_a_constant() {
	need_perf
	succeeds pcount -e page-faults work pages 0
	base=$(total page-faults)
	expect_between "$base" 10 200
	succeeds pcount -e page-faults work pages 5000
	expect_between $(($(total page-faults) - base)) 4990 5010
	expect_equal "$(status_of page-faults)" exact
}

test_threads_and_children_count_and_the_intervals_add_up() {
	need_perf
	succeeds pcount -sample 1000 -output raw -e page-faults work -t 4 -c 4 pages 1000
	expect_between "$(total page-faults)" 8000 8400
	expect_equal "$(column_sum page-faults raw/intervals.csv)" "$(total page-faults)"
}

test_no_inherit_leaves_them_out() {
	need_perf
	succeeds pcount -i -e page-faults work -t 2 -c 2 pages 3000
	expect_between "$(total page-faults)" 10 300
	expect_equal "$(status_of page-faults)" exact
}

test_writes_count_as_tracepoint_hits() {
	need_tracepoints
	succeeds with_tracefs pcount -e 'syscalls:sys_enter_write*' work -t 2 -c 3 writes 700
	expect_equal "$(total syscalls:sys_enter_write) $(total syscalls:sys_enter_writev)" '3500 0'
}

test_stores_count_at_a_breakpoint() {
	need_breakpoints
	succeeds pcount -e $WATCH:u work -t 2 -c 1 stores 500
	expect_equal "$(total $WATCH:u)" 1500
}

test_a_breakpoint_too_many_spoils_no_other_count() {
	need_perf
	succeeds pcount -e "$(seq -f 'mem:%.0f/8:w' -s, 268435456 8 268435616),page-faults" work stores 9
	expect_equal "$(status_of mem:268435616/8:w) $(status_of page-faults)" 'not-supported exact'
}

# Before Linux 5.13 a read can count an exiting child twice. strace makes the first reads of the
# group say a million: its size, two times of 1 ns, and the count, each in 8 bytes.
test_a_child_that_an_old_kernel_counts_twice_is_counted_once() {
	need_perf
	need_plain_build
	need strace setarch
	too_high=02000000000000000100000000000000010000000000000040420f0000000000
	strace -o calls -e inject=getpid:poke_exit=@arg1=00 true || skip "needs ptrace, and strace 5.11"
	for reads in 1 2; do
		succeeds strace -o calls -P 'anon_inode:[perf_event]' \
			-e "inject=read:poke_exit=@arg2=$too_high:when=1..$reads" \
			setarch --uname-2.6 pcount -sample 20 -output raw -e page-faults work pages 1000 sleep 300
		expect_between "$(total page-faults)" 1000 1200
		expect_equal "$(grep -c '^note: .*twice' err)" $((reads - 1))
		expect_between "$(awk -F, '{ sum += $3 } END { print sum }' raw/intervals.csv)" 1000 \
			$((reads == 1 ? 1200 : 1000000))
	done
}

test_perf_agrees() {
	need_perf
	need perf
	perf stat -x, -o perf.csv -e page-faults work -c 2 pages 2000 2>/dev/null || skip "needs a perf that runs"
	succeeds pcount -e page-faults work -c 2 pages 2000
	expect_between $(($(total page-faults) - $(awk -F, '/page-faults/ { print $1 }' perf.csv))) -25 25
}

test_none_of_pcounts_own_work_counts() {
	need_tracepoints
	succeeds with_tracefs pcount -I 1 -o report -e syscalls:sys_enter_write,syscalls:sys_enter_execve work sleep 50
	expect_equal "$(total syscalls:sys_enter_write report) $(total syscalls:sys_enter_execve report)" '0 0'
}

test_no_interval_is_lost_or_negative_under_forks() {
	need_perf
	succeeds pcount -sample 1000 -output raw -e page-faults,task-clock work -c 2 forks 2000
	expect_equal "$(status_of page-faults) $(status_of task-clock)" 'exact exact'
	expect_equal "$(column_sum task-clock raw/intervals.csv)" "$(total task-clock)"
	expect_no_match ',(-|,|$)' raw/intervals.csv
}

test_a_sleeping_command_has_intervals_of_zero() {
	need_perf
	succeeds pcount -Stats 1 -e task-clock work sleep 200
	expect_equal "$(awk '$1 == "minimum" { print $NF; exit }' err) $(status_of task-clock)" '0 exact'
}

# However late a wake-up, the next deadline is still a multiple of the period.
test_ticks_do_not_drift() {
	succeeds pcount -sample 100 -output raw sleep 1.6
	late=$(awk -F, 'NR > 1 && $1 > 1 { late = ($1 * 100) % 1; if (!n++ || late < least) least = late }
		END { print least }' raw/intervals.csv)
	expect_between "$late" 0 0.1
	ticks=$(awk '/^Sampling/ { print $7 + $9 }' err)
	expect_between "$(awk -F, -v ticks="$ticks" 'END { print $1 * 100 - ticks }' raw/intervals.csv)" -1 20
}

test_missed_ticks_are_shown() {
	# shellcheck disable=SC2016 # for the inner shell
	succeeds pcount sh -c 'kill -STOP $PPID; sleep 0.3; kill -CONT $PPID; sleep 0.1'
	expect_match '^Sampling: .* [0-9]{2,} missed'
}

test_delay_and_duration_cut_out_the_middle() {
	need_perf
	succeeds pcount -D 700 --for 1400ms -e page-faults \
		sh -c 'work pages 700 sleep 1300 pages 3000 sleep 1400 pages 700; echo finished'
	expect_between "$(total page-faults)" 3000 3020
	expect_equal "$(status_of page-faults) $(cat out)" 'exact finished'
}

test_the_report_says_what_part_was_counted_and_where() {
	need_perf
	cpu=$(sed -n 's/^Cpus_allowed_list:.\([0-9]*\).*/\1/p' /proc/self/status)
	succeeds pcount -D 10 --for 20ms -i -C "$cpu" --json -o run.json work sleep 100
	expect_equal "$(grep -E '"(delay_s|for_s|no_inherit|pinned_to)"' run.json | tr -d ' \n')" \
		'"delay_s":0.01,"for_s":0.02,"no_inherit":true,"pinned_to":"'"$cpu"'",'
	succeeds pcount --from run.json
	expect_match '^Counted: the command, for .* delay of 0.01 sec, .* 0.02 sec, without new threads'
	expect_match "^Pinned to CPUs: $cpu\$"
	succeeds pcount true
	expect_no_match '^(Counted|Pinned)'
}

test_only_the_default_rate_gives_way_to_expensive_samples() {
	need_perf
	need_plain_build
	succeeds pcount --json -o run.json work park 3000 sleep 200
	succeeds pcount --from run.json
	expect_match '^Sampling: rate = 100 per second, .*, lowered to [0-9.]+ per second$'
	expect_match '^note: a sample took up to .* -sample'
	succeeds pcount -sample 100 work park 3000 sleep 100
	expect_no_match 'lowered'
}

test_a_command_that_ends_within_the_delay_is_not_counted() {
	need_perf
	succeeds pcount -D 1m -e page-faults true
	expect_equal "$(status_of page-faults)" not-counted
}

test_modes_split_the_faults() {
	need_kernel_counting
	succeeds pcount -e page-faults,minor-faults --user 0,1 --os 1,0 work pages 1000
	expect_between "$(total page-faults)" 0 20
	expect_between "$(total minor-faults)" 1000 1200
	expect_match '^Options: --user 0,1 --os 1,0'
}

test_switches_are_never_a_false_zero_in_user_mode() {
	succeeds pcount --os 0 -e cs sh -c 'sleep .01; sleep .01'
	expect_between "$(total cs)" 2 1000
}

test_a_group_that_never_gets_a_turn_is_not_counted() {
	need_perf
	succeeds pcount -sample 1 -rotate 1 -e '{page-faults},{minor-faults},{task-clock}' true
	expect_equal "$(status_of minor-faults) $(status_of task-clock)" 'not-counted not-counted'
	expect_match '^note: .*--exact'
}

test_a_ratio_across_turns_is_estimated() {
	need_perf
	succeeds pcount -rotate 1 -e '{page-faults},{task-clock}' --metric m=page-faults/task-clock \
		work pages 20000 spin 100
	expect_equal "$(status_of page-faults) $(status_of m)" 'estimated estimated'
}

test_resource_usage_has_switches_and_storage() {
	succeeds pcount work naps 300 sleep 1 sleep 1
	expect_between "$(field switches 5 | tr -d ,)" 2 400
	[ -e /proc/self/io ] || skip "needs a kernel that accounts for storage"
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "needs a folder on storage"
	succeeds pcount dd if=/dev/zero of=file bs=1M count=4 conv=fsync
	expect_between "$(field storage 7)" 4194304 6e6
	dd if=file of=/dev/null bs=1M iflag=direct 2>/dev/null || skip "needs O_DIRECT"
	succeeds pcount dd if=file of=/dev/null bs=1M iflag=direct
	expect_between "$(field storage 6 | tr -d ,)" 4194304 9e6
}

test_perfs_run_times_are_totals() {
	succeeds pcount --strict -e duration_time,user_time,system_time work spin 100 sleep 100
	expect_between "$(total duration_time)" 2e8 2e10
	expect_between $(($(total user_time) + $(total system_time))) 1e8 1.5e8
	expect_no_match 'task-clock'
	succeeds pcount -x, -i -e duration_time,user_time work sleep 50
	expect_match '^[0-9]{8,},ns,duration_time,'
	expect_match '^<not supported>,ns,user_time,'
	succeeds pcount --list duration_time
	expect_match available out
}

test_the_overview_names_what_it_counts() {
	need_perf
	need_no_pmu
	succeeds pcount -g 0 -Stats 2 work pages 1000 spin 30
	expect_between "$(total page-faults)" 1000 1200
	expect_between "$(total task-clock)" 3e7 3e9
	expect_match 'Ratio, event 0/1, event 1/0'
}

test_hardware_counts_a_known_loop() {
	need_pmu
	succeeds pcount -e instructions:u,branches:u work loop 100000000
	expect_between "$(total instructions:u)" 2e8 2.02e8
	[ "$(status_of branches:u)" = not-supported ] || expect_between "$(total branches:u)" 1e8 1.01e8
}

test_hardware_passes_the_doctors_checks() {
	need_pmu
	succeeds pcount --doctor
}

run_tests
