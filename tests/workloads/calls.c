/*
 * usage: calls [-t THREADS] [-a] [-b] SCENE [N]
 * Calls functions with known counts in the ways that --function must follow: a scene N times, in
 * each of that many threads or else itself. With -a a timer's signals come all the while.
 * With -b the work goes on in the background.
 */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "work.h"

#if defined(__clang__)
#define TRACED __attribute__((noinline, used)) static
#else
#define TRACED __attribute__((noipa)) static
#endif
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" : : : "memory")

enum { MAX_THREADS = 64, ROUNDS = 100000 };

static size_t n;
static _Thread_local jmp_buf outside;
static atomic_long traps;
static char *self;

TRACED void hot(void)
{
	touch_pages(100);
}

TRACED void cold(void)
{
	touch_pages(300);
}

TRACED void both(void)
{
	hot();
	cold();
	STAY();
}

TRACED void tiny(void)
{
	STAY();
}

TRACED void rounds(size_t count)
{
	loop(count);
}

TRACED void nap(void)
{
	usleep(1000);
	STAY();
}

TRACED void deep(size_t depth)
{
	touch_pages(10);
	if (depth > 1)
		deep(depth - 1);
	STAY();
}

/* Does 100 pages, and then something that may never come back. */
TRACED void leave(void (*how)(void))
{
	touch_pages(100);
	how();
	STAY();
}

/*
 * Functions whose first instruction, or the first after a call of odd_return, depends on where it
 * is or is hard to step. Each gives 7.
 */
#define ODD_FUNCTIONS(X) \
	X(load) X(address) X(jump) X(branch) X(call) X(call_pointer) X(compare) X(atomic)
#define ASM_FUNCTION(name, code) __asm__(".text\n.globl odd_" #name "\nodd_" #name ": " code "\n");
#if defined(__aarch64__)
__asm__(".text\n.balign 8\nliteral: .quad 7\n.data\n.balign 8\nvariable: .quad 7\n.text\n");
ASM_FUNCTION(seven, "mov x0, 7; ret")
ASM_FUNCTION(return, "ret")
ASM_FUNCTION(load, "ldr x16, literal; mov x0, x16; ret")
ASM_FUNCTION(address, "adrp x0, variable; ldr x0, [x0, :lo12:variable]; ret")
ASM_FUNCTION(jump, "b odd_seven")
ASM_FUNCTION(branch, "cbnz x0, odd_seven; ret")
ASM_FUNCTION(call, "mov x9, x30; bl odd_return; bl odd_seven; ret x9")
ASM_FUNCTION(call_pointer, "adr x10, odd_seven; mov x9, x30; bl odd_return; blr x10; ret x9")
ASM_FUNCTION(compare, "ldr d0, literal; fmov x0, d0; ret")
ASM_FUNCTION(atomic, "ldxr x17, [sp]; stxr w2, x17, [sp]; cbnz w2, odd_atomic; b odd_seven")
ASM_FUNCTION(escape, "add x30, x30, 4; ret")
ASM_FUNCTION(skip, "mov x9, x30; bl odd_escape; nop; ret x9")
#else
__asm__(".data\nvariable: .quad 7\npointer: .quad odd_seven\n.text\n");
ASM_FUNCTION(seven, "mov $7, %eax; ret")
ASM_FUNCTION(return, "ret")
ASM_FUNCTION(load, "mov variable(%rip), %rsi; mov %rsi, %rax; ret")
ASM_FUNCTION(address, "lea variable(%rip), %r8; mov (%r8), %rax; ret")
ASM_FUNCTION(jump, "jmp odd_seven")
ASM_FUNCTION(branch, "jmp *pointer(%rip)")
ASM_FUNCTION(call, "call odd_return; call odd_seven; ret")
ASM_FUNCTION(call_pointer, "call odd_return; call *pointer(%rip); ret")
ASM_FUNCTION(compare, "cmpq $7, variable(%rip); mov $0, %eax; je odd_seven; ret")
ASM_FUNCTION(atomic, "lock orq $0, variable(%rip); jmp odd_seven")
ASM_FUNCTION(escape, "incq (%rsp); ret")
ASM_FUNCTION(skip, "call odd_escape; nop; ret")
#endif
#define DECLARE(name) long odd_##name(long);
ODD_FUNCTIONS(DECLARE)
/* Calls odd_escape, which comes back to one instruction past its return address. */
void odd_skip(void);

static void call_odd_functions(void)
{
#define CHECK(name)             \
	if (odd_##name(1) != 7) \
		errx(1, "odd_" #name " went wrong");
	ODD_FUNCTIONS(CHECK)
}

static void recurse(void)
{
	deep(10);
	cold();
}

static void jump_out(void)
{
	longjmp(outside, 1);
}

static void jump_within(void)
{
	if (!setjmp(outside))
		jump_out();
	touch_pages(100);
}

static void leave_by_longjmp(void)
{
	if (!setjmp(outside))
		leave(jump_out);
	cold();
}

static void end_program(void)
{
	exit(33);
}

static void end_thread(void)
{
	pthread_exit(NULL);
}

static void cancel_thread(void)
{
	pthread_cancel(pthread_self());
	pthread_testcancel();
}

static void become_hot(void)
{
	execlp(self, self, "hot", "1", (char *)NULL);
}

static void expect_clean_child(void)
{
	int status;

	if (wait(&status) < 0 || status)
		errx(1, "a child failed");
}

static void fork_hot(void)
{
	hot();
	if (!fork()) {
		hot();
		_exit(0);
	}
	expect_clean_child();
}

static void fork_and_return_twice(void)
{
	if (fork())
		expect_clean_child();
}

static void spawn_hot(void)
{
	pid_t child;

	posix_spawnp(&child, self, NULL, NULL, (char *[]){self, (char[]){"hot"}, NULL}, environ);
	expect_clean_child();
}

static void count_signal(int signal)
{
	traps += signal == SIGTRAP;
}

static void trap_after_call(void)
{
	tiny();
	raise(SIGTRAP);
}

/* Writes its pid to a file named begun, and calls until there is one named stop. */
static void call_until_stopped(void)
{
	tiny();
	dprintf(open("begun", O_CREAT | O_WRONLY | O_APPEND, 0666), "%d\n", getpid());
	while (access("stop", F_OK))
		tiny();
}

static void call_rounds(void)
{
	rounds(ROUNDS);
}

static const struct scene {
	const char *name;
	void (*work)(void);
	bool is_inside; /* of leave() */
} scenes[] =
	{
		{"hot", both, false},
		{"tiny", tiny, false},
		{"nap", nap, false},
		{"rounds", call_rounds, false},
		{"recursion", recurse, false},
		{"odd", call_odd_functions, false},
		{"longjmp", leave_by_longjmp, false},
		{"unseen-jump", odd_skip, false},
		{"fork", fork_hot, false},
		{"spawn", spawn_hot, false},
		{"trap", trap_after_call, false},
		{"until-stopped", call_until_stopped, false},
		{"longjmp-within", jump_within, true},
		{"exit", end_program, true},
		{"thread-exit", end_thread, true},
		{"thread-cancel", cancel_thread, true},
		{"exec", become_hot, true},
		{"fork-inside", fork_and_return_twice, true},
		{0},
},
  *scene = scenes;

/* Goes on as a child, and ends its first process once the child has begun. */
static void move_to_background(void)
{
	if (!fork())
		return;
	while (access("begun", F_OK))
		usleep(1000);
	exit(0);
}

static void start_timer(void)
{
	const struct timeval period = {.tv_usec = 2000};

	setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void *run_scene(void *unused)
{
	for (size_t i = 0; i < n; i++) {
		if (scene->is_inside)
			leave(scene->work);
		else
			scene->work();
	}
	return unused;
}

int main(int argc, char **argv)
{
	const struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
	size_t thread_count = 0;
	pthread_t threads[MAX_THREADS];

	self = argv[0];
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	for (int option; (option = getopt(argc, argv, "t:ab")) != -1;) {
		if (option == 'a')
			start_timer();
		else if (option == 'b')
			move_to_background();
		else
			thread_count = strtoul(optarg, NULL, 0) % MAX_THREADS;
	}
	while (scene->name && (optind == argc || strcmp(scene->name, argv[optind])))
		scene++;
	if (!scene->name)
		errx(2, "no such scene");
	n = number_argument(argc, argv, optind + 1, 1);
	if (!thread_count)
		run_scene(NULL);
	for (size_t i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, run_scene, NULL);
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("done, with %ld traps\n", (long)traps);
	return 0;
}
