#!/bin/sh
# Running processes, whole CPUs, cgroups, and the breakdowns.
. "$(dirname "$0")/../lib.sh"

# rows_sum TITLE N: field N, over the table under that title.
rows_sum() {
	awk -v title="$1" -v n="$2" 'index($0, title) == 1 { on = 1; getline; next } !NF { on = 0 }
		on { sum += $n } END { printf "%.0f\n", sum }' err
}

task_count() { awk -v name="$1" '$2 == name { print $3; exit }' err; }

# start_crew PAGES...: sets $crew; a line to descriptor 3 lets it work.
start_crew() {
	mkfifo gate
	crew wait "$@" <gate >said &
	crew=$!
	exec 3>gate
	wait_for test -s said
}

# attach OPTION...: lets the crew work once pcount prints its first interval, and waits for both.
attach() {
	pcount -I 20 -o report "$@" 2>err &
	watcher=$!
	wait_for test -s report
	echo >&3
	wait "$crew"
	wait $watcher
	sed -n '/performance counters/,$p' report >err
}

test_a_process_is_counted_with_old_and_new_threads_until_it_ends() {
	need_perf
	start_crew 1000 2000 4000
	attach -e page-faults -p "$crew,$crew"
	expect_between "$(total page-faults)" 7000 7100
	expect_equal "$(status_of page-faults)" exact
}

test_an_attached_process_breaks_down_by_thread() {
	need_perf
	start_crew 1000 2000 4000
	attach -e page-faults --per-thread --per-process -p "$crew"
	if linux_is_at_least 6.19 || [ -n "$(task_count crew-2)" ]; then
		expect_between "$(task_count crew-2)" 2000 2020
	else
		expect_match ' crew +20[0-2][0-9]\?$'
	fi
	expect_between "$(task_count crew-3)" 4000 4020
	expect_equal "$(rows_sum 'per thread' 3)" "$(total page-faults)"
	expect_equal "$(rows_sum 'per process' 3)" "$(total page-faults)"
}

test_one_thread_is_counted_until_it_ends() {
	need_perf
	start_crew 1000 2000 4000
	wait_for sh -c "grep -q crew-3 /proc/$crew/task/*/comm"
	attach -e page-faults -t "$(grep -l crew-3 /proc/"$crew"/task/*/comm | cut -d/ -f5)"
	expect_between "$(total page-faults)" 4000 4020
}

test_an_attached_process_is_left_running() {
	need_perf
	start_crew 1
	succeeds pcount -e page-faults -p "$crew" --for 50ms
	succeeds pcount -e page-faults -p "$crew" work pages 5000
	expect_between "$(total page-faults)" 0 20
	echo >&3
	wait "$crew"
	refused 'No such process' pcount -p "$crew"
}

test_watching_ends_when_the_intervals_lose_their_reader() {
	need_perf
	need timeout
	start_crew 1
	{ timeout 20 pcount -e page-faults -I 10 -o - -p "$crew" 2>err || echo $? >status; } | head -n 1 >out
	expect_equal "$(cat status)" 125
	expect_match 'Broken pipe'
	{ timeout 20 pcount-stat -e page-faults -I 10 -p "$crew" 2>&1 || echo $? >status; } | head -n 1 >out
	[ "$(cat status)" != 124 ] || fail "pcount-stat went on"
	echo >&3
	wait "$crew"
}

test_a_process_that_keeps_starting_threads_can_be_attached_to() {
	need_perf
	work threads 100000000 &
	server=$!
	trap 'kill $server' EXIT
	for _ in $(seq 40); do
		succeeds pcount -p $server --for 1ms
	done
}

# shellcheck disable=SC2016 # for the inner shell
test_many_threads_break_down_with_little_locked_memory() {
	need_perf
	need_paranoid 2
	unprivileged true pcount work
	succeeds unprivileged sh -c 'ulimit -l 64; ulimit -Sn "$(ulimit -Hn)"
		work park 150 serve 100000 & trap "kill $!" EXIT
		until [ "$(ls /proc/$!/task | wc -l)" -gt 150 ]; do sleep 0.01; done
		pcount -p $! --per-thread -x, -e faults,minor-faults,major-faults --for 50ms'
	expect_between "$(grep -c '^work-[0-9]*,[0-9]*,,faults' err)" 150 1000
}

test_a_tasks_rates_are_over_its_own_life() {
	need_perf
	need jq
	succeeds pcount --per-process --json -o run.json -e task-clock \
		sh -c 'sleep 0.5; work spin 20; sleep 0.1; true'
	figure() { jq ".elapsed_s as \$all | .breakdown[] | select(.name == \"work\") | $1" run.json; }
	expect_between "$(figure .start_s)" 0.5 100
	expect_between "$(figure .elapsed_s)" 0.02 100
	# shellcheck disable=SC2016 # for jq
	expect_between "$(figure '$all - .start_s - .elapsed_s')" 0.1 100
	expect_between "$(figure '.metrics[0].value * .elapsed_s * 1e9 / .events[0].value')" 0.999 1.001
}

test_a_process_has_its_parent_and_its_arguments() {
	need_perf
	need jq
	succeeds pcount --per-process --show-arguments --json -o run.json --html page -e page-faults sh -c '
		work pages 100 sleep 400 & env work pages 200 sleep 400 "<b> \"" &
		work -c 1 sleep 400 & wait'
	expect_equal "$(jq -c '[.breakdown[1:][].arguments | join(" ")] | sort' run.json)" \
		'["work -c 1 sleep 400","work -c 1 sleep 400","work pages 100 sleep 400","work pages 200 sleep 400 <b> \""]'
	# shellcheck disable=SC2016 # for jq
	expect_equal "$(jq '.breakdown | .[0].id as $sh | map(select(.parent == $sh)) | length' run.json)" 3
	expect_equal "$(grep -c '^<span .*--at:[0-4];.*child of' page)" 4
	expect_no_match '<b> "' page
	succeeds pcount --from run.json
	expect_match '^ +[0-9]+ +[0-9]+ +[0-9.e-]+ +[0-9.]+ +[0-9]+ +work pages 100$'
}

test_watching_ends_on_a_signal_with_a_report() {
	need_perf
	start_crew 1
	pcount -I 10 -o report -p "$crew" &
	wait_for test -s report
	kill -INT $!
	wait $!
	echo >&3
	expect_match "^Counted: process $crew" report
}

test_all_cpus_keep_wall_time() {
	need_cpu_counting
	cpus=$(getconf _NPROCESSORS_ONLN)
	succeeds pcount -a -e cpu-clock --per-cpu --per-core --per-socket --per-node --for 200ms
	expect_between "$(field cpu-clock 3)" "$((cpus * 90))e7" "$((cpus * 110))e7"
	expect_equal "$(rows_sum 'per cpu' 2)" "$(total cpu-clock)"
	for kind in core socket node; do
		expect_equal "$(rows_sum "per $kind" 2)" "$(total cpu-clock)"
	done
}

test_a_breakdown_by_a_guessed_topology_says_so() {
	need_cpu_counting
	unshare -m true 2>/dev/null || skip "needs mount namespaces"
	hidden='mount -t tmpfs none /sys/devices/system/cpu/cpu0/topology && exec pcount -a -e cpu-clock "$@" true'
	succeeds unshare -m sh -c "$hidden" sh --per-socket
	expect_match '^note: the kernel does not say where some CPUs are'
	succeeds unshare -m sh -c "$hidden" sh --per-cpu
	expect_no_match 'does not say where'
}

test_watching_cpus_changes_no_affinity() {
	need_cpu_counting
	need_cpus 2
	need taskset
	taskset -c 0 true || skip "needs CPU 0"
	succeeds taskset -c 0 pcount -a --per-cpu grep Cpus_allowed_list /proc/self/status
	expect_match ':.0$' out
	expect_match '^ +CPU1 '
	succeeds taskset -c 0 pcount -c 1 --per-cpu grep Cpus_allowed_list /proc/self/status
	expect_match ':.0$' out
	expect_no_match '^ +CPU0 '
}

test_threads_keep_their_counts_and_names_after_they_exit() {
	need_perf
	for _ in 1 2 3 4 5; do
		succeeds pcount --per-thread -e page-faults crew 1000 2000 3000 4000
		for k in 1 2 3 4; do
			expect_between "$(task_count crew-$k)" ${k}000 ${k}020
		done
		expect_equal "$(rows_sum 'per thread' 3)" "$(total page-faults)"
	done
}

test_processes_need_no_root() {
	need_perf
	need_paranoid 2
	unprivileged true crew work
	succeeds unprivileged pcount --per-process -e page-faults \
		sh -c 'crew 1000 2000 & sh -c "work -t 2 pages 3000; true"; wait'
	expect_between "$(task_count crew)" 3000 3200
	expect_between "$(task_count work)" 6000 6200
	expect_equal "$(rows_sum 'per process' 3)" "$(total page-faults)"
	expect_no_match incomplete
}

test_no_short_process_is_lost() {
	need_perf
	succeeds pcount --per-process -x, -e page-faults work -c 2 forks 1500
	expect_equal "$(grep -c '^work-[0-9]*,[0-9]' err)" 3003
}

test_tasks_that_still_run_have_a_row_or_make_their_ancestor_incomplete() {
	need_perf
	succeeds pcount --per-process -e page-faults sh -c 'sleep 1000 & echo $! >pid; work pages 1000; true'
	kill "$(cat pid)"
	# Where the kernel reports no exits they are traced, and so have their own rows.
	expect_match ' sh +[0-9]+\?$| sleep +[0-9]+$'
	expect_no_match ' work +[0-9]+\?$'
	expect_equal "$(rows_sum 'per process' 3)" "$(total page-faults)"
}

test_a_thread_that_calls_exec_stays_in_its_process() {
	need_perf
	succeeds pcount --per-process -e page-faults sh -c 'work -t 1 pages 1000 exec 2000; true'
	expect_between "$(task_count work)" 3000 3300
	expect_no_match 'incomplete'
}

test_tasks_that_are_left_out_make_no_row_incomplete() {
	need_perf
	succeeds pcount -i --per-thread -e page-faults crew 100 100
	expect_match ' crew +[0-9]+$'
	expect_no_match 'incomplete'
}

test_a_wrapped_command_breaks_down_by_cpu() {
	need_perf
	succeeds pcount --per-cpu -e page-faults work -t 4 pages 2000
	expect_equal "$(rows_sum 'per cpu' 2) $(status_of page-faults)" "$(total page-faults) exact"
}

run_tests
