/* Chooses among a file's symbols, its PLT, its call frame information and Go's own table. */
#include "symbol/code_tables.h"

#include <stdlib.h>

#include "base/text.h"
#include "symbol/debug_file.h"
#include "symbol/dwarf/section.h"
#include "symbol/symbol_index.h"
#include "symbol/unwind/eh_frame.h"
#include "symbol/unwind/gopclntab.h"
#include "symbol/unwind/plt.h"

/* The most code that a program's entry point runs before it has called the C runtime. */
enum { ENTRY_CODE_BYTES = 80 };
enum { MAX_PADDING = 63 }; /* between two functions */
/* The most that xz is expected to shrink a symbol table by. */
enum { MAX_SYMBOL_COMPRESSION = 100 };

struct code_tables {
	struct arena arena;
	const struct elf *elf;
	struct elf_range text;
	struct debug_file debug;
	struct symbol_index symbols, packed_symbols;
	bool has_unpacked;
	struct eh_frame eh_frame, debug_frame;
	struct section debug_frame_section;
	struct gopclntab gopclntab;
};

struct code_tables *code_tables_open(const struct elf *elf, pid_t process, const char *path)
{
	struct code_tables *tables = allocate_zeroed(1, sizeof *tables);
	/* Look even if there is a symbol table, since `strip -x` leaves a part of it. */
	const bool has_debug_file =
		!elf_has_dwarf(elf) &&
		debug_file_open(elf, process, path, WITH_SYMBOLS, &tables->debug);

	tables->elf = elf;
	tables->text = elf_section(elf, ".text");
	tables->symbols =
		symbol_index_of_elf(&tables->arena, has_debug_file ? &tables->debug.elf : elf);
	tables->eh_frame = eh_frame_open(&tables->arena, elf);
	tables->gopclntab = gopclntab_open(elf);
	return tables;
}

void code_tables_close(struct code_tables *tables)
{
	if (!tables)
		return;
	section_close(&tables->debug_frame_section);
	mapped_file_close(&tables->debug.file);
	arena_free(&tables->arena);
	free(tables);
}

const char *code_tables_packed_symbol(struct code_tables *tables, uint64_t start)
{
	const struct elf_range packed = elf_section(tables->elf, ".gnu_debugdata");

	if (packed.size && !tables->has_unpacked) {
		const size_t capacity = MIN(packed.size * MAX_SYMBOL_COMPRESSION, 256 << 20);
		uint8_t *bytes = ARENA_NEW(&tables->arena, uint8_t, capacity);
		struct elf elf;

		elf_parse(bytes, unpack_with("xz", packed, bytes, capacity), tables->elf->machine,
		          &elf);
		tables->packed_symbols = symbol_index_of_elf(&tables->arena, &elf);
		tables->has_unpacked = true;
	}

	const struct indexed_symbol *symbol = symbol_index_before(&tables->packed_symbols, start);

	return symbol && symbol->start == start ? tables->packed_symbols.names + symbol->name
	                                        : NULL;
}

static bool covers(const struct indexed_symbol *symbol, uint64_t address)
{
	return symbol && address - symbol->start < symbol->size;
}

static bool is_in_text(const struct code_tables *tables, uint64_t address)
{
	return address - tables->text.address < tables->text.size;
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
	/* In .text, a symbol with no size reaches to the next, if no symbol was stripped. */
	const bool is_table_full = !tables->elf->is_stripped || tables->debug.file.bytes;

	return !symbol->size && is_table_full && is_in_text(tables, symbol->start) ? symbol : NULL;
}

static struct code_description describe_plt_entry(const struct code_tables *tables,
                                                  const struct plt_entry *entry)
{
	const struct indexed_symbol *resolver =
		symbol_index_before(&tables->symbols, entry->target.resolver);
	struct code_description code = {.symbol = entry->target.name,
	                                .start = entry->start,
	                                .is_plt_entry = entry->has_target,
	                                .rules = rules_at_entry()};

	if (entry->has_target && !code.symbol && resolver &&
	    resolver->start == entry->target.resolver)
		code.symbol = tables->symbols.names + resolver->name;
	code.rules.cfa.offset += entry->pushed;
	return code;
}

static void name_function(const struct code_tables *tables, uint64_t address, const struct fde *fde,
                          struct code_description *code)
{
	const struct indexed_symbol *symbol = find_symbol(tables, address, fde);

	code->symbol = symbol ? tables->symbols.names + symbol->name : NULL;
	code->start = symbol ? symbol->start : fde ? fde->start : 0;
}

/* Reads .debug_frame on first use. zstd is left out, since it cannot be started during a run. */
static bool find_debug_fde(struct code_tables *tables, uint64_t address, struct fde *fde)
{
	struct section *section = &tables->debug_frame_section;

	if (!tables->debug_frame.is_debug_frame) {
		*section = section_open(tables->elf, "frame");
		if (!section->size)
			*section = section_open(&tables->debug.elf, "frame");
		tables->debug_frame = debug_frame_open(
			&tables->arena, section->format == SECTION_ZSTD
						? (struct elf_range){0}
						: section_read(section, 0, UINT64_MAX).range);
	}
	return eh_frame_find(&tables->debug_frame, address, fde);
}

/* Recognises an entry point with no CFI, as in glibc's loader and in musl's programs. */
static bool is_entry_code(const struct code_tables *tables, uint64_t address)
{
	const uint64_t entry = tables->elf->entry;
	const struct indexed_symbol *symbol = symbol_index_before(&tables->symbols, address);
	struct fde fde;

	return entry && address - entry < ENTRY_CODE_BYTES &&
	       !(covers(symbol, address) && symbol->start != entry) &&
	       !eh_frame_find(&tables->eh_frame, entry, &fde);
}

/* A stripped glibc has no name for start_thread(), but it lies just before pthread_create(). */
static bool precedes_pthread_create(const struct code_tables *tables, const struct fde *fde)
{
	const struct indexed_symbol *next =
		symbol_index_before(&tables->symbols, fde->start + fde->size + MAX_PADDING);

	return next && next->start > fde->start &&
	       same_text(tables->symbols.names + next->name, "pthread_create");
}

struct code_description code_tables_describe(struct code_tables *tables, uint64_t address)
{
	struct code_description code = {.expressions = tables->eh_frame.entries};
	struct plt_entry entry;
	struct go_function go;
	struct fde fde;
	bool has_fde = eh_frame_find(&tables->eh_frame, address, &fde);

	if (!is_in_text(tables, address) && plt_find(tables->elf, address, &entry))
		return describe_plt_entry(tables, &entry);
	if (!has_fde && gopclntab_find(&tables->gopclntab, address, &go))
		return (struct code_description){
			.symbol = go.name, .start = go.start, .rules = go.rules};
	if (!has_fde && (has_fde = find_debug_fde(tables, address, &fde)))
		code.expressions = tables->debug_frame.entries;

	const bool has_rules =
		(IS_ARM64 && rules_of_sigreturn(tables->elf, address, &code.rules)) ||
		(has_fde && rules_of_fde(&fde, address, &code.rules));

	/* Undo the step back into the call: a signal handler returns to this code's first byte. */
	if (code.rules.is_signal_frame)
		name_function(tables, address + 1, NULL, &code);
	else
		name_function(tables, address, has_fde ? &fde : NULL, &code);
	if (!has_rules && is_entry_code(tables, address))
		code.rules.method = UNWIND_FIRST_FUNCTION;
	else if (!has_rules && code.start == address)
		code.rules = rules_at_entry();
	code.rules.starts_thread =
		same_text(code.symbol, "main") || same_text(code.symbol, "start_thread") ||
		(!code.symbol && has_fde && precedes_pthread_create(tables, &fde));
	code.rules.is_python = same_text(code.symbol, "_PyEval_EvalFrameDefault");
	return code;
}
