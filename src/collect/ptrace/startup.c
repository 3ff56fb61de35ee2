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

/* A new program's stack holds argc, the arguments, the environment, and then this. */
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

static int read_exec_facts(pid_t process, struct exec_facts *facts, bool *has_loader)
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
			facts->entry = item.a_un.a_val;
		else if (item.a_type == AT_HWCAP)
			facts->hardware_caps = item.a_un.a_val;
		else if (item.a_type == AT_RANDOM) /* the first word guards the stack */
			TRY(tracee_read(process, item.a_un.a_val + WORD, &facts->pointer_guard,
			                WORD));
	} while (item.a_type != AT_NULL);
	return 0;
}

/* In the program or its loader; 0 if it is not there. */
static uint64_t address_of(struct image *image, const char *name, bool in_program)
{
	const struct places places = image_find_exactly(image, name);

	for (size_t i = 0; i < places.count; i++)
		if (places.items[i].object->is_program == in_program)
			return places.items[i].symbol.address;
	return 0;
}

/*
 * A loader tells debuggers when the libraries are relocated, and a static glibc has a call at the
 * same stage. Both come before any constructor, and late enough to resolve indirect functions.
 */
static int set_start(struct space *space, struct image *image, bool has_loader)
{
	const uint64_t start = has_loader ? address_of(image, "_dl_debug_state", false)
	                                  : address_of(image, "__libc_init_first", true);
	struct breakpoint *breakpoint;

	if (start && has_loader)
		space->facts.loader_state = address_of(image, "_r_debug", false);
	TRY(space_find_or_add(space, start ? start : space->facts.entry, &breakpoint));
	breakpoint->hook = HOOK_START;
	return 0;
}

int startup_begin(struct space *space, pid_t process)
{
	struct image image;
	bool has_loader = false;

	TRY(read_exec_facts(process, &space->facts, &has_loader));

	int outcome = image_open(process, space->facts.entry, &image);

	if (!outcome)
		outcome = set_start(space, &image, has_loader);
	image_close(&image);
	return outcome ? outcome : space_arm_wanted(space, process);
}

bool startup_is_ready(const struct space *space, pid_t process)
{
	struct r_debug state = {.r_state = RT_CONSISTENT};

	if (space->facts.loader_state)
		tracee_read(process, space->facts.loader_state, &state, sizeof state);
	return state.r_state == RT_CONSISTENT;
}

static int set_entry(struct space *space, struct remote_thread *remote, const struct symbol *symbol,
                     size_t function)
{
	uint64_t address = symbol->address;
	struct breakpoint *breakpoint;

	if (symbol->kind == SYMBOL_INDIRECT)
		TRY(remote_call(remote, address, space->facts.hardware_caps,
		                space->scratch + ISA.nop.size, &address));
	TRY(space_find_or_add(space, address, &breakpoint));
	breakpoint->functions |= 1ULL << function;
	return 0;
}

static int set_entries(struct space *space, struct remote_thread *remote, struct image *image,
                       struct search *search, size_t function)
{
	const struct places places = image_find(image, search->names.items[function]);

	if (!places.count && !search->has_succeeded)
		return image_explain_absence(image, search->names.items[function]);
	for (size_t i = 0; i < places.count; i++) {
		const struct symbol *symbol = &places.items[i].symbol;

		TRY(set_entry(space, remote, symbol, function));
		if (!search->has_succeeded)
			strings_add_once(search->arena, &search->symbols[function], "%s in %s",
			                 symbol->name, places.items[i].object->name);
	}
	return 0;
}

static int set_hooks(struct space *space, struct image *image)
{
	for (size_t i = 0; i < LENGTH(hooks); i++) {
		const struct places places = image_find_exactly(image, hooks[i].name);
		struct breakpoint *breakpoint;

		for (size_t j = 0; j < places.count; j++) {
			if (places.items[j].symbol.kind != SYMBOL_FUNCTION)
				continue;
			TRY(space_find_or_add(space, places.items[j].symbol.address, &breakpoint));
			breakpoint->hook = hooks[i].hook;
		}
	}
	return 0;
}

int startup_find_functions(struct space *space, struct remote_thread *remote, struct search *search)
{
	struct image image;
	int outcome = image_open(remote->thread, space->facts.entry, &image);

	for (size_t i = 0; i < search->names.count && !outcome; i++)
		outcome = set_entries(space, remote, &image, search, i);
	if (!outcome)
		outcome = set_hooks(space, &image);
	image_close(&image);
	search->has_succeeded |= !outcome;
	return outcome;
}
