#!/bin/sh
# -C: where the command's threads and processes run, and that it notices nothing else.
. "$(dirname "$0")/../lib.sh"

# Sets A and B to the first two CPUs that the tests may use.
two_cpus() {
	need_cpus 2
	A=$(where self | tr , ' ' | cut -d' ' -f1)
	B=$(where self | tr , ' ' | cut -d' ' -f2)
}

need_tracing() {
	two_cpus
	can-trace || skip "needs ptrace"
}

# prints TEXT COMMAND...
prints() {
	expected=$1
	shift
	succeeds "$@"
	expect_equal "$(sed 's/ $//' out)" "$expected"
}

test_the_kth_thread_runs_on_the_kth_cpu() {
	need_tracing
	prints "$A $B $A $B" pcount -C "$B,$A" where thread thread thread self
	prints "$A $B $A" unprivileged pcount -C "$A,$A,$B" where thread thread thread
	prints "$A $B" pcount -C "$A,$B" where nested thread
}

test_a_process_that_it_starts_may_use_the_whole_list() {
	need_tracing
	prints "$A,$B $A,$B $B" pcount -C "$A,$B" where fork spawn thread
	prints "$(printf 'TracerPid:\t0')" pcount -C "$A,$B" sh -c 'grep TracerPid /proc/self/status; :'
}

test_exec_starts_the_list_again() {
	need_tracing
	prints "$B $A" pcount -C "$A,$B" env X=1 where thread self
	prints "$A,$B $B $A" pcount -C "$A,$B" where exec self thread self
}

# build NAME ARGUMENTS...: from the C source on standard input.
build() {
	name=$1
	shift
	cat >"$name.c"
	${CC:-cc} -D_GNU_SOURCE -o "$name" "$name.c" "$@" 2>err || skip "cannot build with: $*"
}

test_a_program_that_sizes_itself_sees_the_whole_list() {
	need_tracing
	prints "$A,$B $A $B" pcount -C "$B,$A" where self thread self
	expect_no_match 'did not stay'
}

test_a_program_that_cannot_ask_is_pinned_from_its_start() {
	need_tracing
	build status <<-'END'
		#include <stdio.h>
		int main(void) {
			FILE *file = fopen("/proc/self/status", "r");
			for (int c; (c = getc(file)) != EOF;) putchar(c);
		}
	END
	succeeds pcount -C "$B,$A" ./status
	expect_match "^Cpus_allowed_list:.$B\$" out
}

# Java asks in its second thread, and node after it has started helpers.
test_runtimes_that_schedule_their_own_work_get_the_whole_list() {
	need_tracing
	build libjvm.so -shared -fPIC <<-'END'
		int JNI_CreateJavaVM(void) { return 0; }
	END
	prints "$A,$B $A,$B" pcount -C "$A,$B" env LD_PRELOAD=./libjvm.so where thread self
	expect_match 'Java moves its own work'
	prints "$A,$B $B $A" pcount -C "$A,$B" --skip 1 env LD_PRELOAD=./libjvm.so where thread thread self
	for mark in 'Go __attribute__((used, section(".go.buildinfo"))) char mark[32] = "Go";' \
		'node int node_module_register;'; do
		echo "${mark#* }" | build app -I"$TOP/tests/workloads" "$TOP/tests/workloads/where.c" -pthread
		prints "$A,$B $A,$B $A,$B" pcount -C "$A,$B" ./app self thread self
		expect_match "${mark%% *} moves its own work"
		[ "$(uname -m)" = x86_64 ] || continue
		prints "$A,$B $A,$B $A,$B" pcount --instrument -C "$A,$B" ./app self thread self
	done
}

test_skipped_threads_take_no_place() {
	need_tracing
	prints "$A,$B $B $A,$B $A $A" pcount -C "$A,$B" --skip 3,1 where thread thread thread thread self
	prints "$A $B $A,$B" pcount -C "$A,$B" --skip 0 where thread thread self
	refused 'skip needs -C' pcount --skip 1 true
	refused 'skip: .*first' pcount -C "$A" --skip first true
}

test_busy_threads_beside_an_idle_cpu_are_reported() {
	need_tracing
	[ -r /proc/self/schedstat ] || skip "needs /proc/PID/schedstat"
	succeeds pcount -C "$A,$B" where idle busy spin
	expect_match "busy threads shared CPU $A while CPU $B was idle.*--skip 1\$"
	succeeds pcount -C "$A,$B" --skip 1 where idle busy spin
	expect_no_match 'idle:'
	succeeds pcount -C "$A,$B" where idle spin
	expect_match 'sees only one'
}

test_no_thread_is_lost_among_many() {
	need_tracing
	prints "done" pcount -C "$A,$B" live 600
	expect_no_match 'did not stay'
}

test_the_stops_bound_the_context_switches() {
	need_tracing
	need_kernel_counting
	succeeds pcount -C "$A,$B" -e cs,page-faults where thread
	expect_match "^note: cs: marked as estimated where the tracer's stops"
}

test_one_cpu_needs_no_tracer() {
	two_cpus
	prints "$B $B $B" pcount -C "$B" where self thread fork
	prints "$(printf 'TracerPid:\t0')" pcount -C "$B" grep TracerPid /proc/self/status
}

test_ids_keep_their_meaning_in_a_cpuset() {
	two_cpus
	need taskset
	refused "CPU $A is not allowed for this process; the usable CPUs are $B\$" \
		taskset -c "$B" pcount -C "$A" touch ran
	[ ! -e ran ]
	prints "$B" taskset -c "$B" pcount -C "$B" where self
	prints "$B" taskset -c "$B" pcount -C N:0 where self
}

# shellcheck disable=SC2016 # the command's shell expands them
test_the_environment_for_openmp() {
	need_tracing
	prints 3 pcount -C "$A,$B,$A" sh -c 'echo $OMP_NUM_THREADS'
	prints 7 env OMP_NUM_THREADS=7 OMP_PLACES=cores pcount -C "$A,$B" sh -c 'echo $OMP_NUM_THREADS $OMP_PLACES'
	expect_match 'overrides OMP_PLACES'
}

# MPI libraries start a helper thread before the program's first parallel region.
test_openmp_workers_get_their_cpus_whatever_else_starts() {
	need_tracing
	for linking in -pthread -static; do
		build omp -fopenmp $linking <<-'END'
			#include <pthread.h>
			#include <stdio.h>
			#include <unistd.h>
			int sched_getcpu(void), omp_get_thread_num(void), cpus[2];
			void *help(void *unused) { pause(); return unused; }
			int main(int argc, char **argv) {
				pthread_t helper;
				while (--argc) pthread_create(&helper, NULL, help, argv);
				#pragma omp parallel
				cpus[omp_get_thread_num()] = sched_getcpu();
				return printf("%d %d", cpus[0], cpus[1]) < 0;
			}
		END
		prints "$B $A" env OMP_PROC_BIND=true pcount -C "$B,$A" ./omp
		prints "$B $A" pcount -C "$B,$A" ./omp helper
		prints "$A $B" pcount -C "$A,$B" ./omp three helper threads
		expect_no_match 'did not stay'
		[ "$(uname -m)" = x86_64 ] || continue
		prints "$B $A" pcount --instrument -C "$B,$A" ./omp helper
	done
}

test_an_instrumented_command_is_reported_if_it_leaves_its_cpu() {
	two_cpus
	need_perf
	need taskset
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	succeeds pcount --instrument -C "$A" taskset -c "$B" true
	expect_match 'moved itself off the CPUs of -C'
}

test_a_thread_that_moves_itself_is_reported() {
	need_tracing
	succeeds pcount -C "$A,$B" where stray thread
	expect_match "1 of the command's threads did not stay"
}

test_signals_and_exit_status_pass_through() {
	need_tracing
	run pcount -C "$A,$B" sh -c 'trap "exit 43" USR1; kill -USR1 $$; sleep 5'
	expect_status 43
	run pcount -C "$A,$B" sh -c 'kill -TERM $$'
	expect_status 143
	run pcount -C "$A,$B" ./no-such-command
	expect_status 127
}

is_stopped() { grep -q '^State:.[tT]' "/proc/$1/status"; }

test_a_stopped_command_stays_stopped_until_continued() {
	need_tracing
	pcount -C "$A,$B" sh -c 'echo $$ >pid; kill -STOP $$; touch continued' 2>err &
	wait_for test -s pid
	wait_for is_stopped "$(cat pid)"
	sleep 0.2
	[ ! -e continued ]
	wait_for sh -c "kill -CONT $(cat pid); test -e continued"
	wait $!
}

test_a_refusal_of_ptrace_is_explained() {
	need_tracing
	need strace
	need_plain_build
	refused 'needs ptrace.*strace -f' strace -f -o /dev/null pcount -C "$A,$B" touch ran
	[ ! -e ran ]
}

run_tests
