/* Gives the command's threads the CPUs of -C in order, and keeps OpenMP from moving them. */
#include "collect/ptrace/pinning.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With these set, OpenMP would bind all threads to the only CPU it sees, the main thread's. */
static const char *const openmp_binding_variables[] = {"OMP_PROC_BIND", "OMP_PLACES",
                                                       "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

bool pinning_needs_tracer(const struct pinning *pinning)
{
	const struct cpulist *cpus = pinning->options->pin;

	for (size_t i = 1; i < cpus->count; i++)
		if (cpus->ids[i] != cpus->ids[0])
			return true;
	return false;
}

/* Errors are ignored here, since pinning_check() finds a thread that is on the wrong CPU. */
static int pin_thread(const struct pinning *pinning, pid_t thread, size_t number)
{
	const struct cpulist *cpus = pinning->options->pin;
	int cpu = cpus->ids[number % cpus->count];

	cpulist_pin(&(struct cpulist){&cpu, 1}, thread);
	return cpu;
}

void pinning_prepare(const struct pinning *pinning)
{
	const struct trace_options *options = pinning->options;

	if (!options->pin->count)
		return;
	pin_thread(pinning, options->pass->command.pid, 0);
	setenv("OMP_NUM_THREADS", arena_format(options->pass->arena, "%zu", options->pin->count),
	       false);
	if (!pinning_needs_tracer(pinning))
		return;
	for (size_t i = 0; i < LENGTH(openmp_binding_variables); i++)
		unsetenv(openmp_binding_variables[i]);
	/* Intel's and LLVM's OpenMP runtimes set the affinity even when not asked to bind. */
	setenv("KMP_AFFINITY", "disabled", true);
}

int pinning_start(struct pinning *pinning, pid_t command)
{
	pinning->command = command;
	pinning->thread_count = 1;
	return pinning->options->pin->count ? pin_thread(pinning, command, 0) : NOT_PINNED;
}

static bool is_of_command(const struct pinning *pinning, pid_t thread)
{
	return !syscall(SYS_tgkill, pinning->command, thread, 0);
}

int pinning_place(struct pinning *pinning, pid_t parent, pid_t child)
{
	if (!pinning_needs_tracer(pinning) || !is_of_command(pinning, parent))
		return NOT_PINNED;
	if (is_of_command(pinning, child))
		return pin_thread(pinning, child, pinning->thread_count++);
	cpulist_pin(pinning->options->pin, child);
	return NOT_PINNED;
}

void pinning_check(struct pinning *pinning, pid_t thread, int cpu)
{
	if (cpu == NOT_PINNED)
		return;

	struct arena scratch = {0};
	const struct cpulist now = cpulist_of_thread(&scratch, thread);

	pinning->strays += now.count > 1 || (now.count && now.ids[0] != cpu);
	arena_free(&scratch);
}

void pinning_finish(const struct pinning *pinning, struct result *result)
{
	for (size_t i = 0; pinning_needs_tracer(pinning) && i < LENGTH(openmp_binding_variables);
	     i++)
		if (getenv(openmp_binding_variables[i]))
			NOTE(result, NOTE_PIN_OVERRIDES, .subject = openmp_binding_variables[i]);
	if (pinning->strays)
		NOTE(result, NOTE_THREADS_MOVED, .figures = {(double)pinning->strays});
}
