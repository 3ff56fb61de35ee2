/* Works out the function at an address of a module, and how to find its caller. */
#include "symbol/module.h"

#include <inttypes.h>
#include <string.h>

#include "base/names.h"

static struct function *function_at(struct module *module, const struct code_description *code)
{
	struct function *function = number_map_get(&module->functions, code->start);

	if (!function) {
		function = function_add(module->pool, module->name, code->symbol, code->start);
		function->is_plt_entry = code->is_plt_entry;
		function->module = module;
		number_map_put(&module->functions, code->start, function);
	}
	return function;
}

const struct code_site *module_site(struct module *module, uint64_t offset)
{
	struct code_site *kept = number_map_get(&module->sites, offset);
	struct code_description code = {0};
	uint64_t address = 0;

	if (kept)
		return kept;
	if (!module->tables)
		module->tables = code_tables_open(&module->elf, module->process, module->path);
	if (elf_address_of(&module->elf, offset, &address))
		code = code_tables_describe(module->tables, address);

	const struct code_site site = {function_at(module, &code), address, code.expressions,
	                               code.rules};

	kept = arena_copy(&module->pool->arena, &site, 1,
	                  offsetof(struct code_site, rules.registers) +
	                          site.rules.count * sizeof *site.rules.registers);
	number_map_put(&module->sites, offset, kept);
	mapped_files_trim();
	return kept;
}

/* The address changes with nearly every build, so the source file is tried first. */
static const char *name_with_place(struct module *module, const struct function *function,
                                   bool by_file)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	const size_t count = by_file ? dwarf_frames(module->dwarf, function->start, frames) : 0;
	const char *file = count ? frames[count - 1].file : NULL;

	return file ? arena_format(&module->pool->arena, "%s@%s", function->symbol, basename(file))
	            : arena_format(&module->pool->arena, "%s@0x%" PRIx64, function->symbol,
	                           function->start);
}

static void separate_namesakes(struct module *module, bool by_file)
{
	struct seen_symbol {
		struct named key;
		struct function *first;
	};
	SCRATCH_ARENA(scratch);
	struct names symbols = names_make(&scratch);

	for (size_t i = 0; i < module->functions.capacity; i++) {
		struct function *function = module->functions.entries[i].value;

		if (!function || !function->symbol || function->is_plt_entry)
			continue;

		struct seen_symbol *seen = names_get(
			&scratch, &symbols, function->identity ?: function->symbol, sizeof *seen);

		if (seen->first) {
			seen->first->identity = name_with_place(module, seen->first, by_file);
			function->identity = name_with_place(module, function, by_file);
		} else {
			seen->first = function;
		}
	}
}

void module_find_namesakes(struct module *module)
{
	separate_namesakes(module, true);
	separate_namesakes(module, false);
}
