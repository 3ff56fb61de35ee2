/* Chooses among a file's symbols, its PLT, its call frame information and Go's own table. */
#include "symbol/code_tables.h"

#include "symbol/debug_file.h"
#include "symbol/gopclntab.h"
#include "symbol/plt.h"
#include "symbol/symbol_index.h"
#include "symbol/unwind/eh_frame.h"

/* The most code that a program's entry point runs before it has called the C runtime. */
enum { ENTRY_CODE_BYTES = 80 };

struct code_tables {
	struct arena arena;
	const struct elf *elf;
	struct debug_file debug;
	struct symbol_index symbols;
	struct eh_frame eh_frame;
	struct gopclntab gopclntab;
};

struct code_tables *code_tables_open(const struct elf *elf, pid_t process, const char *path)
{
	struct arena arena = {0};
	struct code_tables *tables = ARENA_NEW(&arena, struct code_tables, 1);
	const bool has_debug_file =
		elf->is_stripped && debug_file_open(elf, process, path, &tables->debug);

	tables->elf = elf;
	tables->symbols = symbol_index_of_elf(&arena, has_debug_file ? &tables->debug.elf : elf);
	tables->eh_frame = eh_frame_open(&arena, elf);
	tables->gopclntab = gopclntab_open(elf);
	tables->arena = arena;
	mapped_file_release(&tables->debug.file);
	return tables;
}

void code_tables_close(struct code_tables *tables)
{
	if (!tables)
		return;

	struct arena arena = tables->arena;

	mapped_file_close(&tables->debug.file);
	arena_free(&arena);
}

static bool covers(const struct indexed_symbol *symbol, uint64_t address)
{
	return symbol && address - symbol->start < symbol->size;
}

/* `fde` is the one that covers the address, or NULL. */
static const struct indexed_symbol *find_symbol(const struct code_tables *tables, uint64_t address,
                                                const struct fde *fde)
{
	const struct indexed_symbol *symbol = symbol_index_before(&tables->symbols, address);

	if (!symbol || covers(symbol, address))
		return symbol;
	if (fde) {
		/* This also finds a function that has another symbol inside it. */
		symbol = symbol_index_before(&tables->symbols, fde->start);
		return covers(symbol, address) || (symbol && symbol->start == fde->start) ? symbol
		                                                                          : NULL;
	}
	/* Assembly code may give no size. Only a full table shows where such a function ends. */
	const struct elf_range text = elf_section(tables->elf, ".text");
	const bool is_table_full = !tables->elf->is_stripped || tables->debug.file.bytes;

	return !symbol->size && is_table_full && symbol->start - text.address < text.size ? symbol
	                                                                                  : NULL;
}

static bool name_plt_entry(const struct code_tables *tables, uint64_t address,
                           struct code_description *code)
{
	struct plt_entry entry;

	if (!plt_find(tables->elf, address, &entry))
		return false;

	const struct indexed_symbol *resolver =
		symbol_index_before(&tables->symbols, entry.target.resolver);

	code->symbol = entry.target.name;
	if (!code->symbol && resolver && resolver->start == entry.target.resolver)
		code->symbol = tables->symbols.names + resolver->name;
	code->start = entry.start;
	code->is_plt_entry = true;
	return true;
}

static void name_function(const struct code_tables *tables, uint64_t address, const struct fde *fde,
                          struct code_description *code)
{
	if (name_plt_entry(tables, address, code))
		return;

	const struct indexed_symbol *symbol = find_symbol(tables, address, fde);

	code->symbol = symbol ? tables->symbols.names + symbol->name : NULL;
	code->start = symbol ? symbol->start : fde ? fde->start : 0;
}

/* The entry points of glibc's loader and of musl's programs have no CFI. */
static bool is_entry_code(const struct code_tables *tables, uint64_t address)
{
	const uint64_t entry = tables->elf->entry;
	const struct indexed_symbol *symbol = symbol_index_before(&tables->symbols, address);
	struct fde fde;

	return entry && address - entry < ENTRY_CODE_BYTES &&
	       !(covers(symbol, address) && symbol->start != entry) &&
	       !eh_frame_find(&tables->eh_frame, entry, &fde);
}

struct code_description code_tables_describe(struct code_tables *tables, uint64_t address)
{
	struct code_description code = {.expressions = tables->eh_frame.entries};
	struct go_function go;
	struct fde fde;
	const bool has_fde = eh_frame_find(&tables->eh_frame, address, &fde);

	if (!has_fde && gopclntab_find(&tables->gopclntab, address, &go))
		return (struct code_description){
			.symbol = go.name, .start = go.start, .rules = go.rules};

	const bool has_rules =
		(IS_ARM64 && rules_of_sigreturn(tables->elf, address, &code.rules)) ||
		(has_fde && rules_of_fde(&fde, address, &code.rules));

	/* A handler returns to the very start of the code that ends a signal, not past a call. */
	if (code.rules.is_signal_frame)
		name_function(tables, address + 1, NULL, &code);
	else
		name_function(tables, address, has_fde ? &fde : NULL, &code);
	if (!has_rules && is_entry_code(tables, address))
		code.rules.method = UNWIND_FIRST_FUNCTION;
	else if (!has_rules && (code.is_plt_entry || code.start == address))
		code.rules = rules_at_entry();
	return code;
}
