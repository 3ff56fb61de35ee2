/*
 * usage: step-stacks [-s STACK_BYTES] COMMAND...
 * Single-steps a command from its first SIGUSR2 to its second, and unwinds it at every instruction.
 * Prints a line whenever the stack changes: "complete: _start;...;main;work (module)".
 */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "symbol/function.h"

enum { MAX_STACK = 64 << 10, MAX_FRAMES = 100, MAX_REGISTERS = 34, MAX_STEPS = 100000 };

#ifdef __x86_64__
/* Where ptrace has each register that a sample has. */
static const uint8_t order[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
#define SAMPLED(index) ((index) < LENGTH(order) ? order[index] : 0)
enum { STACK_POINTER = 7 };
#else
#define SAMPLED(index) (index)
enum { STACK_POINTER = 31 };
#endif

struct stepper {
	struct arena arena;
	struct processes *processes;
	pid_t child;
	int memory;
	size_t stack_bytes, count;
	struct call_stack *stacks;
};

static void take_sample(struct stepper *stepper)
{
	static uint8_t copy[MAX_STACK];
	uint64_t traced[MAX_REGISTERS] = {0}, registers[MAX_REGISTERS];
	const struct function *functions[MAX_FRAMES];
	struct call_stack stack = {.functions = functions, .capacity = MAX_FRAMES};

	ptrace(PTRACE_GETREGSET, stepper->child, NT_PRSTATUS,
	       &(struct iovec){traced, sizeof traced});
	for (size_t i = 0; i < MAX_REGISTERS; i++)
		registers[i] = traced[SAMPLED(i)];

	const ssize_t size =
		pread(stepper->memory, copy, stepper->stack_bytes, (off_t)registers[STACK_POINTER]);
	const struct user_sample sample = {.abi = PERF_SAMPLE_REGS_ABI_64,
	                                   .registers = registers,
	                                   .stack = copy,
	                                   .stack_size = (size_t)MAX(size, 0)};
	const struct call_stack *last =
		stepper->count ? &stepper->stacks[stepper->count - 1] : NULL;

	processes_unwind(stepper->processes, stepper->child, &sample, &stack);
	if (last && last->end == stack.end && last->count == stack.count &&
	    !memcmp(last->functions, functions, stack.count * sizeof *functions))
		return;
	stack.functions = arena_copy(&stepper->arena, functions, stack.count, sizeof *functions);
	*ARENA_PUSH(&stepper->arena, stepper->stacks, stepper->count) = stack;
}

/* Passes on the signal in `pending`. Returns the next one, or 0 if the child has ended. */
static int resume(pid_t child, bool is_one_step, int pending)
{
	int status;

	ptrace(is_one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, child, 0,
	       (long)(pending == SIGTRAP || pending == SIGUSR2 ? 0 : pending));
	return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void run_to_mark(pid_t child)
{
	for (int number = 0; (number = resume(child, false, number)) && number != SIGUSR2;)
		continue;
}

static void print_stacks(const struct stepper *stepper)
{
	static const char *const ends[] = {"complete", "too deep", "no caller"};

	for (size_t i = 0; i < stepper->count; i++) {
		const struct call_stack *stack = &stepper->stacks[i];

		printf("%s: ", ends[stack->end]);
		for (size_t j = stack->count; j--;)
			printf("%s%s", function_name(stepper->processes, stack->functions[j]),
			       j ? ";" : "");
		printf(" (%s)\n", stack->functions[0]->module_name);
	}
}

int main(int argc, char **argv)
{
	const bool has_size = argc > 3 && !strcmp(argv[1], "-s");
	const size_t stack_bytes = has_size ? strtoul(argv[2], NULL, 10) : MAX_STACK;
	struct stepper stepper = {.stack_bytes = MIN(stack_bytes, MAX_STACK), .child = fork()};

	argv += has_size ? 3 : 1;
	if (!stepper.child) {
		if (*argv && !ptrace(PTRACE_TRACEME, 0, 0, 0))
			execvp(*argv, argv);
		_exit(127);
	}
	waitpid(stepper.child, NULL, 0);
	run_to_mark(stepper.child);
	stepper.memory =
		open(arena_format(&stepper.arena, "/proc/%d/mem", stepper.child), O_RDONLY);
	stepper.processes = processes_new(NULL);
	processes_read_maps(stepper.processes, stepper.child);
	for (int steps = 0, number = 0; steps < MAX_STEPS; steps++) {
		number = resume(stepper.child, true, number);
		if (!number || number == SIGUSR2)
			break;
		take_sample(&stepper);
	}
	print_stacks(&stepper);
	run_to_mark(stepper.child);
	processes_free(stepper.processes);
	arena_free(&stepper.arena);
	return !stepper.count;
}
