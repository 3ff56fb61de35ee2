/* Searches ranges of addresses, and reads them from an entry's attributes (section 2.17). */
#include <stdlib.h>

#include "base/search.h"
#include "symbol/dwarf/unit.h"

enum {
	DW_RLE_end_of_list,
	DW_RLE_base_addressx,
	DW_RLE_startx_endx,
	DW_RLE_startx_length,
	DW_RLE_offset_pair,
	DW_RLE_base_address,
	DW_RLE_start_end,
	DW_RLE_start_length,
};

void range_index_add(struct arena *arena, struct range_index *index, uint64_t low, uint64_t high,
                     uint64_t value)
{
	if (low < high && !is_discarded(low))
		*ARENA_PUSH(arena, index->ranges, index->count) =
			(struct address_range){low, high, high, value};
}

static int compare_ranges(const void *a, const void *b)
{
	const struct address_range *first = a, *second = b;

	return COMPARE(first->low, second->low);
}

static void sort_ranges(struct range_index *index)
{
	struct address_range *ranges = index->ranges;

	qsort(ranges, index->count, sizeof *ranges, compare_ranges);
	for (size_t i = 0; i < index->count; i++)
		ranges[i].reach = MAX(ranges[i].high, i ? ranges[i - 1].reach : 0);
	index->sorted_count = index->count;
}

bool range_index_find(struct range_index *index, uint64_t address, uint64_t *value)
{
	const struct address_range *ranges = index->ranges;
	bool found = false;

	if (index->sorted_count < index->count)
		sort_ranges(index);

	size_t low = COUNT_LEADING(i, index->count, ranges[i].low <= address);

	while (low-- && ranges[low].reach > address)
		if (ranges[low].high > address && (!found || ranges[low].value > *value)) {
			*value = ranges[low].value;
			found = true;
		}
	return found;
}

struct range_list {
	const struct unit *unit;
	struct cursor cursor;
	uint64_t base;
	bool has_own_base; /* otherwise it is the unit's, which may be 0 without being discarded */
};

static struct address_range set_base(struct range_list *list, uint64_t base)
{
	list->base = base;
	list->has_own_base = true;
	return (struct address_range){0};
}

static struct address_range from_base(const struct range_list *list, uint64_t low, uint64_t high)
{
	return list->has_own_base && is_discarded(list->base)
	               ? (struct address_range){0}
	               : (struct address_range){.low = list->base + low, .high = list->base + high};
}

/* Reads an item of .debug_ranges. The cursor fails at the end of the list. */
static struct address_range read_old_item(struct range_list *list)
{
	const uint64_t low = cursor_unsigned(&list->cursor, ADDRESS_SIZE);
	const uint64_t high = cursor_unsigned(&list->cursor, ADDRESS_SIZE);

	list->cursor.failed |= !low && !high;
	return low == UINT64_MAX ? set_base(list, high) : from_base(list, low, high);
}

static uint64_t read_address(struct range_list *list, bool is_index)
{
	return is_index ? read_indexed(list->unit, DEBUG_ADDR, AT_ADDR_BASE,
	                               cursor_uleb128(&list->cursor), ADDRESS_SIZE)
	                : cursor_unsigned(&list->cursor, ADDRESS_SIZE);
}

/* The same for .debug_rnglists. */
static struct address_range read_item(struct range_list *list)
{
	const uint64_t kind = cursor_unsigned(&list->cursor, 1);
	const bool is_index = kind < DW_RLE_offset_pair;

	list->cursor.failed |= kind == DW_RLE_end_of_list || kind > DW_RLE_start_length;
	if (list->cursor.failed)
		return (struct address_range){0};

	const uint64_t low = kind == DW_RLE_offset_pair ? cursor_uleb128(&list->cursor)
	                                                : read_address(list, is_index);

	if (kind == DW_RLE_offset_pair)
		return from_base(list, low, cursor_uleb128(&list->cursor));
	if (kind == DW_RLE_startx_endx || kind == DW_RLE_start_end)
		return (struct address_range){.low = low, .high = read_address(list, is_index)};
	if (kind == DW_RLE_startx_length || kind == DW_RLE_start_length)
		return (struct address_range){.low = low,
		                              .high = low + cursor_uleb128(&list->cursor)};
	return set_base(list, low);
}

void range_index_add_entry(struct range_index *index, const struct unit *unit,
                           const struct entry *entry, uint64_t value)
{
	struct dwarf_file *file = unit->file;
	struct form_value ranges = entry->values[AT_RANGES];
	uint64_t low, high;

	if (!ranges.form) {
		value_address(unit, entry->values[AT_LOW_PC], &low);
		if (!value_address(unit, entry->values[AT_HIGH_PC], &high))
			high += low;
		range_index_add(&file->arena, index, low, high, value);
		return;
	}
	if (ranges.form == DW_FORM_rnglistx)
		ranges.number = unit->root.values[AT_RNGLISTS_BASE].number +
		                read_indexed(unit, DEBUG_RNGLISTS, AT_RNGLISTS_BASE, ranges.number,
		                             unit->offset_size);

	struct section *lists = &file->sections[unit->version < 5 ? DEBUG_RANGES : DEBUG_RNGLISTS];
	struct range_list list = {unit, section_read(lists, ranges.number, MAX_LIST_BYTES),
	                          unit->base_address, false};

	/* Stop at more items than the file has bytes, so that damage cannot fill the memory. */
	while (cursor_has_more(&list.cursor) &&
	       file->range_count++ < MAX_LIST_BYTES + file->sections[DEBUG_RANGES].size +
	                                     file->sections[DEBUG_RNGLISTS].size) {
		const struct address_range item =
			unit->version < 5 ? read_old_item(&list) : read_item(&list);

		if (!list.cursor.failed)
			range_index_add(&file->arena, index, item.low, item.high, value);
	}
}
