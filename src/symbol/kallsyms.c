/* Parses /proc/kallsyms and keeps each function that is looked up. */
#include "symbol/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_LINE = 1024, READ_BYTES = 16 << 10 };
/* The file gives no sizes, so assume this one. Code beyond is unlisted, such as a BPF program. */
enum { MAX_FUNCTION_BYTES = 64 << 10 };

/* "address type name\t[module]". Returns false if the kernel hides its addresses. */
static bool add_line(struct kallsyms *kallsyms, char *line)
{
	struct arena *arena = &kallsyms->arena;
	const uint64_t address = strtoull(line, &line, 16);

	if (line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) || line[2] != ' ')
		return true;
	if (!address)
		return false;

	const char *name = line + 3;
	const size_t length = strcspn(name, "\t\n");
	const bool ends_text = starts_with(name, "_etext\n") || starts_with(name, "_einittext\n");

	/* Skip the symbols of the padding before each function. */
	if (starts_with(name, "__pfx_") || starts_with(name, "__cfi_"))
		return true;
	*ARENA_PUSH(arena, kallsyms->index.symbols, kallsyms->index.count) =
		(struct indexed_symbol){address, ends_text ? 0 : MAX_FUNCTION_BYTES,
	                                (uint32_t)kallsyms->names_size};
	kallsyms->names = arena_grow(arena, kallsyms->names, kallsyms->names_size + length, 1);
	memcpy(kallsyms->names + kallsyms->names_size, name, length);
	kallsyms->names_size += length + 1;
	return true;
}

static void *read_file(void *context)
{
	struct kallsyms *kallsyms = context;
	FILE *file = fopen(kallsyms->path ?: "/proc/kallsyms", "re");
	char line[MAX_LINE], buffer[READ_BYTES];

	if (file) {
		/* stdio would ask /proc for only 1 KiB at a time. */
		setvbuf(file, buffer, _IOFBF, sizeof buffer);
		while (fgets_unlocked(line, sizeof line, file) && add_line(kallsyms, line))
			continue;
		fclose(file);
	}
	kallsyms->index.names = kallsyms->names;
	symbol_index_sort(&kallsyms->index);
	kallsyms->is_read = true;
	return NULL;
}

static void start_reader(struct kallsyms *kallsyms)
{
	if (kallsyms->has_reader || kallsyms->is_read)
		return;
	kallsyms->has_reader = !pthread_create(&kallsyms->reader, NULL, read_file, kallsyms);
	if (!kallsyms->has_reader)
		read_file(kallsyms);
}

static void wait_for_reader(struct kallsyms *kallsyms)
{
	if (kallsyms->has_reader)
		pthread_join(kallsyms->reader, NULL);
	kallsyms->has_reader = false;
}

static const struct indexed_symbol *find_symbol(const struct kallsyms *kallsyms, uint64_t address)
{
	const struct indexed_symbol *symbol = symbol_index_before(&kallsyms->index, address);

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

void kallsyms_close(struct kallsyms *kallsyms)
{
	wait_for_reader(kallsyms);
	arena_free(&kallsyms->arena);
}

const struct function *kernel_function(struct kernel_functions *kernel, uint64_t address)
{
	struct kallsyms *kallsyms = kernel->kallsyms;

	if (kernel->lookups_to_wait)
		kernel->lookups_to_wait--;
	else
		start_reader(kallsyms);

	const bool is_read = kallsyms->is_read;
	const struct indexed_symbol *symbol = is_read ? find_symbol(kallsyms, address) : NULL;
	struct number_map *functions = is_read ? &kernel->by_start : &kernel->unnamed;
	const uint64_t key = !is_read ? address : symbol ? symbol->start : 0;
	struct function *function = number_map_get(functions, key);

	if (!function) {
		function = function_add(kernel->pool, "[kernel]",
		                        symbol ? kallsyms->names + symbol->name : NULL, key);
		function->awaits_kallsyms = !is_read;
		number_map_put(functions, key, function);
	}
	return function;
}

void kernel_function_resolve(struct kernel_functions *kernel, struct function *function)
{
	struct kallsyms *kallsyms = kernel->kallsyms;

	if (!kernel->lookups_to_wait)
		start_reader(kallsyms);
	wait_for_reader(kallsyms);

	const struct indexed_symbol *symbol = find_symbol(kallsyms, function->start);

	function->symbol = symbol ? kallsyms->names + symbol->name : NULL;
	function->start = 0;
	function->awaits_kallsyms = false;
}

void kernel_functions_free(struct kernel_functions *kernel)
{
	number_map_free(&kernel->by_start);
	number_map_free(&kernel->unnamed);
}
