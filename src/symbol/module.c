/* Works out the function at an address of a module, and how to find its caller. */
#include "symbol/module.h"

#include "symbol/plt.h"

/* The most code that a program's entry point runs before it has called the C runtime. */
enum { ENTRY_CODE_BYTES = 80 };

static void read_tables(struct module *module)
{
	struct arena *arena = &module->pool->arena;
	const bool has_debug_file =
		module->elf.is_stripped &&
		debug_file_open(&module->elf, module->process, module->path, &module->debug);

	module->symbols =
		symbol_index_of_elf(arena, has_debug_file ? &module->debug.elf : &module->elf);
	module->eh_frame = eh_frame_open(arena, &module->elf);
	module->gopclntab = gopclntab_open(&module->elf);
	module->has_tables = true;
	/* The symbol table is not read again. */
	mapped_file_release(&module->file);
	mapped_file_release(&module->debug.file);
}

static struct function_record *function_at(struct module *module, uint64_t start,
                                           const char *symbol)
{
	struct function_record *record = number_map_get(&module->functions, start);

	if (!record) {
		record = function_add(module->pool, module->name, symbol, start);
		number_map_put(&module->functions, start, record);
	}
	return record;
}

static bool covers(const struct indexed_symbol *symbol, uint64_t address)
{
	return symbol && address - symbol->start < symbol->size;
}

/* `fde` is the one that covers the address, or NULL. */
static const struct indexed_symbol *find_symbol(const struct module *module, uint64_t address,
                                                const struct fde *fde)
{
	const struct indexed_symbol *symbol = symbol_index_before(&module->symbols, address);

	if (!symbol || covers(symbol, address))
		return symbol;
	if (fde) {
		/* This also finds a function that has another symbol inside it. */
		symbol = symbol_index_before(&module->symbols, fde->start);
		return covers(symbol, address) || (symbol && symbol->start == fde->start) ? symbol
		                                                                          : NULL;
	}
	/* Assembly code may give no size. Only a full table shows where such a function ends. */
	const struct elf_range text = elf_section(&module->elf, ".text");
	const bool is_table_full = !module->elf.is_stripped || module->debug.file.bytes;

	return !symbol->size && is_table_full && symbol->start >= text.address ? symbol : NULL;
}

static struct function_record *find_plt_entry(struct module *module, uint64_t address)
{
	struct plt_entry entry;

	if (!plt_find(&module->elf, address, &entry))
		return NULL;
	if (!entry.target.name) {
		const struct indexed_symbol *resolver =
			symbol_index_before(&module->symbols, entry.target.resolver);

		if (resolver && resolver->start == entry.target.resolver)
			entry.target.name = module->symbols.names + resolver->name;
	}

	struct function_record *record = function_at(module, entry.start, entry.target.name);

	record->is_plt_entry = true;
	return record;
}

static struct function_record *find_function(struct module *module, uint64_t address,
                                             const struct fde *fde)
{
	const struct indexed_symbol *symbol = find_symbol(module, address, fde);

	if (symbol)
		return function_at(module, symbol->start, module->symbols.names + symbol->name);

	struct function_record *plt_entry = find_plt_entry(module, address);

	return plt_entry ? plt_entry : function_at(module, fde ? fde->start : 0, NULL);
}

/* The entry points of glibc's loader and of musl's programs have no CFI. */
static bool is_entry_code(const struct module *module, uint64_t address)
{
	const uint64_t entry = module->elf.entry;
	const struct indexed_symbol *symbol = symbol_index_before(&module->symbols, address);
	struct fde fde;

	return entry && address - entry < ENTRY_CODE_BYTES &&
	       !(covers(symbol, address) && symbol->start != entry) &&
	       !eh_frame_find(&module->eh_frame, entry, &fde);
}

static struct code_site describe(struct module *module, uint64_t address)
{
	struct code_site site = {0};
	struct go_function go;
	struct fde fde;
	const bool has_fde = eh_frame_find(&module->eh_frame, address, &fde);

	if (!has_fde && gopclntab_find(&module->gopclntab, address, &go))
		return (struct code_site){&function_at(module, go.start, go.name)->function,
		                          go.rules};

	const bool has_rules =
		(IS_ARM64 && rules_of_sigreturn(&module->elf, address, &site.rules)) ||
		(has_fde && rules_of_fde(&fde, address, &site.rules));
	/* A handler returns to the very start of the code that ends a signal, not past a call. */
	const struct function_record *record =
		site.rules.is_signal_frame ? find_function(module, address + 1, NULL)
					   : find_function(module, address, has_fde ? &fde : NULL);

	site.function = &record->function;
	if (!has_rules && is_entry_code(module, address))
		site.rules.method = UNWIND_FIRST_FUNCTION;
	else if (!has_rules && (record->is_plt_entry || record->start == address))
		site.rules = rules_at_entry();
	return site;
}

const struct code_site *module_site(struct module *module, uint64_t offset)
{
	struct code_site *kept = number_map_get(&module->sites, offset), site = {0};
	uint64_t address;

	if (kept)
		return kept;
	if (!module->has_tables)
		read_tables(module);
	if (elf_address_of(&module->elf, offset, &address))
		site = describe(module, address);
	else
		site.function = &function_at(module, 0, NULL)->function;
	kept = arena_copy(&module->pool->arena, &site, 1,
	                  offsetof(struct code_site, rules.registers) +
	                          site.rules.count * sizeof *site.rules.registers);
	number_map_put(&module->sites, offset, kept);
	return kept;
}
