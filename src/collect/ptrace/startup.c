/* Reads a new program's auxiliary vector, and finds its functions after each load. */
#include "collect/ptrace/startup.h"

#include <link.h>
#include <string.h>

#include "base/error.h"
#include "symbol/image.h"

enum { WORD = sizeof(uint64_t) };

static const struct {
	const char *name;
	enum hook hook;
} hooks[] = {
	{"longjmp", HOOK_LONGJMP},           {"_longjmp", HOOK_LONGJMP},
	{"siglongjmp", HOOK_LONGJMP},        {"__longjmp_chk", HOOK_LONGJMP},
	{"_Unwind_SetIP", HOOK_UNWIND},      {"pthread_exit", HOOK_EXIT},
	{"_Unwind_ForcedUnwind", HOOK_EXIT},
};

/* Reads the stack first, to fail with the cause if the program's memory is out of reach. */
static int read_exec_info(pid_t process, struct exec_info *exec)
{
	struct registers registers;
	uint64_t argument_count;

	TRY(tracee_get_registers(process, &registers));
	exec->stack_top = registers.at[ISA.sp];
	TRY(tracee_read_word(process, exec->stack_top, &argument_count));
	exec->has_loader = tracee_auxval(process, AT_BASE);
	exec->entry = tracee_auxval(process, AT_ENTRY);
	exec->hwcap = tracee_auxval(process, AT_HWCAP);
	/* The first random word is the stack canary. */
	tracee_read_word(process, tracee_auxval(process, AT_RANDOM) + WORD, &exec->pointer_guard);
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
 * Sets a breakpoint on the loader's _dl_debug_state, or a static glibc's __libc_init_first. Both
 * run before any constructor, but late enough to resolve IFUNC symbols.
 */
static int set_start(struct address_space *space, struct image *image)
{
	const bool has_loader = space->exec.has_loader;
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

	TRY(read_exec_info(process, &space->exec));

	int outcome = image_open(process, space->exec.entry, ISA.elf_machine, &image);

	if (!outcome)
		outcome = set_start(space, &image);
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

static int add_entry(struct address_space *space, uint64_t address, uint64_t functions)
{
	struct breakpoint *breakpoint;

	TRY(space_find_or_add(space, address, &breakpoint));
	breakpoint->functions |= functions;
	return 0;
}

static int add_resolved_entry(struct address_space *space, struct remote_thread *remote,
                              uint64_t resolver, uint64_t argument, uint64_t functions)
{
	uint64_t address;

	TRY(remote_call(remote, resolver, argument, space->scratch + ISA.nop.size, &address));
	return add_entry(space, address, functions);
}

/* Waits for the loader to call the resolver, as dlopen() reports a library before relocation. */
static int await_resolver(struct address_space *space, uint64_t resolver, size_t function,
                          struct function_search *search)
{
	struct breakpoint *breakpoint;

	TRY(space_find_or_add(space, resolver, &breakpoint));
	search->wanted[function].unresolved += !has_function(breakpoint->resolved, function);
	breakpoint->hook = HOOK_IFUNC;
	breakpoint->resolved |= 1ULL << function;
	return 0;
}

int startup_resolve(struct address_space *space, struct remote_thread *remote, uint64_t resolver,
                    struct function_search *search)
{
	const uint64_t functions = space_find(space, resolver)->resolved;

	for (size_t i = 0; i < search->names.count; i++)
		if (has_function(functions, i) && search->wanted[i].unresolved)
			search->wanted[i].unresolved--;
	TRY(space_unhook(space, remote->thread, resolver));
	return add_resolved_entry(space, remote, resolver, remote->registers.at[ISA.arguments[0]],
	                          functions);
}

static bool is_searched(const struct address_space *space, const struct loaded_object *object)
{
	for (size_t i = 0; i < space->searched_count; i++)
		if (space->searched[i] == object->start)
			return true;
	return false;
}

/* `remote` is NULL if the libraries may not be relocated yet. */
static int set_entries(struct address_space *space, struct remote_thread *remote,
                       struct image *image, struct function_search *search, size_t function)
{
	const struct matches matches = image_find(image, search->names.items[function]);

	for (const struct match *match = matches.items; match < matches.items + matches.count;
	     match++) {
		const struct symbol *symbol = &match->symbol;

		if (is_searched(space, match->object))
			continue;
		TRY(function_search_add(search, function, match));
		if (symbol->kind != SYMBOL_INDIRECT)
			TRY(add_entry(space, symbol->address, 1ULL << function));
		else if (remote)
			TRY(add_resolved_entry(space, remote, symbol->address, space->exec.hwcap,
			                       1ULL << function));
		else
			TRY(await_resolver(space, symbol->address, function, search));
	}
	return 0;
}

/* Whether a file other than the C library, which defines it, refers to dlopen() or dlmopen(). */
static bool may_open_libraries(const struct address_space *space, struct image *image)
{
	static const char names[][sizeof "dlmopen"] = {"dlopen", "dlmopen"};
	const struct matches definitions = image_find_exactly(image, "dlopen");

	for (size_t i = 0; space->exec.has_loader && i < image->object_count; i++) {
		const struct loaded_object *object = &image->objects[i];
		const struct elf_range strings = elf_section(&object->elf, ".dynstr");

		if (!strings.size || (definitions.count && definitions.items->object == object))
			continue;
		for (size_t j = 0; j < LENGTH(names); j++)
			if (memmem(strings.bytes, strings.size, names[j], strlen(names[j]) + 1))
				return true;
	}
	return false;
}

/* A name that the first program lacks is an error, unless a library may yet bring it. */
static int check_absent(const struct address_space *space, struct image *image,
                        struct function_search *search, size_t function)
{
	const char *name = search->names.items[function];

	if (search->has_succeeded || search->wanted[function].symbols.count)
		return 0;
	TRY(refuse_go(image->program, name));

	const bool may_come = may_open_libraries(space, image) && !strpbrk(name, "(<");
	const int outcome = image_explain_absence(image, name);

	search->wanted[function].absence = arena_strdup(search->arena, error_message());
	return may_come ? 0 : outcome;
}

static int set_hook(struct address_space *space, struct image *image, const char *name,
                    enum hook hook)
{
	const struct matches matches = image_find_exactly(image, name);
	struct breakpoint *breakpoint;

	for (size_t i = 0; i < matches.count; i++) {
		if (matches.items[i].symbol.kind != SYMBOL_FUNCTION)
			continue;
		TRY(space_find_or_add(space, matches.items[i].symbol.address, &breakpoint));
		breakpoint->hook = hook;
	}
	return 0;
}

static int set_hooks(struct address_space *space, struct image *image)
{
	for (size_t i = 0; i < LENGTH(hooks); i++)
		TRY(set_hook(space, image, hooks[i].name, hooks[i].hook));
	for (size_t i = 0; i < LENGTH(stack_switches); i++)
		TRY(set_hook(space, image, stack_switches[i], HOOK_SWITCH));
	return 0;
}

static void set_searched(struct address_space *space, const struct image *image)
{
	space->searched_count = 0;
	for (size_t i = 0; i < image->object_count; i++)
		*ARENA_PUSH(&space->arena, space->searched, space->searched_count) =
			image->objects[i].start;
}

static int search_program(struct address_space *space, struct remote_thread *remote,
                          struct image *image, struct function_search *search)
{
	for (size_t i = 0; i < search->names.count; i++) {
		TRY(set_entries(space, remote, image, search, i));
		TRY(check_absent(space, image, search, i));
	}
	set_searched(space, image);
	return set_hooks(space, image);
}

int startup_find_functions(struct address_space *space, struct remote_thread *remote,
                           struct function_search *search)
{
	struct image image;
	int outcome = image_open(remote->thread, space->exec.entry, ISA.elf_machine, &image);

	if (!outcome)
		outcome = search_program(space, remote, &image, search);
	image_close(&image);
	search->has_succeeded |= !outcome;
	return outcome;
}

static bool is_in_image(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->object_count; i++)
		if (image->objects[i].start <= address && address < image->objects[i].end)
			return true;
	return false;
}

/* Forgets the libraries that have been closed, since another may get their addresses. */
static void forget_closed(struct address_space *space, const struct image *image, pid_t thread)
{
	for (size_t i = 0; i < space->breakpoint_count; i++) {
		struct breakpoint *breakpoint = &space->breakpoints[i];
		uint64_t word;

		/* Generated code and the vDSO are not in the image, but can be read. */
		if (is_in_image(image, breakpoint->address) ||
		    !tracee_read(thread, breakpoint->address, &word, 1))
			continue;
		breakpoint->functions = breakpoint->returning = breakpoint->resolved = 0;
		breakpoint->hook = HOOK_NONE;
		breakpoint->armed = breakpoint->in_hw = false;
	}
}

/* Searches all files again if a new library has a match, since another may have a better one. */
static int search_libraries(struct address_space *space, struct image *image,
                            struct function_search *search)
{
	struct image fresh = {.process = image->process};
	int outcome = 0;

	for (size_t i = 0; i < image->object_count; i++)
		if (!is_searched(space, &image->objects[i]))
			*ARENA_PUSH(&fresh.arena, fresh.objects, fresh.object_count) =
				image->objects[i];
	for (size_t i = 0; i < search->names.count && !outcome; i++)
		if (image_find(&fresh, search->names.items[i]).count)
			outcome = set_entries(space, NULL, image, search, i);
	if (!outcome)
		outcome = set_hooks(space, &fresh);
	/* The files belong to `image`, but the debug files that were opened here do not. */
	for (size_t i = 0; i < fresh.object_count; i++)
		fresh.objects[i].file = (struct mapped_file){0};
	image_close(&fresh);
	set_searched(space, image);
	return outcome;
}

int startup_follow_loader(struct address_space *space, pid_t thread, struct function_search *search)
{
	struct image image;

	if (!startup_is_ready(space, thread))
		return 0;

	int outcome = image_open(thread, space->exec.entry, ISA.elf_machine, &image);

	if (!outcome) {
		forget_closed(space, &image, thread);
		outcome = search_libraries(space, &image, search);
	}
	image_close(&image);
	return outcome;
}
