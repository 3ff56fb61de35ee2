/* Starts a process: takes over from the exec, loads the program, and makes it look executed. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "translate/runtime/code/translate.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/slots.h"
#include "translate/runtime/cpuid.h"
#include "translate/runtime/files.h"
#include "translate/runtime/loader.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

/* Where the kernel puts the heap of a position-independent program, without randomisation. */
#define HEAP_START 0x555555560000

enum { INITIAL_FLAGS = 0x202 };

/* What the kernel has put on the stack. */
struct initial_stack {
	uint64_t *start;
	char *arguments, *environment, *end; /* the texts */
	Elf64_auxv_t *auxiliary;
	size_t auxiliary_size;
};

/* Takes the handover off the end of the environment. Its text stays, for AT_EXECFN. */
static struct initial_stack read_stack(uint64_t *start)
{
	char **arguments = (char **)(start + 1), **environment = arguments + *start + 1;
	char **last = environment;

	while (last[1])
		last++;

	struct initial_stack stack = {
		start, *start ? *arguments : *environment, *environment,
		*last, (Elf64_auxv_t *)(last + 1),         sizeof(Elf64_auxv_t)};

	for (const Elf64_auxv_t *entry = (Elf64_auxv_t *)(last + 2); entry->a_type; entry++)
		stack.auxiliary_size += sizeof *entry;
	memmove(last, last + 1, sizeof *last + stack.auxiliary_size);
	return stack;
}

static void set_auxiliary(const struct initial_stack *stack, uint64_t type, uint64_t value)
{
	for (Elf64_auxv_t *entry = stack->auxiliary; entry->a_type; entry++)
		if (entry->a_type == type)
			entry->a_un.a_val = value;
}

/* Returns the address of the first instruction. */
static uint64_t load_program(const struct initial_stack *stack, int fd)
{
	static struct image program, loader;

	load_image(fd, &program);
	program_entry = program.bias + program.headers.file.e_entry;
	set_auxiliary(stack, AT_PHDR, program.program_headers);
	set_auxiliary(stack, AT_PHNUM, program.headers.file.e_phnum);
	set_auxiliary(stack, AT_ENTRY, program_entry);
	for (const Elf64_auxv_t *entry = stack->auxiliary; entry->a_type; entry++)
		if (entry->a_type == AT_SYSINFO_EHDR)
			add_vdso(entry->a_un.a_val);
	if (program.has_executable_stack) {
		const long protection = PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN;
		const uint64_t top = page_end((uint64_t)stack->end);

		SYSTEM_CALL(mprotect, top - PAGE_BYTES, PAGE_BYTES, protection);
		mappings_protect(top - PAGE_BYTES, top, protection);
	}
	if (!*program.headers.interpreter)
		return program_entry;
	load_image((int)SYSTEM_CALL(open, program.headers.interpreter, O_RDONLY), &loader);
	set_auxiliary(stack, AT_BASE, loader.bias);
	interpreter = (struct range){loader.bias + loader.headers.start,
	                             loader.bias + loader.headers.end};
	return loader.bias + loader.headers.file.e_entry;
}

/*
 * Corrects /proc/PID/environ and auxv, and moves the heap to where it has room. A kernel without
 * checkpoint and restore refuses this, and malloc then turns to mmap sooner.
 */
static void describe_memory(const struct initial_stack *stack, uint64_t pc)
{
	const struct prctl_mm_map map = {
		.start_code = pc,
		.end_code = pc + 1,
		.start_data = HEAP_START,
		.end_data = HEAP_START,
		.start_brk = HEAP_START,
		.brk = HEAP_START,
		.start_stack = (uint64_t)stack->start,
		.arg_start = (uint64_t)stack->arguments,
		.arg_end = (uint64_t)stack->environment,
		.env_start = (uint64_t)stack->environment,
		.env_end = (uint64_t)stack->end,
		.auxv = (void *)stack->auxiliary,
		.auxv_size = (uint32_t)stack->auxiliary_size,
		.exe_fd = UINT32_MAX,
	};

	SYSTEM_CALL(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

static void take_program_names(const struct handover *handover)
{
	const char *name = handover->path + strlen(handover->path);

	read_descriptor_path(handover->program_fd, program_path, sizeof program_path);
	while (name > handover->path && name[-1] != '/')
		name--;
	SYSTEM_CALL(prctl, PR_SET_NAME, name);
}

void start_process(uint64_t *stack_pointer)
{
	static struct process process;
	const struct initial_stack stack = read_stack(stack_pointer);
	const struct handover handover = read_handover(stack.end);
	const long header = SYSTEM_CALL(mmap, 0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED,
	                                handover.shared_fd, SHARED_HEADER);

	ASSERT(!is_error(header));
	shared = (struct shared_header *)header;
	process.shared_fd = handover.shared_fd;
	process.id = (int32_t)SYSTEM_CALL(getpid);
	process.serial = ++shared->last_process_serial;
	take_program_names(&handover);
	counts_by_event = shared->follows_functions;
	cache_init();
	translate_init();

	struct thread *thread = thread_make();

	thread->process = &process;
	thread->registers[RSP] = thread->first_stack = (uint64_t)stack_pointer;
	thread->flags = INITIAL_FLAGS;
	thread->deferred = handover.unblocked;
	thread_adopt(thread);
	task_exec(thread, handover.slot, stack.arguments,
	          (size_t)(stack.environment - stack.arguments));
	thread->pc = load_program(&stack, handover.program_fd);
	set_auxiliary(&stack, AT_EXECFN, (uint64_t)handover.path);
	/* This bit would let the program set gs with no system call. */
	set_auxiliary(&stack, AT_HWCAP2, 0);
	if (shared->level != CPU_NATIVE)
		set_auxiliary(&stack, AT_HWCAP, fixed_cpuid(shared->level, 1, 0).edx);
	describe_memory(&stack, thread->pc);
	signals_init(&process);
	start_thread(thread);
}
