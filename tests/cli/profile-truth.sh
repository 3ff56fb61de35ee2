#!/bin/sh
# --profile where a simple sampler goes wrong, and what it may cost the command.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/profiles.sh"

sampled() { succeeds pcount --profile --json -o run.json "$@"; }

need_schedstat() { [ -e /proc/self/schedstat ] || skip "needs /proc/PID/schedstat"; }

# The error may be twice the 95% bound, so that chance alone does not fail the test.
expect_truth() {
	against_truth "$1" >judged || fail "hot has no row"
	read -r ratio errors <judged
	expect_between "$errors" 0 2
	expect_between "$ratio" "$2" "$3"
}

test_short_tasks_are_sampled() {
	need_perf
	need_plain_build
	for program in 'processes 600' 'threads 600' 'forking 1000'; do
		# shellcheck disable=SC2086
		sampled -e task-clock splits $program
		expect_truth task-clock 0.7 1.25
		expect_no_match 'lower -F' run.json
	done
}

test_short_tasks_are_sampled_without_privilege() {
	need_paranoid 2
	need_plain_build
	succeeds unprivileged pcount --profile --json -o run.json -e task-clock splits processes 600
	expect_truth task-clock 0.6 1.25
}

test_short_tasks_that_come_slowly_are_sampled() {
	need_paranoid 2
	need_plain_build
	succeeds unprivileged pcount --profile --json -o run.json -e task-clock splits slow 80
	expect_truth task-clock 0.6 1.25
}

# Each child takes fewer faults than a period, so that nearly all faults are unsampled.
test_a_gate_allows_for_what_was_not_sampled() {
	need_perf
	run pcount --profile -e page-faults --fail-if 'page-faults@do_steps > 1000' \
		sh -c 'work pages 300; splits processes 200'
	expect_status 125
	expect_match 'page-faults: much is in \[unsampled\].* tasks were too short'
}

test_faults_that_repeat_exactly_show_no_false_change() {
	need_perf
	run pcount --profile -e page-faults -r 6 --vs 'splits rare 30' splits rare 0
	expect_status 0
	expect_no_match 'page-faults@hot: .* (higher|lower)'
	sampled -e page-faults -r 10 splits rare 30
	expect_truth page-faults 0.5 1.5
}

test_the_time_of_a_function_is_an_estimate() {
	need_perf
	sampled -F 50 -e task-clock phases wait 60
	expect_match '^      "elapsed_status": "estimated"' run.json
}

test_running_time_agrees_with_the_clock_when_threads_switch_often() {
	need_perf
	for launcher in "taskset -c $(first_allowed_cpu)" env; do
		# shellcheck disable=SC2086
		sampled -e task-clock $launcher splits pipes 10000
		ratio=$(awk '/^    "running_s"/ { running = $2 } /"name": "task-clock"/ { is_clock = 1 }
			is_clock && /"value"/ && !clock { clock = $2 } END { print 1e9 * running / clock }' run.json)
		expect_between "$ratio" 0.95 1.05
	done
}

test_a_long_sleep_in_a_burst_of_switches_has_its_function() {
	need_perf
	sampled -e task-clock splits nap 700
	grep -q . /proc/$$/syscall || skip "needs leave to trace a process"
	expect_between "$(blocked_in clock_nanosleep)" 0.69 20
}

# The nap begins and ends while the records of switches pause.
expect_states_in_a_burst() {
	succeeds "$@" pcount --profile --json -o run.json -e task-clock --per-thread \
		taskset -c "$(first_allowed_cpu)" splits nap 20
	expect_match 'partly estimated from /proc' run.json
	expect_equal "$(jq '[.breakdown[] | (.running_s - .events[0].value / 1e9 | fabs) <= 0.002 + .running_error95
		and (.running_s + .waiting_for_cpu_s + .blocked_s - .elapsed_s | fabs) < 0.01 + .elapsed_s / 50]
		| all and length == 3' run.json)" true
	expect_equal "$(jq '.breakdown | min_by(.running_s) | .blocked_s + .blocked_error95 >= 0.02' run.json)" true
}

test_each_thread_keeps_its_states_in_a_burst_of_switches() {
	need_perf
	need jq
	need_schedstat
	expect_states_in_a_burst env
}

test_each_thread_keeps_its_states_in_a_burst_without_privilege() {
	need_paranoid 2
	need jq
	need_schedstat
	expect_states_in_a_burst unprivileged
}

test_short_waits_get_their_stacks_again_after_a_burst() {
	need_kernel_counting
	sampled -e task-clock sh -c 'splits pipes 10000; sleep 0.7; splits sleepy 300'
	expect_between "$(blocked_in clock_nanosleep)" 0.75 20
}

test_another_programs_switches_change_no_wait() {
	need_perf
	timeout 20 splits pipes 100000000 &
	trap 'kill $!' EXIT
	sampled -e task-clock sleep 0.3
	expect_between "$(blocked_in clock_nanosleep)" 0.29 20
}

test_the_waits_of_threads_that_work_come_first() {
	need_kernel_counting
	succeeds pcount --profile -e task-clock splits idle 150
	expect_equal "$(sed -n '/^functions that blocked/ { n; n; p; }' err | awk '{ print $1 }')" clock_nanosleep
}

test_each_task_has_its_functions_and_its_waiting() {
	need_perf
	need jq
	sampled -e task-clock --per-thread --per-process phases threads 60
	expect_equal "$(jq -r '[.breakdown[] | select(.kind == "thread" and .running_s > 0.03) | .functions[0].name]
		| sort | join(" ")' run.json)" 'first second'
	expect_equal "$(jq -r '[.breakdown[] | select(.kind == "process") | .functions[0].name] | join(" ")' run.json)" \
		'first second'
	expect_between "$(jq '[.breakdown[] | select(.kind == "thread")][0].blocked_s' run.json)" 0.04 60
	expect_equal "$(jq '([.breakdown[] | select(.kind == "thread") | .events[0].value] | add) == .events[0].value' run.json)" true
}

test_different_functions_get_different_rows() {
	need_perf
	need g++ jq
	cat >spin.h <<-'END'
		#define SPIN(n) for (long i = 0; i < 60000000; i++) __asm__ volatile("" : : "r"(i * n))
	END
	cat >app.cc <<-'END'
		#include <functional>
		#include "spin.h"
		extern "C" void one(), two();
		__attribute__((noipa)) void work(int) { SPIN(3); }
		__attribute__((noipa)) void work(long) { SPIN(5); }
		__attribute__((noipa)) void call(std::function<void()> f) { f(); }
		int main() { work(1); work(1L); call([] { SPIN(7); }); call([] { SPIN(9); }); one(); two(); }
	END
	for name in one two; do
		echo "#include \"spin.h\"
			__attribute__((noipa)) static void helper(void) { SPIN(11); } void $name(void) { helper(); }" >$name.c
	done
	g++ -O2 -o app app.cc -x c one.c -x c two.c
	mkdir a b
	cp app a/tool
	cp app b/tool
	sampled -e task-clock -F 3000 -r 2 ./app
	jq -r '.functions[] | select(.module == "app" and .samples >= 5) | .name' run.json | sort >names
	expect_equal "$(grep -c . names) $(uniq names | grep -c .)" '6 6'
	expect_equal "$(grep -E '^(work|helper)' names | xargs)" 'helper#1 helper#2 work#1 work#2'
	expect_match 'app: no debug information.* -g' run.json
	sampled -e task-clock sh -c 'a/tool; b/tool'
	expect_equal "$(jq -r '.functions[] | select(.name == "work#1") | .module' run.json | sort | xargs)" 'a/tool b/tool'
}

test_lines_and_inlined_functions_are_in_the_rows() {
	need_perf
	need jq
	sampled -e page-faults work pages 3000
	expect_equal "$(jq -r '.functions[0] | .name + " " + (.lines[0].file | sub(".*/"; ""))' run.json)" 'do_steps work.h'
	expect_between "$(jq '.functions[0].lines[0].events[0].value' run.json)" 2900 3100
	expect_between "$(jq '.inlined_functions[] | select(.name == "touch_pages") | .events[0].value' run.json)" 2900 3100
}

test_a_java_lambda_has_one_row_in_a_series() {
	need_perf
	need java javac
	cat >Spin.java <<-'END'
		public class Spin {
			static volatile long sum;
			public static void main(String[] words) {
				Runnable step = () -> sum++;
				for (int i = 0; i < 10000000; i++) step.run();
			}
		}
	END
	javac Spin.java
	trap 'xargs rm -f <maps' EXIT
	sampled -e task-clock -r 2 sh -c 'echo /tmp/perf-$$.map >>maps; exec "$@"' sh \
		java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-Inline Spin
	expect_equal "$(grep -c '^      "name": ".*Spin..Lambda.*run' run.json)" 1
}

test_the_command_can_unmount_and_remove_its_programs() {
	need_perf
	need_root
	mkdir disk
	unshare -m mount -t tmpfs none disk 2>/dev/null || skip "needs leave to mount"
	size=$(($(wc -c <"$(command -v phases)") * 3))
	cat >steps <<-END
		set -e
		mount -t tmpfs -o size=$size none disk
		for i in 1 2 3 4 5 6 7 8 9 10; do
			cp $(command -v phases) disk/app\$i
			disk/app\$i wait 15
			rm disk/app\$i
		done
		cp $(command -v phases) disk/last
		disk/last wait 150
		umount disk
	END
	succeeds unshare -m pcount --profile -e task-clock -x, sh steps
	expect_match ',task-clock@compute,'
}

test_deep_and_varied_recursion_takes_bounded_room() {
	need_perf
	need jq
	sampled -e task-clock -F 4000 splits recursion 300
	expect_match 'too many distinct stacks' run.json
	expect_between "$(jq '.profile.stacks | length' run.json)" 10 530000
	expect_between "$(jq '(.functions[] | select(.name == "main") | .inclusive[0].value)
		/ ([.functions[] | select(.name != "[unsampled]") | .events[0].value] | add)' run.json)" 0.9 1
}

# This tracepoint counts nanoseconds, and so is throttled. The leader, cs, takes no samples.
test_a_throttled_member_of_a_group_is_incomplete() {
	need_tracepoints
	succeeds with_tracefs pcount --profile -e '{cs,sched:sched_stat_runtime}' splits steady 50
	expect_equal "$(status_of sched:sched_stat_runtime)" incomplete
	if linux_is_at_least 6.16; then expect_equal "$(status_of cs)" incomplete; fi
}

# The command stops pcount while it works, so that nothing empties the rings.
# shellcheck disable=SC2016
test_a_ring_holds_a_burst_of_faults() {
	need_perf
	need_root
	need_plain_build
	sampled -e page-faults sh -c 'kill -STOP $PPID; splits rare 4500; kill -CONT $PPID'
	expect_no_match 'samples were lost' run.json
	expect_between "$(estimate cold page-faults | cut -d' ' -f1)" 4200 4800
}

# The kernel reports a loss with the ring's next record, and that CPU has none.
# shellcheck disable=SC2016
test_a_loss_that_no_record_follows_is_noticed() {
	need_perf
	need_cpus 2
	last=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $NF }' /proc/self/status)
	succeeds taskset -c "$(first_allowed_cpu)" pcount --profile -e task-clock sh -c \
		'kill -STOP $PPID; taskset -c $0 splits steady 200; kill -CONT $PPID; sleep 0.1' "$last"
	expect_match 'samples were lost'
}

# The faults give so many samples that the clock's lost ones are a small share of all.
# shellcheck disable=SC2016
test_a_bound_allows_for_the_time_of_lost_samples() {
	need_paranoid 2
	need_plain_build
	run unprivileged sh -c 'shift; exec "$@"' sh splits pcount --profile -e task-clock,page-faults \
		--fail-if 'task-clock@cold > 190ms' sh -c 'for i in $(seq 16); do splits rare 25000; done
			kill -STOP $PPID; splits steady 300; kill -CONT $PPID; splits steady 20'
	expect_match '^gate (unjudged|failed)'
}

test_small_rings_lose_few_samples_at_a_high_rate() {
	need_paranoid 2
	need_plain_build
	succeeds unprivileged sh -c 'ulimit -l 64 && exec "$@"' sh \
		pcount --profile --json -o run.json -F 7000 -e task-clock splits steady 200
	expect_truth task-clock 0.8 1.2
}

run_tests
