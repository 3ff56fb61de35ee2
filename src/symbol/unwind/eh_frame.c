/* Parses .eh_frame and .eh_frame_hdr (Linux Standard Base), and .debug_frame (DWARF). */
#include "symbol/unwind/eh_frame.h"

#include <elf.h>
#include <stdlib.h>

#include "base/search.h"

enum {
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_uleb128 = 0x01,
	DW_EH_PE_udata2 = 0x02,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_udata8 = 0x04,
	DW_EH_PE_signed = 0x08,
	DW_EH_PE_sdata4 = 0x0b,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_datarel = 0x30,
	FORMAT_BITS = 0x07,
	BASE_BITS = 0x70,
};

enum { MAX_AUGMENTATION = 8 };

struct fde_index {
	int32_t start, fde;
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	const unsigned format = encoding & FORMAT_BITS;
	const size_t size = format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
	const bool is_signed = encoding & DW_EH_PE_signed;

	cursor->failed |= format > DW_EH_PE_udata8;
	if (format == DW_EH_PE_uleb128)
		return is_signed ? cursor_sleb128(cursor) : cursor_uleb128(cursor);
	return is_signed ? cursor_signed(cursor, size) : cursor_unsigned(cursor, size);
}

uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding)
{
	const uint64_t here = cursor->range.address + cursor->at;
	const uint64_t value = read_encoded(cursor, encoding);

	if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
		return here + value;
	cursor->failed |= (encoding & BASE_BITS) != DW_EH_PE_absptr;
	return value;
}

/* Moves past a CIE or an FDE, and returns a cursor over what follows its length. */
static struct cursor next_entry(struct cursor *cursor)
{
	const uint64_t length = cursor_unsigned(cursor, 4);

	return cursor_split(cursor, length == UINT32_MAX ? cursor_unsigned(cursor, 8) : length);
}

/* Reads the field or the flag that each letter after the leading z stands for. */
static bool read_augmentation(struct cursor *body, struct cursor letters, struct cie *cie)
{
	struct cursor data = cursor_split(body, cursor_uleb128(body));

	for (uint64_t letter; (letter = cursor_unsigned(&letters, 1));) {
		if (letter == 'R')
			cie->pointer_encoding = (uint8_t)cursor_unsigned(&data, 1);
		else if (letter == 'P') /* the personality routine */
			read_encoded(&data, (uint8_t)cursor_unsigned(&data, 1));
		else if (letter == 'L') /* the encoding of the exception table's address */
			cursor_skip(&data, 1);
		else if (letter == 'S')
			cie->is_signal_frame = true;
	}
	return !data.failed;
}

static uint64_t cie_id(const struct eh_frame *eh_frame)
{
	return eh_frame->is_debug_frame ? UINT32_MAX : 0;
}

static bool read_cie(const struct eh_frame *eh_frame, uint64_t offset, struct cie *cie)
{
	struct cursor all = cursor_at(eh_frame->entries, offset), body = next_entry(&all);
	const uint64_t id = cursor_unsigned(&body, 4), version = cursor_unsigned(&body, 1);
	struct cursor letters = body;

	for (int count = 0; cursor_unsigned(&body, 1); count++)
		if (count == MAX_AUGMENTATION)
			return false;

	const uint64_t first_letter = cursor_unsigned(&letters, 1);

	if (id != cie_id(eh_frame) || (version != 1 && version != 3 && version != 4) ||
	    (first_letter && first_letter != 'z'))
		return false;
	cursor_skip(&body, version == 4 ? 2 : 0); /* the sizes of an address and a segment */
	*cie = (struct cie){.has_augmentation_data = first_letter};
	cie->code_alignment = cursor_uleb128(&body);
	cie->data_alignment = cursor_sleb128(&body);
	cie->return_column = version == 1 ? cursor_unsigned(&body, 1) : cursor_uleb128(&body);
	if (cie->has_augmentation_data && !read_augmentation(&body, letters, cie))
		return false;
	cie->instructions = body;
	return !body.failed;
}

/* Moves past an entry. Returns false if that is a CIE, or damaged. */
static bool read_fde(const struct eh_frame *eh_frame, struct cursor *cursor, struct fde *fde)
{
	struct cursor body = next_entry(cursor);
	const uint64_t here = body.at, cie = cursor_unsigned(&body, 4);

	if (cie == cie_id(eh_frame) ||
	    !read_cie(eh_frame, eh_frame->is_debug_frame ? cie : here - cie, &fde->cie))
		return false;
	fde->start = eh_frame_pointer(&body, fde->cie.pointer_encoding);
	fde->size = read_encoded(&body, fde->cie.pointer_encoding);
	if (fde->cie.has_augmentation_data)
		cursor_skip(&body, cursor_uleb128(&body));
	fde->instructions = body;
	return !body.failed;
}

static bool use_header(const struct elf *elf, struct eh_frame *eh_frame)
{
	const struct elf_range header = elf_segment(elf, PT_GNU_EH_FRAME);
	struct cursor cursor = cursor_at(header, 0);
	const uint64_t version = cursor_unsigned(&cursor, 1);
	const uint8_t address_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	const uint8_t count_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	const uint8_t table_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	const uint64_t address = eh_frame_pointer(&cursor, address_encoding);
	const uint64_t count = eh_frame_pointer(&cursor, count_encoding);

	if (cursor.failed || version != 1 ||
	    table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    count > (header.size - cursor.at) / sizeof(struct fde_index))
		return false;
	eh_frame->entries = elf_bytes_at(elf, address);
	eh_frame->table = (struct elf_range){header.bytes + cursor.at,
	                                     count * sizeof(struct fde_index), header.address};
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	const struct fde_index *first = a, *second = b;

	return COMPARE(first->start, second->start);
}

static struct elf_range build_table(struct arena *arena, const struct eh_frame *eh_frame)
{
	const struct elf_range entries = eh_frame->entries;
	struct fde_index *table = NULL;
	size_t count = 0;
	struct fde fde;

	for (struct cursor cursor = cursor_at(entries, 0); cursor_has_more(&cursor);) {
		const size_t offset = cursor.at;
		struct cursor length = cursor;

		if (!cursor_unsigned(&length, 4)) /* the terminator */
			break;
		if (read_fde(eh_frame, &cursor, &fde) && fde.start && fde.size)
			*ARENA_PUSH(arena, table, count) = (struct fde_index){
				(int32_t)(fde.start - entries.address), (int32_t)offset};
	}
	if (count)
		qsort(table, count, sizeof *table, compare_entries);
	return (struct elf_range){(const uint8_t *)table, count * sizeof *table, entries.address};
}

struct eh_frame eh_frame_open(struct arena *arena, const struct elf *elf)
{
	struct eh_frame eh_frame = {0};

	if (!use_header(elf, &eh_frame)) {
		eh_frame.entries = elf_section(elf, ".eh_frame");
		eh_frame.table = build_table(arena, &eh_frame);
	}
	return eh_frame;
}

struct eh_frame debug_frame_open(struct arena *arena, struct elf_range entries)
{
	struct eh_frame debug_frame = {.entries = entries, .is_debug_frame = true};

	debug_frame.table = build_table(arena, &debug_frame);
	return debug_frame;
}

static uint64_t table_address(struct elf_range table, size_t index, size_t field)
{
	return table.address +
	       sign_extend(number_at(table, index * sizeof(struct fde_index) + field, 4), 32);
}

bool eh_frame_find(const struct eh_frame *eh_frame, uint64_t address, struct fde *fde)
{
	const struct elf_range table = eh_frame->table;
	const size_t low = COUNT_LEADING(
		i, table.size / sizeof(struct fde_index),
		table_address(table, i, offsetof(struct fde_index, start)) <= address);

	if (!low)
		return false;

	const uint64_t found = table_address(table, low - 1, offsetof(struct fde_index, fde));
	struct cursor cursor = cursor_at(eh_frame->entries, found - eh_frame->entries.address);

	return read_fde(eh_frame, &cursor, fde) && address - fde->start < fde->size;
}

bool eh_frame_first(struct elf_range entries, struct fde *fde)
{
	const struct eh_frame eh_frame = {.entries = entries};
	struct cursor cursor = cursor_at(entries, 0);

	next_entry(&cursor);
	return read_fde(&eh_frame, &cursor, fde);
}
