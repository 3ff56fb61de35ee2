/*
 * usage: pin-floor CPUS COMMAND...
 * The least that -C 0-(CPUS-1) can cost: only the system calls that it needs for the default
 * events. The first thread counts on every CPU until it starts another. From then on each thread is
 * pinned, and has counters for its own CPU. Nothing is checked or reported.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENTS = 8, MOST_CPUS = 64, MOST_THREADS = 1 << 16 };

static const struct {
	uint32_t type, config;
} events[EVENTS] = {
	{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
	{PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
	{PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
};

static int first_groups[MOST_CPUS][EVENTS], thread_groups[MOST_THREADS][EVENTS];

static void open_group(int *fds, pid_t task, int cpu)
{
	for (int i = 0; i < EVENTS; i++) {
		struct perf_event_attr attr = {.size = sizeof attr,
		                               .type = events[i].type,
		                               .config = events[i].config,
		                               .read_format = i ? 0 : PERF_FORMAT_GROUP,
		                               .disabled = !i};

		fds[i] = (int)syscall(SYS_perf_event_open, &attr, task, cpu, i ? fds[0] : -1, 0);
		if (fds[i] < 0)
			err(1, "perf_event_open");
	}
	ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

static void read_and_close(const int *fds)
{
	uint64_t words[1 + EVENTS];

	if (read(fds[0], words, sizeof words) < 0)
		err(1, "read");
	for (int i = EVENTS; i--;)
		close(fds[i]);
}

static void pin(pid_t task, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)cpu, &set);
	sched_setaffinity(task, sizeof set, &set);
	open_group(thread_groups[task % MOST_THREADS], task, cpu);
}

int main(int argc, char **argv)
{
	const int cpus = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
	int status, threads = 0;

	if (cpus < 1 || cpus > MOST_CPUS)
		errx(2, "usage: pin-floor CPUS COMMAND...");

	const pid_t child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	waitpid(child, &status, 0);
	for (int cpu = 0; cpu < cpus; cpu++)
		open_group(first_groups[cpu], child, cpu);
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE);
	ptrace(PTRACE_CONT, child, 0, 0);
	for (pid_t task; (task = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status)) {
			read_and_close(thread_groups[task % MOST_THREADS]);
			continue;
		}
		if (task != child) {
			pin(task, threads++ % cpus);
		} else if (!thread_groups[child % MOST_THREADS][0]) {
			pin(child, threads++ % cpus);
			for (int cpu = 0; cpu < cpus; cpu++)
				read_and_close(first_groups[cpu]);
		}
		ptrace(PTRACE_CONT, task, 0, 0);
	}
	return 0;
}
