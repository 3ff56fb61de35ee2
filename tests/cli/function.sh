#!/bin/sh
# --function, on software events.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

# More entries than debug registers, so that threads must step past breakpoints in the code.
TOO_MANY=nap,rounds,both,odd_load

need_tracing() {
	need_perf
	can-trace || skip "needs ptrace"
}

# trace NAMES ARGUMENTS_OF_CALLS...
trace() {
	need_tracing
	names=$1
	shift
	succeeds pcount -e page-faults --function "$names" calls "$@"
	expect_match '^done' out
}

# expect_calls NAME CALLS FAULTS: a first call also faults in some code and stack.
expect_calls() {
	expect_equal "$1 $(cell "$1" calls)" "$1 $2"
	expect_between "$(cell "$1" page-faults)" "$3" $(($3 + 20))
}

# build COMPILER ARGUMENTS...: the program ./app
build() {
	need_tracing
	"$@" -o app 2>err || skip "cannot build with: $*"
}

# shellcheck disable=SC2086 # CC may have options
build_calls() { build ${CC:-cc} -O2 -D_GNU_SOURCE "$TOP/tests/workloads/calls.c" -pthread "$@"; }

test_two_threads_as_an_unprivileged_user() {
	need_tracing
	unprivileged can-count user || skip "needs perf_event_open without privilege"
	succeeds unprivileged pcount -e page-faults --function hot calls -t 2 hot 10
	expect_calls hot 20 2000
	expect_between "$(total page-faults)" 8000 8500
}

test_a_refused_event_is_refused_in_functions_too() {
	need_tracing
	succeeds launch seccomp 1 pcount -x, -e cs --function hot calls hot
	expect_match '^<not supported>,,cs@hot'
	expect_match 'regions have none'
}

test_a_call_that_cannot_be_followed_is_not_taken_for_none() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64, where _start has no return address"
	trace _start tiny
	expect_match '_start: its counts are incomplete'
	expect_no_match 'never called'
}

test_nested_functions() {
	trace cold,both,hot,hot hot 3
	expect_calls hot 3 300
	expect_calls cold 3 900
	expect_calls both 3 1200
}

test_recursion_counts_as_the_outermost_call() {
	trace deep recursion 3
	expect_calls deep 3 300
	for names in deep "deep,$TOO_MANY"; do
		trace "$names" -t 2 recursion 3
		expect_calls deep 6 600
	done
}

test_no_call_is_missed_among_threads_and_signals() {
	for names in tiny "tiny,$TOO_MANY"; do
		trace "$names" -a -t 4 tiny 300
		expect_calls tiny 1200 0
	done
}

test_instructions_that_depend_on_their_address() {
	odd='load address jump branch call call_pointer compare atomic'
	trace "$(echo "return seven $odd" | sed 's/^/odd_/; s/ /,odd_/g')" -a -t 3 odd 30
	for name in $odd; do
		expect_calls "odd_$name" 90 0
	done
	expect_calls odd_return 180 0
	trace odd_return,odd_seven -t 3 odd 30
	expect_calls odd_return 180 0
}

test_forks_and_other_programs_count_too() {
	trace hot fork
	expect_calls hot 2 200
	trace hot spawn 3
	expect_calls hot 3 300
	trace hot,leave exec
	expect_calls hot 1 100
	expect_match 'leave: a call never returned'
}

test_a_child_forked_inside_returns_unharmed() {
	trace leave fork-inside
	expect_calls leave 1 100
	expect_match 'leave: the threads and processes that it starts'
}

test_longjmp_ends_a_call_only_if_it_leaves_it() {
	trace leave longjmp 3
	expect_calls leave 3 300
	trace leave -t 2 longjmp 3
	expect_calls leave 6 600
	trace leave longjmp-within
	expect_calls leave 1 200
	expect_no_match incomplete
}

test_a_call_that_is_left_unseen_is_marked() {
	trace odd_escape unseen-jump 2
	expect_match 'odd_escape: its counts are incomplete'
}

test_markers_and_functions_together_keep_apart() {
	need_tracing
	need_plain_build
	succeeds pcount -m -e page-faults --function main marked begin main pages 5 end main empty main
	expect_equal "$(cell main calls) $(cell 'main()' calls)" '2 1'
	expect_match 'marked regions include'
}

test_exit_ends_a_call() {
	trace leave -t 2 thread-exit
	expect_calls leave 2 200
	expect_no_match 'incomplete|never returned'
	trace leave -t 2 thread-cancel
	expect_equal "$(cell leave calls)" 2
	expect_no_match incomplete
	run pcount -e page-faults --function leave calls exit
	expect_status 33
	expect_calls leave 1 100
	expect_no_match incomplete
}

# Coroutines that switch stacks in their own code, as most libraries of them do.
test_calls_in_coroutines_are_right_or_marked() {
	cat >app.c <<-'END'
		#include <pthread.h>
		#include <ucontext.h>
		#include "work.h"
		#define TRACED __attribute__((noinline))
		void *home[5], *places[2][5];
		char stacks[2][1 << 16];
		int now, mode;
		TRACED void jump(void **to) { __builtin_longjmp(to, 1); }
		TRACED void swap(void **from, void **to) { if (!__builtin_setjmp(from)) jump(to); }
		TRACED void yield(void) { swap(places[now], home); }
		TRACED void task(int depth) {
			touch_pages(10);
			if (depth) task(depth - 1); else if (mode != 'n') yield();
			__asm__ volatile("" : : : "memory");
		}
		void body(void) { yield(); task(2); for (;;) yield(); }
		TRACED void start(void) {
			ucontext_t context;
			getcontext(&context);
			context.uc_stack = (stack_t){.ss_sp = stacks[!now], .ss_size = sizeof *stacks};
			makecontext(&context, body, 0);
			if (!__builtin_setjmp(home)) setcontext(&context);
		}
		void *resume(void *unused) { swap(home, places[now]); return unused; }
		int main(int argc, char **argv) {
			pthread_t other;
			mode = *argv[argc - 1];
			for (now = 0; now < 2; now++) start();
			for (int i = 0; i < 4; i++) {
				now = mode == 'm' ? 0 : i % 2;
				if (mode == 'm' && i == 1) pthread_create(&other, 0, resume, 0), pthread_join(other, 0);
				else resume(0);
			}
		}
	END
	# shellcheck disable=SC2086 # CC may have options
	build ${CC:-cc} -O1 -fcf-protection=none -I"$TOP/tests/workloads" app.c -pthread
	succeeds pcount -e page-faults --function task ./app never-yields
	expect_calls task 2 60
	for mode in yields migrates; do
		succeeds pcount -e page-faults --function task ./app $mode
		expect_match 'task: its counts are incomplete'
		expect_match '^ *task +[0-9]+ +[0-9.e-]+\?'
	done
}

test_go_code_is_refused() {
	cat >app.c <<-'END'
		__attribute__((used, section(".go.buildinfo"))) char mark[32] = "Go";
		void work(void) __asm__("main.work");
		void work(void) {}
		void in_c(void) {}
		int main(void) { work(), in_c(); }
	END
	# shellcheck disable=SC2086 # CC may have options
	build ${CC:-cc} app.c
	refused 'main.work is Go code.*goroutines' pcount --function main.work ./app
	succeeds pcount -e page-faults --function in_c ./app
	expect_calls in_c 1 0
}

# ./app LIBRARY...: opens each in turn, calls its run() in a thread, and closes it.
build_opener() {
	cat >library.c <<-'END'
		#include "work.h"
		__attribute__((noinline)) void NAME(void) { touch_pages(100); }
		__attribute__((constructor)) static void begin(void) { NAME(); }
		static void version(void) { touch_pages(50); }
		static void (*choose(void))(void) { return version; }
		#ifdef __GLIBC__
		void chosen(void) __attribute__((ifunc("choose")));
		#else
		void chosen(void) { choose()(); }
		#endif
		void *run(void *unused) { NAME(), chosen(); return unused; }
	END
	cat >app.c <<-'END'
		#include <dlfcn.h>
		#include <pthread.h>
		int main(int argc, char **argv) {
			for (int i = 1; i < argc; i++) {
				void *library = dlopen(argv[i], RTLD_NOW);
				pthread_t thread;
				if (!library || pthread_create(&thread, 0, dlsym(library, "run"), 0)) return 1;
				pthread_join(thread, 0), dlclose(library);
			}
		}
	END
	# shellcheck disable=SC2086 # CC may have options
	for name in late other; do
		build ${CC:-cc} -shared -fPIC -DNAME=$name -I"$TOP/tests/workloads" library.c
		mv app $name.so
	done
	# shellcheck disable=SC2086
	build ${CC:-cc} -s app.c -ldl -pthread
}

test_a_function_is_found_when_its_library_is_opened() {
	build_opener
	succeeds pcount -e page-faults --function late,chosen ./app ./other.so ./late.so ./other.so
	expect_calls late 2 200
	expect_calls chosen 3 150
	succeeds pcount -e page-faults --function late,missing ./app ./late.so
	expect_calls late 2 200
	expect_match "note: no function 'missing'"
	refused "no function 'late' in app" pcount --function late ./app ./other.so
}

test_no_call_is_missed_among_many_threads() {
	need_tracing
	succeeds pcount -e page-faults --function tick live 200
	expect_equal "$(cell tick calls)" 400
	succeeds pcount -e page-faults --function tick live 200 orphan
	wait_for grep -q '^done' out
}

test_a_time_that_is_mostly_stops_is_marked_and_saved() {
	need_tracing
	need jq
	succeeds pcount -e page-faults --metric rate=page-faults/time --function main,tiny --json \
		-o run.json calls tiny 1000
	expect_equal "$(jq -c '.regions[0] | [.elapsed_status, .elapsed_error95 >= .elapsed_s,
		.events[0].status, .metrics[0].status]' run.json)" '["estimated",true,"exact","estimated"]'
	succeeds pcount --from run.json
	expect_match '^ *main +1 +[0-9.e-]+~'
}

test_a_slow_down_is_told_while_it_happens() {
	start_endless_calls
	wait_for grep -q 'slowing the command down: tiny is called' err
	expect_clean_end
	wait $!
}

test_cpp_names_and_exceptions() {
	cat >app.cc <<-'END'
		#include <sys/mman.h>
		#define mmap (char *)mmap
		#include "work.h"
		#define TRACED __attribute__((noinline))
		struct Cleanup { ~Cleanup() { touch_pages(300); } };
		namespace app {
		template <class T> struct Grid { TRACED void solve(T) { touch_pages(100); } };
		TRACED void fail(int n) { touch_pages(100); throw n; }
		TRACED void recover() { try { fail(1); } catch (int) { touch_pages(100); } }
		}
		TRACED void middle() { Cleanup cleanup; app::fail(2); }
		int main() {
			try { throw 0; } catch (int) {}
			app::Grid<int>().solve(1), app::Grid<double>().solve(2);
			for (int i = 0; i < 3; i++)
				try { middle(); } catch (int) { app::recover(); }
		}
	END
	build c++ -O2 -I"$TOP/tests/workloads" app.cc
	succeeds pcount -e page-faults --function solve,app::fail,recover ./app
	expect_calls solve 2 200
	expect_calls app::fail 6 600
	expect_calls recover 3 600
	expect_no_match incomplete
}

test_static_and_fixed_address_programs() {
	for linking in -no-pie -static; do
		build_calls "$linking"
		succeeds pcount -e page-faults --function leave,strcmp ./app longjmp 2
		expect_calls leave 2 200
		expect_between "$(cell strcmp calls)" 5 100
	done
}

test_a_function_whose_code_is_chosen_at_load_time() {
	trace strcmp tiny
	expect_between "$(cell strcmp calls)" 2 20
}

test_a_library_function_under_a_real_program() {
	need_tracing
	grep -q 'libc\.' "$(command -v sort)" || skip "needs a sort that links libc"
	awk 'BEGIN { for (i = 0; i < 300; i++) print (i * 7919) % 1009 }' >numbers
	succeeds pcount -e page-faults --function malloc,memcmp,strlen sort numbers
	sort numbers | cmp - out
	expect_between "$(cell malloc calls)" 1 10000
}

test_a_missing_name_is_refused_before_any_work() {
	need_tracing
	refused "no function 'bothh' in calls .*misspelt, inlined.*did you mean both" \
		pcount --function hot,bothh calls until-stopped
	[ ! -e begun ]
	refused 'is a variable' pcount --function environ calls hot
	refused 'empty name' pcount --function hot,,cold calls hot
}

test_a_stripped_program_is_named_as_such() {
	build_calls -s
	refused 'the program is stripped' pcount --function hot ./app hot
	expect_equal "$(cat out)" ""
}

test_a_function_that_is_never_called() {
	trace nap hot
	expect_equal "$(cell nap calls)" 0
	expect_match 'nap was never called'
}

test_the_programs_own_traps_reach_it() {
	trace tiny -t 2 trap 5
	expect_match 'with 10 traps' out
	expect_calls tiny 10 0
}

test_stops_are_not_passed_off_as_the_functions() {
	need_tracing
	need_kernel_counting
	succeeds pcount -e cs --function nap calls -t 2 nap 20
	expect_between "$(cell nap cs)" 30 78
	succeeds pcount -e task-clock --function tiny calls tiny 200
	expect_match "estimated where the tracer's stops.*markers"
}

test_per_thread_and_pinned() {
	need_tracing
	succeeds pcount -C N --per-thread -e page-faults --function hot calls -t 2 hot 2
	expect_calls hot 4 400
	expect_equal "$(grep -Ec '^ *hot +[0-9]+ +calls +2 ' err)" 2
}

is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

expect_clean_end() {
	touch stop
	wait_for grep -q '^done, with 0 traps' out
}

test_background_children_are_left_clean() {
	need_tracing
	for names in tiny "tiny,$TOO_MANY"; do
		succeeds pcount -e page-faults --function "$names" calls -b -t 2 until-stopped
		expect_between "$(cell tiny calls)" 1 1e9
		expect_clean_end
		rm begun stop
	done
}

start_endless_calls() {
	need_tracing
	pcount -e page-faults --function tiny calls -t 2 until-stopped >out 2>err &
	wait_for test -s begun
}

test_the_program_dies_if_pcount_is_killed() {
	start_endless_calls
	kill -s KILL $!
	wait_for is_gone "$(head -n 1 begun)"
	expect_equal "$(cat out)" ""
}

test_term_reaches_a_busy_program() {
	start_endless_calls
	kill $!
	wait $! || expect_equal "$(kill -l $?)" TERM
	expect_between "$(cell tiny calls)" 1 1e9
}

test_stop_and_continue() {
	start_endless_calls
	for signal in STOP CONT STOP CONT STOP CONT; do
		kill -s $signal "$(head -n 1 begun)"
		sleep 0.02
	done
	expect_clean_end
	wait $!
}

run_tests
