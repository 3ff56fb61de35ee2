/* Sorts symbols, searches them, and chooses among those with the same address. */
#include "symbol/symbol_index.h"

#include <stdlib.h>
#include <string.h>

#include "base/search.h"

/* Compare only so many aliases: a linker that folds identical code can make thousands. */
enum { MAX_ALIASES = 32, MAX_COMPARED = 256 };
/* Ignore a larger table. Only a damaged file claims one, and it might not fit in memory. */
enum { MAX_SYMBOLS = 1 << 25 };

struct symbol_index symbol_index_of_elf(struct arena *arena, const struct elf *elf)
{
	if (elf->symbols.count > MAX_SYMBOLS)
		return (struct symbol_index){0};

	/* Make room for every symbol. The pages that stay unused cost nothing. */
	struct symbol_index index = {ARENA_NEW(arena, struct indexed_symbol, elf->symbols.count), 0,
	                             elf->symbols.names};
	struct symbol symbol;

	for (size_t i = 0; i < elf->symbols.count; i++)
		if (elf_symbol(elf, i, &symbol) && symbol.kind != SYMBOL_VARIABLE)
			index.symbols[index.count++] = (struct indexed_symbol){
				symbol.address, (uint32_t)MIN(symbol.size, UINT32_MAX),
				(uint32_t)(symbol.name - index.names)};
	symbol_index_sort(&index);
	return index;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct indexed_symbol *first = a, *second = b;

	if (first->start != second->start)
		return COMPARE(first->start, second->start);
	return COMPARE(first->size, second->size) ?: COMPARE(first->name, second->name);
}

/* Skips the sort if they are in order, as the kernel's are unless it has modules. */
void symbol_index_sort(struct symbol_index *index)
{
	size_t in_order = 1;

	while (in_order < index->count &&
	       compare_symbols(&index->symbols[in_order - 1], &index->symbols[in_order]) <= 0)
		in_order++;
	if (in_order < index->count)
		qsort(index->symbols, index->count, sizeof *index->symbols, compare_symbols);
}

/* Lower is better: fewer leading underscores, and then a shorter name without its version. */
static size_t obscurity_of(const char *name)
{
	const size_t length = strnlen(name, MAX_COMPARED - 1);
	const char *version = memchr(name, '@', length);
	size_t underscores = 0;

	while (underscores < length && name[underscores] == '_')
		underscores++;
	return underscores * MAX_COMPARED + (version ? (size_t)(version - name) : length);
}

const struct indexed_symbol *symbol_index_before(const struct symbol_index *index, uint64_t address)
{
	const size_t low = COUNT_LEADING(i, index->count, index->symbols[i].start <= address);

	if (!low)
		return NULL;

	const struct indexed_symbol *best = &index->symbols[low - 1];

	for (size_t i = 2; i <= MIN(low, MAX_ALIASES); i++) {
		const struct indexed_symbol *alias = &index->symbols[low - i];

		if (alias->start != best->start || alias->size != best->size)
			break;
		if (obscurity_of(index->names + alias->name) <=
		    obscurity_of(index->names + best->name))
			best = alias;
	}
	return best;
}
