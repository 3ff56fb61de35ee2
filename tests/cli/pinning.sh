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
	prints "$B $A $B $A $B" pcount -C "$B,$A" where self thread thread thread self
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
	prints "$A $B" pcount -C "$A,$B" env X=1 where self thread
	prints "$A $B" pcount -C "$A,$B" where exec self thread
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

test_openmp_and_static_programs() {
	need_tracing
	cat >omp.c <<-'END'
		int sched_getcpu(void), omp_get_thread_num(void), printf(const char *, ...), cpus[2];
		int main(void) {
			#pragma omp parallel
			cpus[omp_get_thread_num()] = sched_getcpu();
			return printf("%d %d", cpus[0], cpus[1]) < 0;
		}
	END
	${CC:-cc} -fopenmp -static -o omp omp.c 2>err || skip "needs a compiler with static OpenMP"
	prints "$B $A" env OMP_PROC_BIND=true pcount -C "$B,$A" ./omp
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
