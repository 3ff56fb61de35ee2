/* Reads the value of an attribute in any form (section 7.5.6), and finds what it refers to. */
#include "symbol/dwarf/unit.h"

enum { DW_FORM_indirect = 0x16 };

/* How a value is stored. The numbers below these are sizes in bytes. */
enum { OFFSET = 32, ULEB128, SLEB128, STRING, BLOCK, BLOCK1, BLOCK2, BLOCK4 };

struct form {
	uint8_t encoding;
	enum {
		UNKNOWN,
		OTHER,
		ADDRESS,
		ADDRESS_INDEX,
		TEXT,
		TEXT_INDEX,
		TEXT_IN_PLACE,
		TEXT_IN_SUPPLEMENT,
		LINE_TEXT,
		ENTRY_IN_UNIT,
		ENTRY_IN_FILE,
		ENTRY_IN_SUPPLEMENT
	} meaning;
};

static const struct form standard_forms[] = {
	[0x01] = {ADDRESS_SIZE, ADDRESS},      /* addr */
	[0x03] = {BLOCK2, OTHER},              /* block2 */
	[0x04] = {BLOCK4, OTHER},              /* block4 */
	[0x05] = {2, OTHER},                   /* data2 */
	[0x06] = {4, OTHER},                   /* data4 */
	[0x07] = {8, OTHER},                   /* data8 */
	[0x08] = {STRING, TEXT_IN_PLACE},      /* string */
	[0x09] = {BLOCK, OTHER},               /* block */
	[0x0a] = {BLOCK1, OTHER},              /* block1 */
	[0x0b] = {1, OTHER},                   /* data1 */
	[0x0c] = {1, OTHER},                   /* flag */
	[0x0d] = {SLEB128, OTHER},             /* sdata */
	[0x0e] = {OFFSET, TEXT},               /* strp */
	[0x0f] = {ULEB128, OTHER},             /* udata */
	[0x10] = {OFFSET, ENTRY_IN_FILE},      /* ref_addr */
	[0x11] = {1, ENTRY_IN_UNIT},           /* ref1 */
	[0x12] = {2, ENTRY_IN_UNIT},           /* ref2 */
	[0x13] = {4, ENTRY_IN_UNIT},           /* ref4 */
	[0x14] = {8, ENTRY_IN_UNIT},           /* ref8 */
	[0x15] = {ULEB128, ENTRY_IN_UNIT},     /* ref_udata */
	[0x17] = {OFFSET, OTHER},              /* sec_offset */
	[0x18] = {BLOCK, OTHER},               /* exprloc */
	[0x19] = {0, OTHER},                   /* flag_present */
	[0x1a] = {ULEB128, TEXT_INDEX},        /* strx */
	[0x1b] = {ULEB128, ADDRESS_INDEX},     /* addrx */
	[0x1c] = {4, ENTRY_IN_SUPPLEMENT},     /* ref_sup4 */
	[0x1d] = {OFFSET, TEXT_IN_SUPPLEMENT}, /* strp_sup */
	[0x1e] = {16, OTHER},                  /* data16 */
	[0x1f] = {OFFSET, LINE_TEXT},          /* line_strp */
	[0x20] = {8, OTHER},                   /* ref_sig8 */
	[0x21] = {0, OTHER},                   /* implicit_const */
	[0x22] = {ULEB128, OTHER},             /* loclistx */
	[0x23] = {ULEB128, OTHER},             /* rnglistx */
	[0x24] = {8, ENTRY_IN_SUPPLEMENT},     /* ref_sup8 */
	[0x25] = {1, TEXT_INDEX},              /* strx1 */
	[0x26] = {2, TEXT_INDEX},              /* strx2 */
	[0x27] = {3, TEXT_INDEX},              /* strx3 */
	[0x28] = {4, TEXT_INDEX},              /* strx4 */
	[0x29] = {1, ADDRESS_INDEX},           /* addrx1 */
	[0x2a] = {2, ADDRESS_INDEX},           /* addrx2 */
	[0x2b] = {3, ADDRESS_INDEX},           /* addrx3 */
	[0x2c] = {4, ADDRESS_INDEX},           /* addrx4 */
};

static struct form form_of(uint64_t code)
{
	if (code < LENGTH(standard_forms))
		return standard_forms[code];
	switch (code) {
	case 0x1f01: /* GNU_addr_index */
		return (struct form){ULEB128, ADDRESS_INDEX};
	case 0x1f02: /* GNU_str_index, whose table is in a split file */
		return (struct form){ULEB128, OTHER};
	case 0x1f20: /* GNU_ref_alt */
		return (struct form){OFFSET, ENTRY_IN_SUPPLEMENT};
	case 0x1f21: /* GNU_strp_alt */
		return (struct form){OFFSET, TEXT_IN_SUPPLEMENT};
	default:
		return (struct form){0, UNKNOWN};
	}
}

unsigned form_size(const struct unit *unit, uint64_t code)
{
	const struct form form = form_of(code);

	if (form.meaning == UNKNOWN || form.encoding > OFFSET)
		return VARIABLE_SIZE;
	if (form.meaning == ENTRY_IN_FILE && unit->version == 2)
		return ADDRESS_SIZE;
	return form.encoding == OFFSET ? unit->offset_size : form.encoding;
}

/* Returns the offset of a string, and 0 for a block. */
static uint64_t read_variable_value(struct cursor *cursor, unsigned encoding)
{
	const size_t start = cursor->at;

	switch (encoding) {
	case STRING:
		cursor_string(cursor);
		return start;
	case SLEB128:
		return cursor_sleb128(cursor);
	case ULEB128:
		return cursor_uleb128(cursor);
	case BLOCK:
		cursor_skip(cursor, cursor_uleb128(cursor));
		return 0;
	case BLOCK1 ... BLOCK4:
		cursor_skip(cursor, cursor_unsigned(cursor, 1U << (encoding - BLOCK1)));
		return 0;
	default:
		cursor->failed = true;
		return 0;
	}
}

struct form_value read_value(const struct unit *unit, struct cursor *cursor, uint64_t form)
{
	struct form_value value = {form == DW_FORM_indirect ? cursor_uleb128(cursor) : form, 0};
	const unsigned size = form_size(unit, value.form);

	if (size == VARIABLE_SIZE)
		value.number = read_variable_value(cursor, form_of(value.form).encoding);
	else if (size && size <= sizeof value.number)
		value.number = cursor_unsigned(cursor, size);
	else
		cursor_skip(cursor, size);
	return value;
}

uint64_t read_indexed(const struct unit *unit, enum dwarf_section section, enum attribute base,
                      uint64_t index, size_t size)
{
	struct cursor item = section_read(&unit->file->sections[section],
	                                  unit->root.values[base].number + index * size, size);

	return cursor_unsigned(&item, size);
}

bool value_address(const struct unit *unit, struct form_value value, uint64_t *address)
{
	const bool is_index = form_of(value.form).meaning == ADDRESS_INDEX;

	*address =
		is_index ? read_indexed(unit, DEBUG_ADDR, AT_ADDR_BASE, value.number, ADDRESS_SIZE)
			 : value.number;
	return is_index || form_of(value.form).meaning == ADDRESS;
}

char *value_text(const struct unit *unit, struct form_value value, enum dwarf_section home)
{
	struct dwarf_file *file = unit->file;
	enum dwarf_section section = DEBUG_STR;
	const unsigned meaning = form_of(value.form).meaning;

	if (meaning == TEXT_IN_PLACE)
		section = home;
	else if (meaning == LINE_TEXT)
		section = DEBUG_LINE_STR;
	else if (meaning == TEXT_IN_SUPPLEMENT)
		file = file->supplement;
	else if (meaning == TEXT_INDEX)
		value.number = read_indexed(unit, DEBUG_STR_OFFSETS, AT_STR_OFFSETS_BASE,
		                            value.number, unit->offset_size);
	else if (meaning != TEXT)
		return NULL;
	if (!file)
		return NULL;

	const struct cursor cursor =
		section_read(&file->sections[section], value.number, MAX_TEXT_BYTES);

	if (!cursor_has_more(&cursor))
		return NULL;

	const char *text = (const char *)cursor.range.bytes + cursor.at;

	return arena_strndup(&unit->file->arena, text,
	                     strnlen(text, cursor.range.size - cursor.at));
}

struct dwarf_file *value_reference(const struct unit *unit, struct form_value value,
                                   uint64_t *offset)
{
	const unsigned meaning = form_of(value.form).meaning;

	*offset = value.number + (meaning == ENTRY_IN_UNIT ? unit->offset : 0);
	if (meaning == ENTRY_IN_SUPPLEMENT)
		return unit->file->supplement;
	return meaning == ENTRY_IN_UNIT || meaning == ENTRY_IN_FILE ? unit->file : NULL;
}
