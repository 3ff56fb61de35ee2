#!/bin/sh
# --function under --instrument.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

# follow NAMES COMMAND...
follow() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	names=$1
	shift
	succeeds pcount --instrument -e instructions,flops --function "$names" "$@"
}

expect_calls() { expect_equal "$1 $(cell "$1" calls)" "$1 $2"; }
expect_counts() { expect_equal "$(cell "$1" calls) $(cell "$1" instructions) $(cell "$1" flops)" "$2"; }

# ./app MODE: spin(n) has 3n + 1 instructions and n FLOPs, and down(n) has 4n + 3 instructions.
build_app() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	cat >app.c <<-'END'
		#include <pthread.h>
		#include <signal.h>
		#include <string.h>
		#include <sys/time.h>
		#include <ucontext.h>
		#include <unistd.h>
		#define FUNCTION(name, code) \
			void name(long); __asm__(".text; .type " #name ", @function; " #name ": " code);
		FUNCTION(spin, "addsd %xmm0, %xmm0; dec %rdi; jnz spin; ret")
		FUNCTION(down, "dec %rdi; js 1f; call down; 1: ret")
		FUNCTION(tail, "mov $10, %edi; jmp spin")
		FUNCTION(die, "mov $39, %eax; syscall; mov %eax, %edi; mov $9, %esi; mov $62, %eax; syscall")
		static void *work(void *unused) { for (int i = 0; i < 5000; i++) spin(100); return unused; }
		static void on_signal(int number) { spin(number); }
		__attribute__((noinline)) void interrupted(void) { raise(SIGUSR1); spin(1000); __asm__(""); }
		static ucontext_t outside, inside;
		static void *home[5];
		__attribute__((noinline)) void jumps(void) { __builtin_longjmp(home, 1); }
		__attribute__((noinline)) void yields(void) { swapcontext(&inside, &outside); }
		int main(int count, char **words) {
			char stack[1 << 16];
			pthread_t threads[3];
			if (!strcmp(words[1], "threads")) {
				for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
				for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
			} else if (!strcmp(words[1], "altstack")) {
				sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
				sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
				interrupted();
			} else if (!strcmp(words[1], "coroutine")) {
				getcontext(&inside);
				inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
				makecontext(&inside, yields, 0);
				swapcontext(&outside, &inside);
			} else if (!strcmp(words[1], "own-switch")) {
				static char other[1 << 16];
				getcontext(&inside);
				inside.uc_stack = (stack_t){.ss_sp = other, .ss_size = sizeof other};
				makecontext(&inside, jumps, 0);
				if (!__builtin_setjmp(home)) setcontext(&inside);
			} else if (!strcmp(words[1], "die")) {
				die(0);
			} else {
				spin(5), down(50), tail(0);
			}
			return count != 2;
		}
	END
	${CC:-cc} -O2 -o app app.c -pthread
}

test_loops_recursion_and_tail_calls_are_exact() {
	build_app
	follow spin,down,tail ./app plain
	expect_counts spin '2 47 15'
	expect_counts down '1 203 0'
	expect_counts tail '1 33 10'
}

test_no_call_is_missed_among_threads() {
	build_app
	follow spin --per-thread ./app threads
	expect_counts spin '15000 4515000 1500000'
	expect_equal "$(grep -c ' 5000 .* 1505000 ' err)" 3
}

test_statistics_are_by_call() {
	need jq
	build_app
	follow spin -Stats 1 --json -o run.json ./app plain
	expect_equal "$(jq -c '.regions[0].events[0] | [.. | .min?, .max? | numbers][:2]' run.json)" '[16,31]'
}

test_it_works_through_a_script_and_with_no_ptrace() {
	build_app
	follow down sh -c './app plain; ./app plain; grep -q "TracerPid:.0" /proc/self/status'
	expect_counts down '2 406 0'
}

test_a_handler_on_a_higher_stack_is_part_of_the_call() {
	build_app
	follow interrupted ./app altstack
	expect_equal "$(cell interrupted calls) $(cell interrupted flops)" '1 1010'
}

test_a_call_counts_until_its_process_is_killed() {
	build_app
	follow die sh -c './app die; ./app plain'
	expect_counts die '1 6 0'
	expect_match 'die: a call never returned'
}

test_a_coroutine_makes_the_counts_incomplete() {
	build_app
	follow yields ./app coroutine
	expect_match 'yields: its counts are incomplete'
	follow jumps ./app own-switch
	expect_match 'jumps: its counts are incomplete'
}

test_calls_that_fork_jump_and_exec() {
	follow hot calls fork
	expect_calls hot 2
	follow hot calls spawn 3
	expect_calls hot 3
	follow hot,leave calls exec
	expect_match 'leave: a call never returned'
	follow leave calls -t 2 longjmp 3
	expect_calls leave 6
	expect_no_match incomplete
	follow leave calls fork-inside
	expect_calls leave 1
	follow tiny calls -a -t 4 tiny 300
	expect_calls tiny 1200
}

test_an_exception_ends_the_calls_that_it_leaves() {
	need c++
	cat >app.cc <<-'END'
		volatile double x = 1;
		__attribute__((noinline)) void fail() { x = x + 1; throw 1; }
		int main() { for (int i = 0; i < 3; i++) try { fail(); } catch (int) { x = x * 2; } }
	END
	c++ -O2 -o app app.cc
	follow fail ./app
	expect_equal "$(cell fail calls) $(cell fail flops)" '3 3'
}

test_libraries_that_are_opened_and_code_that_is_chosen_at_load_time() {
	getconf GNU_LIBC_VERSION >/dev/null || skip "needs glibc"
	cat >library.c <<-'END'
		volatile double x = 1;
		static void version(void) { x = x + 1; }
		static void (*choose(void))(void) { return version; }
		void chosen(void) __attribute__((ifunc("choose")));
		__attribute__((noinline)) void late(void) { chosen(), chosen(), x = x * 2; }
	END
	cat >app.c <<-'END'
		#include <dlfcn.h>
		int main(void) {
			for (int i = 0; i < 2; i++) {
				void *library = dlopen("./library.so", RTLD_NOW);
				((void (*)(void))dlsym(library, "late"))(), dlclose(library);
			}
		}
	END
	${CC:-cc} -O2 -shared -fPIC -o library.so library.c
	${CC:-cc} -o app app.c -ldl
	follow late,chosen ./app
	expect_equal "$(cell late calls) $(cell late flops) $(cell chosen calls) $(cell chosen flops)" '2 6 4 4'
}

test_a_missing_name_is_an_error() {
	build_app
	refused "no function 'spinn' in app.*spin" pcount --instrument --function spinn sh -c './app plain; env true'
}

run_tests
