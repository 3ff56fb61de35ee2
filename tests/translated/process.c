/* usage: process SCENE. What an x86-64 program sees of its process, and how it moves its stacks. */
#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fenv.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

extern const ElfW(Ehdr) __ehdr_start;
void _start(void);

static char *identity_arguments[] = {(char *)"renamed", (char *)"identity", NULL};

static void show_file(const char *path)
{
	FILE *file = fopen(path, "r");

	MUST(file);
	for (int byte; (byte = getc(file)) != EOF;)
		putchar(byte ? byte : '\n');
	fclose(file);
}

static void show_link(const char *path)
{
	char target[4096] = "";

	MUST(readlink(path, target, sizeof target - 1) > 0);
	puts(target);
}

static void identity(void)
{
	char path[64], name[16];
	struct stat status;

	show_link("/proc/self/exe");
	snprintf(path, sizeof path, "/proc/%d/exe", getpid());
	show_link(path);
	MUST(fstat(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), &status) == 0);
	printf("size %ld\n", (long)status.st_size);
	prctl(PR_GET_NAME, name);
	puts(name);
	show_file("/proc/self/comm");
	show_file("/proc/self/cmdline");
	show_file("/proc/self/environ");
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	puts((const char *)getauxval(AT_EXECFN));
	puts((const char *)getauxval(AT_PLATFORM));
	printf("%d %d %lu %lu\n", getauxval(AT_ENTRY) == (uintptr_t)_start,
	       getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff,
	       getauxval(AT_PHNUM), getauxval(AT_SECURE));
}

static void show_child(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0) == child);
	printf("status %d\n", status);
}

static void show_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");

	MUST(folder);
	for (const struct dirent *entry; (entry = readdir(folder));)
		puts(entry->d_name);
	closedir(folder);
}

static void descriptors(void)
{
	printf("%d\n", dup(1));
	for (int descriptor = 3; descriptor < 1024; descriptor++)
		dup2(1, descriptor);
	if (syscall(SYS_close_range, 3, ~0U, 0))
		for (int descriptor = 3; descriptor < 1024; descriptor++)
			close(descriptor);
	execv("/proc/self/exe", identity_arguments);
	err(1, "execv");
}

static void *execute_from_thread(void *path)
{
	execv(path, identity_arguments);
	err(1, "execv");
}

static void execution(void)
{
	pthread_t thread;
	pid_t child;

	printf("%d\n", posix_spawn(&child, "/no/such", NULL, NULL, identity_arguments, environ));
	printf("%d\n", posix_spawn(&child, "/", NULL, NULL, identity_arguments, environ));
	printf("%d\n", posix_spawn(&child, "/etc/passwd", NULL, NULL, identity_arguments, environ));
	printf("%d\n", syscall(SYS_execve, 8, 8, 8) ? errno : 0);
	printf("%d\n", syscall(SYS_execve, "/bin/sh", 8, 8) ? errno : 0);
	MUST(posix_spawn(&child, "/proc/self/exe", NULL, NULL, identity_arguments, environ) == 0);
	show_child(child);
	if (!(child = fork())) {
		fexecve(open("/bin/sh", O_RDONLY | O_CLOEXEC),
		        (char *[]){(char *)"sh", (char *)"-c", (char *)"exit 5", NULL}, environ);
		_exit(1);
	}
	show_child(child);
	pthread_create(&thread, NULL, execute_from_thread, (char *)"/proc/self/exe");
	pthread_join(thread, NULL);
}

static __attribute__((noinline)) long descend(long depth, jmp_buf *back)
{
	volatile char frame[1000];

	frame[0] = 1;
	if (!depth && back)
		longjmp(*back, 1);
	return depth ? descend(depth - 1, back) + frame[0] : 0;
}

static void memory(void)
{
	char *start = sbrk(0);
	pthread_attr_t attributes;
	void *stack;
	size_t size;

	MUST(sbrk(64 << 20) == start);
	start[(64 << 20) - 1] = 1;
	MUST(brk(start) == 0 && sbrk(64 << 20) == start);
	printf("%d %ld\n", start[(64 << 20) - 1], descend(5000, NULL));
	MUST(pthread_getattr_np(pthread_self(), &attributes) == 0);
	pthread_attr_getstack(&attributes, &stack, &size);
	printf("%d\n", (size_t)((char *)&size - (char *)stack) < size);
}

static ucontext_t caller, coroutine;

static void count_up(void)
{
	for (int i = 0;; i++) {
		printf("%d\n", i);
		swapcontext(&coroutine, &caller);
	}
}

static void jumps(void)
{
	static char stack[65536];
	static jmp_buf back;
	static int rounds;
	void *frames[16];

	setjmp(back);
	if (++rounds < 1000)
		descend(rounds % 50, &back);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&coroutine, count_up, 0);
	for (int i = 0; i < 3; i++)
		swapcontext(&caller, &coroutine);
	printf("%d %d\n", rounds, backtrace(frames, 16));
}

static sigjmp_buf after_overflow;

static void leave_overflow(int signal)
{
	siglongjmp(after_overflow, signal);
}

static void overflow(void)
{
	static char stack[65536];
	const struct sigaction action = {.sa_handler = leave_overflow, .sa_flags = SA_ONSTACK};
	stack_t before;

	MUST(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
	MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &before) == 0);
	printf("%d\n", before.ss_flags);
	sigaction(SIGSEGV, &action, NULL);
	for (volatile int i = 0; i < 3; i++)
		if (sigsetjmp(after_overflow, 1))
			puts("overflow");
		else
			descend(1L << 40, NULL);
}

static atomic_long ticks;

/* Changes the vector registers and the rounding, which the kernel restores. */
static void tick(int signal)
{
	static const unsigned round_down = 0x3f80;
	static volatile double spoiler;

	__asm__ volatile("ldmxcsr %0" : : "m"(round_down));
	spoiler = (spoiler + signal) / 3;
	ticks++;
}

static void *sum_while_ticking(void *result)
{
	static _Thread_local double sum;
	struct timespec now;

	errno = EDOM;
	fesetround(FE_UPWARD);
	for (int i = 1; i < 1000000; i++) {
		sum += 1.0 / i;
		if (i % 16 == 0)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
	*(double *)result = sum + errno;
	return NULL;
}

/* Signals come at any time, also while code is first translated and while the vDSO runs. */
static void interruptions(void)
{
	const struct itimerval often = {{0, 100}, {0, 100}};
	pthread_t threads[4];
	double sums[4];

	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < 4; i++)
		MUST(pthread_create(&threads[i], NULL, sum_while_ticking, &sums[i]) == 0);
	for (int i = 0; i < 4; i++) {
		pthread_kill(threads[i], SIGALRM);
		pthread_join(threads[i], NULL);
		printf("%a\n", sums[i]);
	}
	for (const long seen = ticks; ticks < seen + 10;)
		continue;
}

static volatile int next_value;

static void take_in_order(int signal, siginfo_t *info, void *context)
{
	if (signal == SIGRTMIN && context && info->si_value.sival_int == next_value)
		next_value++;
}

/* Real-time signals from another process are neither lost nor reordered. */
static void queued_signals(void)
{
	const struct sigaction action = {.sa_sigaction = take_in_order, .sa_flags = SA_SIGINFO};
	const pid_t parent = getpid();

	sigaction(SIGRTMIN, &action, NULL);

	const pid_t child = fork();

	for (int i = 0; !child && i < 3000;)
		i += !sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = i});
	if (!child)
		_exit(0);
	while (waitpid(child, NULL, WNOHANG) != child)
		continue;
	printf("%d\n", next_value);
}

/* The kernel refuses a bad address with no signal, so it works with all of them blocked. */
static void bad_addresses(void)
{
	static const long calls[][4] = {
		{SYS_open, 8},           {SYS_openat, AT_FDCWD, 0},      {SYS_execve, 8},
		{SYS_readlink, 8, 8, 8}, {SYS_rt_sigaction, SIGUSR1, 8}, {SYS_clone3, 8, 64}};
	sigset_t all;

	sigfillset(&all);
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
			printf("%d\n",
			       syscall(calls[i][0], calls[i][1], calls[i][2], calls[i][3], 8)
			               ? errno
			               : 0);
		sigprocmask(SIG_BLOCK, &all, NULL);
	}
}

static void say(void *text)
{
	puts(text);
}

static void *wait_for_cancellation(void *is_busy)
{
	pthread_cleanup_push(say, (char *)"cancelled");
	if (is_busy)
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	while (is_busy)
		ticks++;
	pause();
	pthread_cleanup_pop(0);
	return NULL;
}

static void cancellation(void)
{
	for (int i = 0; i < 2; i++) {
		pthread_t thread;

		MUST(pthread_create(&thread, NULL, wait_for_cancellation, i ? &thread : NULL) == 0);
		usleep(10000);
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 10; i++) {
		const pid_t child = fork();
		char text[32];

		if (!child)
			_exit(snprintf(text, sizeof text, "%g", 1.5));
		show_child(child);
	}
	return unused;
}

static void forking_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		MUST(pthread_create(&threads[i], NULL, fork_often, NULL) == 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void *do_nothing(void *result)
{
	return result;
}

/* Prints the peak memory in KiB, after each of two batches. */
static void dead_threads(void)
{
	for (int batch = 500; batch <= 5000; batch *= 10) {
		struct rusage usage;
		pthread_t thread;

		for (int i = 0; i < batch; i++)
			MUST(!pthread_create(&thread, NULL, do_nothing, NULL) &&
			     !pthread_join(thread, NULL));
		getrusage(RUSAGE_SELF, &usage);
		printf("%ld\n", usage.ru_maxrss);
	}
}

/* Prints the process's ID and all file locks, after it has started threads and children in turn. */
static void threads_and_children(void)
{
	char *arguments[] = {(char *)"true", NULL};

	for (int i = 0; i < 50; i++) {
		pthread_t thread;
		pid_t child;

		MUST(!pthread_create(&thread, NULL, do_nothing, NULL) &&
		     !pthread_join(thread, NULL));
		MUST(!posix_spawnp(&child, "true", NULL, NULL, arguments, environ) &&
		     wait(NULL) > 0);
	}
	printf("%d\n", getpid());
	show_file("/proc/locks");
}

static void features(void)
{
	printf("%d %d %d %d\n", !!__builtin_cpu_supports("sse4.2"),
	       !!__builtin_cpu_supports("avx2"), !!__builtin_cpu_supports("avx512f"),
	       !!__builtin_cpu_supports("aes"));
	printf("%ld\n", sysconf(_SC_LEVEL3_CACHE_SIZE));
}

static void addresses(void)
{
	printf("%p %p %p %p\n", __builtin_frame_address(0), (void *)addresses, (void *)stdout,
	       sbrk(0));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{"identity", identity},
		{"open-descriptors", show_descriptors},
		{"descriptors", descriptors},
		{"execution", execution},
		{"memory", memory},
		{"jumps", jumps},
		{"overflow", overflow},
		{"interruptions", interruptions},
		{"cancellation", cancellation},
		{"forking-threads", forking_threads},
		{"dead-threads", dead_threads},
		{"features", features},
		{"threads-and-children", threads_and_children},
		{"queued-signals", queued_signals},
		{"bad-addresses", bad_addresses},
		{"addresses", addresses},
		{NULL, NULL},
	};

	return play_scene(scenes, argv[argc > 0]);
}
