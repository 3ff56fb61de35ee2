#!/bin/sh
# shellcheck disable=SC2016 # jq's variables
# --profile under --instrument.
. "$(dirname "$0")/../lib.sh"

need_exact_profiles() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	need jq
}

# profile COMMAND...: into run.json. Whatever the command does, its functions add up to the total.
profile() {
	need_exact_profiles
	echo "$*" >trying
	run pcount --instrument -e instructions,flops,loads,system-calls --profile --json -o run.json "$@"
	expect_equal "$(jq -c '[range(4) as $i | [.functions[].events[$i].value] | add]' run.json)" \
		"$(jq -c '[.events[:4][].value]' run.json)"
}

# of FUNCTION: its calls, instructions, and instructions with callees.
of() {
	jq -r --arg name "$1" '.functions[] | select(.name == $name) |
		"\(.calls) \(.events[0].value) \(.inclusive[0].value)"' run.json
}

folded() { succeeds pcount --from run.json --folded folded; }

# ./app MODE: spin(n) has 3n + 1 instructions, and down(n) has 4n + 3.
build_app() {
	need_exact_profiles
	cat >app.c <<-'END'
		#include <pthread.h>
		#include <setjmp.h>
		#include <signal.h>
		#include <string.h>
		#include <sys/time.h>
		#include <sys/wait.h>
		#include <ucontext.h>
		#include <unistd.h>
		#define FUNCTION(name, code) void name(long); \
			__asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name);
		#define CALLER(name, code) __attribute__((noinline)) void name(void) { code; __asm__(""); }
		FUNCTION(spin, "addsd %xmm0, %xmm0; dec %rdi; jnz spin; ret")
		FUNCTION(down, "dec %rdi; js 1f; call down; 1: ret")
		FUNCTION(tail, "mov $10, %edi; jmp spin")
		FUNCTION(twice, "mov $1, %edi; call spin; mov $2, %edi; lea spin(%rip), %rax; call *%rax; ret")
		FUNCTION(crash, "nop; nop; mov 0, %eax; nop; ret")
		static jmp_buf back;
		static ucontext_t outside, inside;
		CALLER(leaves, longjmp(back, 1))
		CALLER(after, spin(1000))
		CALLER(forks, if (fork()) wait(0); else after())
		CALLER(yields, swapcontext(&inside, &outside); after())
		static void *work(void *unused) { for (int i = 0; i < 300000; i++) twice(0); return unused; }
		static void on_signal(int number) { (void)number; }
		int main(int count, char **words) {
			static char stack[1 << 16];
			pthread_t other;
			if (!strcmp(words[1], "signals")) {
				signal(SIGALRM, on_signal);
				setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
				pthread_create(&other, 0, work, 0), work(0), pthread_join(other, 0);
			} else if (!strcmp(words[1], "longjmp")) {
				if (!setjmp(back)) leaves();
				after();
			} else if (!strcmp(words[1], "fork")) {
				forks();
			} else if (!strcmp(words[1], "coroutine")) {
				getcontext(&inside);
				inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
				inside.uc_link = &outside;
				makecontext(&inside, yields, 0);
				swapcontext(&outside, &inside), swapcontext(&outside, &inside);
			} else if (!strcmp(words[1], "crash")) {
				crash(0);
			} else {
				spin(5), down(50), tail(0), twice(0);
			}
			return count != 2;
		}
	END
	${CC:-cc} -O2 -o app app.c -pthread
}

test_calls_and_instructions_are_exact() {
	build_app
	profile ./app plain
	expect_equal "$(of spin), $(of down), $(of tail), $(of twice)" '4 58 58, 51 203 203, 1 2 2, 1 6 17'
	expect_no_match unsampled run.json
	expect_equal "$(jq -c '[.functions[].events[].status] | unique' run.json)" '["exact"]'
	expect_match 'merged where functions recurse' run.json
}

test_threads_and_signals_lose_nothing() {
	build_app
	profile ./app signals
	expect_equal "$(of twice | cut -d' ' -f1,2) $(of spin | cut -d' ' -f2)" '600000 3600000 6600000'
}

test_short_processes_add_up() {
	build_app
	profile sh -c 'for i in 1 2 3 4 5 6 7 8; do ./app plain & done; wait'
	expect_equal "$(of down)" '408 1624 1624'
}

test_a_program_that_was_replaced_does_not_get_the_new_ones_names() {
	build_app
	${CC:-cc} -O1 -o new app.c -pthread
	cp app old
	for replace in 'rm app; cp new app' 'cp new app'; do
		cp old app
		profile sh -c "./app plain; $replace; ./app plain"
		expect_equal "$(of down)" '51 203 203'
		expect_match '"name": *"\[app' run.json
	done
}

test_a_crash_counts_up_to_its_instruction() {
	build_app
	profile ./app crash
	expect_equal "$(of crash)" '1 2 2'
}

test_paths_are_right_after_longjmp_and_fork() {
	build_app
	profile ./app longjmp
	folded
	expect_match ';main;after;spin 3001$' folded
	profile ./app fork
	folded
	expect_match ';main;forks;after;spin 3001$' folded
}

test_a_coroutine_has_no_false_callers() {
	build_app
	profile ./app coroutine
	folded
	expect_match '^\[truncated\];yields;after;spin 3001$' folded
	expect_match 'switched stacks' run.json
}

test_a_loop_that_was_not_vectorised_is_plain_to_see() {
	need_exact_profiles
	cat >app.c <<-'END'
		double a[1024], b[1024], sum;
		int main(void) {
			for (int i = 0; i < 1024; i++) a[i] = b[i] + 1;
			__asm__ volatile("" : : : "memory");
			for (int i = 0; i < 1024; i++) sum += a[i];
		}
	END
	${CC:-cc} -O3 -g -o app app.c
	succeeds pcount --instrument -g FLOPS_DP --profile ./app
	expect_match '^ +app.c:3 .* 100\.0'
	succeeds pcount --instrument --profile --json -o run.json ./app
	expect_equal "$(jq -c '[.functions[] | select(.name == "main").lines[] | select(.events[4].value > 0) |
		[.line, .events[4].value, .events[5].value]] | sort' run.json)" '[[3,1024,1024],[5,1024,0]]'
}

test_one_more_statement_is_found_at_its_line() {
	need_exact_profiles
	mkdir old new
	for side in old new; do
		awk -v side=$side 'BEGIN {
			print "volatile long x;"
			for (i = 0; i < 200; i++) {
				printf "__attribute__((noinline)) void f%d(void) {\nx += %d;\n", i, i
				if (side == "new" && i == 77) print "x *= 3;"
				print "}"
			}
			print "int main(void) { for (int i = 0; i < 100; i++) {"
			for (i = 0; i < 200; i++) printf "f%d();\n", i
			print "} }"
		}' >$side/app.c
		(cd $side && ${CC:-cc} -O2 -g -o app app.c)
	done
	succeeds pcount --instrument -e instructions --profile --json -o run.json --vs new/app old/app
	jq -c '.comparisons[0]' run.json >trying
	expect_equal "$(jq -c '[.comparisons[0].lines[] | [.region, .line]]' run.json)" '[["f77",235]]'
}

run_tests
