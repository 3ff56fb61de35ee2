/*
 * usage: single-step FILE COMMAND...
 * Steps through all of an x86-64 command's threads and children, writes the translator's events to
 * FILE, and exits as a shell would. An instruction counts once it is complete, so one that faults
 * does not. The command must not block SIGTRAP, and should block the signals that it ignores.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "translate/decode/decode.h"

#ifdef __x86_64__

struct task {
	pid_t id;
	uint64_t address;
	struct instruction next;
};

static uint64_t counts[TRANSLATOR_EVENTS];

static struct task *task_of(pid_t id)
{
	static struct task tasks[256];

	for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
		if (!tasks[i].id)
			tasks[i].id = id;
		if (tasks[i].id == id)
			return &tasks[i];
	}
	errx(125, "too many tasks");
}

static uint64_t address_of(pid_t id)
{
	return (uint64_t)ptrace(PTRACE_PEEKUSER, id, offsetof(struct user, regs.rip), 0);
}

static void look_ahead(struct task *task, uint64_t address)
{
	const uint64_t skipped = address % sizeof(long);
	long words[3];

	for (size_t i = 0; i < 3; i++)
		words[i] =
			ptrace(PTRACE_PEEKTEXT, task->id, address - skipped + i * sizeof(long), 0);
	decode_instruction((const uint8_t *)words + skipped, LONGEST_INSTRUCTION, &task->next);
	task->address = address;
}

static void count(const struct instruction *instruction)
{
	const uint8_t kind = instruction->kind;

	counts[TRANSLATOR_INSTRUCTIONS]++;
	counts[TRANSLATOR_CONDITIONAL_BRANCHES] +=
		kind == INSTRUCTION_CONDITIONAL_JUMP || kind == INSTRUCTION_LOOP;
	counts[TRANSLATOR_UNCONDITIONAL_BRANCHES] +=
		kind >= INSTRUCTION_JUMP && kind <= INSTRUCTION_RETURN;
	counts[TRANSLATOR_LOADS] += instruction->loads;
	counts[TRANSLATOR_STORES] += instruction->stores;
	counts[TRANSLATOR_SYSTEM_CALLS] += kind == INSTRUCTION_SYSCALL;
	counts[TRANSLATOR_FP_INSTRUCTIONS] += instruction->flops > 0;
	counts[instruction->flops_event] += instruction->flops;
}

/* Returns the signal to deliver. */
static int handle_stop(struct task *task, int status)
{
	const int signal = WSTOPSIG(status), event = status >> 16;
	const uint64_t address = address_of(task->id);
	const bool is_new = !task->address;
	siginfo_t info;

	/* No step follows the system call that ends a task. */
	if (event == PTRACE_EVENT_EXIT && address != task->address)
		count(&task->next);
	if (event)
		return 0;
	ptrace(PTRACE_GETSIGINFO, task->id, 0, &info);

	/* The kernel also stops at a handler's start, and after each round of a rep prefix. */
	const bool is_trap = signal == SIGTRAP && !is_new && info.si_code != SIGTRAP;
	const bool is_round = task->next.kind == INSTRUCTION_PLAIN && address == task->address;

	if (is_trap && !is_round)
		count(&task->next);
	look_ahead(task, address);
	return is_new || (signal == SIGTRAP && info.si_code != SI_KERNEL) ? 0 : signal;
}

static void write_counts(const char *path)
{
	static const char *const names[] = {
		"instructions", "conditional-branches", "unconditional-branches", "loads",
		"stores",       "system-calls",         "fp-instructions"};
	FILE *file = fopen(path, "w");
	uint64_t flops = 0;

	if (!file)
		err(125, "%s", path);
	for (int event = 0; event < TRANSLATOR_FLOPS_X87; event++)
		fprintf(file, "%s %" PRIu64 "\n", names[event], counts[event]);
	for (int event = TRANSLATOR_FLOPS_X87; event < TRANSLATOR_EVENTS; event++)
		flops += counts[event];
	fprintf(file, "flops %" PRIu64 "\n", flops);
	fclose(file);
}

int main(int argc, char **argv)
{
	int status, result = 125;

	if (argc < 3)
		errx(125, "usage: single-step FILE COMMAND...");

	const pid_t command = fork();

	if (!command) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(argv[2], argv + 2);
		err(125, "%s", argv[2]);
	}
	for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status)) {
			if (id == command)
				result = WIFEXITED(status) ? WEXITSTATUS(status)
				                           : 128 + WTERMSIG(status);
			continue;
		}
		if (!task_of(id)->address)
			ptrace(PTRACE_SETOPTIONS, id, 0,
			       PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			               PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
		ptrace(PTRACE_SINGLESTEP, id, 0, (long)handle_stop(task_of(id), status));
	}
	write_counts(argv[1]);
	return result;
}

#else

int main(void)
{
	errx(125, "single-step needs x86-64");
}

#endif
