/* Keeps each process's mappings, and finds the symbol at an address. */
#include "symbol/processes.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/names.h"
#include "base/number_map.h"
#include "symbol/demangle.h"
#include "symbol/elf.h"
#include "symbol/maps.h"
#include "sys/files.h"

#ifdef __x86_64__
enum { MACHINE = EM_X86_64, IP_REGISTER = 8 };
#else
enum { MACHINE = EM_AARCH64, IP_REGISTER = 32 };
#endif

struct module {
	struct named path;
	struct elf elf;
};

struct named_function {
	struct named key;
	struct function function;
	const char *symbol;
};

struct processes {
	struct arena arena;
	struct number_map maps;
	struct names modules, functions;
};

struct processes *processes_new(void)
{
	struct arena arena = {0};
	struct processes *processes = ARENA_NEW(&arena, struct processes, 1);

	processes->modules = names_make(&arena);
	processes->functions = names_make(&arena);
	processes->arena = arena;
	return processes;
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	for (size_t i = 0; i < processes->maps.capacity; i++)
		if (processes->maps.entries[i].value)
			module_map_clear(processes->maps.entries[i].value);
	number_map_free(&processes->maps);
	arena_free(&(struct arena){processes->arena.blocks});
}

static struct module_map *map_of(struct processes *processes, uint32_t process)
{
	if (!number_map_get(&processes->maps, process))
		number_map_put(&processes->maps, process,
		               ARENA_NEW(&processes->arena, struct module_map, 1));
	return number_map_get(&processes->maps, process);
}

static struct module *module_of(struct processes *processes, const char *path)
{
	struct module *module = names_find(&processes->modules, path);
	struct stat status;

	if (module)
		return module;
	module = names_add(&processes->arena, &processes->modules, path, sizeof *module);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return module;
	if (!fstat(fd, &status)) {
		const void *bytes =
			mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (bytes != MAP_FAILED)
			elf_parse(bytes, (size_t)status.st_size, MACHINE, &module->elf);
	}
	close(fd);
	return module;
}

void processes_apply(struct processes *processes, const struct perf_event_header *record)
{
	const uint32_t *ids = (const uint32_t *)(record + 1);
	const uint64_t *words = (const uint64_t *)(record + 1);

	if (record->type == PERF_RECORD_MMAP2) {
		module_map_insert(
			map_of(processes, ids[0]),
			(struct mapped_module){words[1], words[1] + words[2], words[3],
		                               module_of(processes, (const char *)(words + 8))});
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		module_map_clear(map_of(processes, ids[0]));
	} else if (record->type == PERF_RECORD_FORK && ids[0] != ids[1]) {
		module_map_clear(map_of(processes, ids[0]));
		*map_of(processes, ids[0]) = module_map_copy(map_of(processes, ids[1]));
	}
}

void processes_read_maps(struct processes *processes, pid_t process)
{
	char *lines = sys_read(&processes->arena, LIVE_ROOT, "/proc/%d/maps", process);

	for (struct code_mapping code; lines;)
		if (parse_code_mapping(strsep(&lines, "\n"), &code))
			module_map_insert(map_of(processes, (uint32_t)process),
			                  (struct mapped_module){code.start, code.end, code.offset,
			                                         module_of(processes, code.path)});
}

static const struct function *function_of(struct processes *processes, const char *module,
                                          const char *symbol)
{
	const char *key = arena_format(&processes->arena, "%s %s", module, symbol);
	struct named_function *entry = names_find(&processes->functions, key);

	if (!entry) {
		entry = names_add(&processes->arena, &processes->functions, key, sizeof *entry);
		entry->function = (struct function){module, processes->functions.count - 1};
		entry->symbol = symbol;
	}
	return &entry->function;
}

const struct function *processes_user_function(struct processes *processes, pid_t process,
                                               uint64_t address)
{
	const struct mapped_module *mapped =
		module_map_find(map_of(processes, (uint32_t)process), address);
	struct symbol symbol;
	uint64_t bias;

	if (!mapped)
		return function_of(processes, "[unknown]", "[unknown]");

	const struct elf *elf = &mapped->module->elf;
	const char *name = basename(mapped->module->path.name);

	if (!elf_load_bias(elf, mapped->start, mapped->offset, mapped->end - mapped->start, &bias))
		for (size_t i = 0; i < elf->symbols.count; i++)
			if (elf_symbol(elf, i, &symbol) &&
			    address - bias - symbol.address < symbol.size)
				return function_of(processes, name, symbol.name);
	return function_of(processes, name, name);
}

const struct function *processes_kernel_function(struct processes *processes, uint64_t address)
{
	(void)address;
	return function_of(processes, "[kernel]", "[kernel]");
}

const char *function_name(struct processes *processes, const struct function *function)
{
	const struct named_function *entry =
		(const void *)((const char *)function - offsetof(struct named_function, function));
	char plain[MAX_PLAIN_NAME];

	plain_name(entry->symbol, plain);
	return arena_strdup(&processes->arena, plain);
}

uint64_t unwind_register_mask(void)
{
	return 1ULL << IP_REGISTER;
}

void processes_unwind(struct processes *processes, pid_t process, const struct user_sample *sample,
                      struct call_stack *stack)
{
	stack->end = STACK_NO_CALLER;
	if (sample->abi != PERF_SAMPLE_REGS_ABI_NONE && stack->count < stack->capacity)
		stack->functions[stack->count++] =
			processes_user_function(processes, process, sample->registers[0]);
}
