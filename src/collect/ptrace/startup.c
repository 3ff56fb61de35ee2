/* Reads a new program's auxiliary vector, and finds its functions once the loader has finished. */
#include "collect/ptrace/startup.h"

#include <link.h>

#include "base/error.h"
#include "symbol/image.h"

enum { WORD = sizeof(uint64_t) };

static const struct {
	const char *name;
	enum hook hook;
} hooks[] = {
	{"longjmp", HOOK_LONGJMP},      {"_longjmp", HOOK_LONGJMP},
	{"siglongjmp", HOOK_LONGJMP},   {"__longjmp_chk", HOOK_LONGJMP},
	{"_Unwind_SetIP", HOOK_UNWIND}, {"swapcontext", HOOK_SWITCH},
	{"setcontext", HOOK_SWITCH},
};

/* On a new program's stack, the auxiliary vector follows argc, argv and the environment. */
static int find_auxiliary_vector(pid_t process, uint64_t *address)
{
	struct registers registers;
	uint64_t word;

	TRY(tracee_get_registers(process, &registers));
	TRY(tracee_read_word(process, registers.at[ISA.sp], &word));
	*address = registers.at[ISA.sp] + (word + 2) * WORD;
	do {
		TRY(tracee_read_word(process, *address, &word));
		*address += WORD;
	} while (word);
	return 0;
}

static int read_exec_info(pid_t process, struct exec_info *exec, bool *has_loader)
{
	Elf64_auxv_t item;
	uint64_t address;

	TRY(find_auxiliary_vector(process, &address));
	do {
		TRY(tracee_read(process, address, &item, sizeof item));
		address += sizeof item;
		if (item.a_type == AT_BASE)
			*has_loader = item.a_un.a_val;
		else if (item.a_type == AT_ENTRY)
			exec->entry = item.a_un.a_val;
		else if (item.a_type == AT_HWCAP)
			exec->hwcap = item.a_un.a_val;
		else if (item.a_type == AT_RANDOM) /* its first word is the stack canary */
			TRY(tracee_read(process, item.a_un.a_val + WORD, &exec->pointer_guard,
			                WORD));
	} while (item.a_type != AT_NULL);
	return 0;
}

/* Looks in the program or, if !in_program, in its loader. Returns 0 if the name is not there. */
static uint64_t address_of(struct image *image, const char *name, bool in_program)
{
	const struct matches matches = image_find_exactly(image, name);

	for (size_t i = 0; i < matches.count; i++)
		if (matches.items[i].object->is_program == in_program)
			return matches.items[i].symbol.address;
	return 0;
}

/*
 * The loader calls _dl_debug_state when the libraries are relocated, and a static glibc calls
 * __libc_init_first at the same stage. That is before any constructor runs, but late enough to
 * resolve IFUNC symbols.
 */
static int set_start(struct address_space *space, struct image *image, bool has_loader)
{
	const uint64_t start = has_loader ? address_of(image, "_dl_debug_state", false)
	                                  : address_of(image, "__libc_init_first", true);
	struct breakpoint *breakpoint;

	if (start && has_loader)
		space->exec.r_debug = address_of(image, "_r_debug", false);
	TRY(space_find_or_add(space, start ? start : space->exec.entry, &breakpoint));
	breakpoint->hook = HOOK_START;
	return 0;
}

int startup_begin(struct address_space *space, pid_t process)
{
	struct image image;
	bool has_loader = false;

	TRY(read_exec_info(process, &space->exec, &has_loader));

	int outcome = image_open(process, space->exec.entry, ISA.elf_machine, &image);

	if (!outcome)
		outcome = set_start(space, &image, has_loader);
	image_close(&image);
	return outcome ? outcome : space_arm_wanted(space, process);
}

bool startup_is_ready(const struct address_space *space, pid_t process)
{
	struct r_debug state = {.r_state = RT_CONSISTENT};

	if (space->exec.r_debug)
		tracee_read(process, space->exec.r_debug, &state, sizeof state);
	return state.r_state == RT_CONSISTENT;
}

static int set_entry(struct address_space *space, struct remote_thread *remote,
                     const struct symbol *symbol, size_t function)
{
	uint64_t address = symbol->address;
	struct breakpoint *breakpoint;

	if (symbol->kind == SYMBOL_INDIRECT)
		TRY(remote_call(remote, address, space->exec.hwcap, space->scratch + ISA.nop.size,
		                &address));
	TRY(space_find_or_add(space, address, &breakpoint));
	breakpoint->functions |= 1ULL << function;
	return 0;
}

static int set_entries(struct address_space *space, struct remote_thread *remote,
                       struct image *image, struct function_search *search, size_t function)
{
	const struct matches matches = image_find(image, search->names.items[function]);

	if (!matches.count && !search->has_succeeded)
		return image_explain_absence(image, search->names.items[function]);
	for (size_t i = 0; i < matches.count; i++) {
		const struct symbol *symbol = &matches.items[i].symbol;

		TRY(set_entry(space, remote, symbol, function));
		if (!search->has_succeeded)
			strings_add_once(search->arena, &search->symbols[function], "%s in %s",
			                 symbol->name, matches.items[i].object->name);
	}
	return 0;
}

static int set_hooks(struct address_space *space, struct image *image)
{
	for (size_t i = 0; i < LENGTH(hooks); i++) {
		const struct matches matches = image_find_exactly(image, hooks[i].name);
		struct breakpoint *breakpoint;

		for (size_t j = 0; j < matches.count; j++) {
			if (matches.items[j].symbol.kind != SYMBOL_FUNCTION)
				continue;
			TRY(space_find_or_add(space, matches.items[j].symbol.address, &breakpoint));
			breakpoint->hook = hooks[i].hook;
		}
	}
	return 0;
}

int startup_find_functions(struct address_space *space, struct remote_thread *remote,
                           struct function_search *search)
{
	struct image image;
	int outcome = image_open(remote->thread, space->exec.entry, ISA.elf_machine, &image);

	for (size_t i = 0; i < search->names.count && !outcome; i++)
		outcome = set_entries(space, remote, &image, search, i);
	if (!outcome)
		outcome = set_hooks(space, &image);
	image_close(&image);
	search->has_succeeded |= !outcome;
	return outcome;
}
