/* Reads the value of an attribute in any form (section 7.5.6), and finds what it refers to. */
#include "symbol/dwarf/unit.h"

enum {
	DW_FORM_addr = 0x01,
	DW_FORM_block2 = 0x03,
	DW_FORM_block4,
	DW_FORM_data2,
	DW_FORM_data4,
	DW_FORM_data8,
	DW_FORM_block = 0x09,
	DW_FORM_block1,
	DW_FORM_data1,
	DW_FORM_flag,
	DW_FORM_sdata,
	DW_FORM_strp,
	DW_FORM_udata,
	DW_FORM_ref_addr,
	DW_FORM_ref1,
	DW_FORM_ref2,
	DW_FORM_ref4,
	DW_FORM_ref8,
	DW_FORM_ref_udata,
	DW_FORM_indirect,
	DW_FORM_sec_offset,
	DW_FORM_exprloc,
	DW_FORM_flag_present,
	DW_FORM_strx,
	DW_FORM_addrx,
	DW_FORM_ref_sup4,
	DW_FORM_strp_sup,
	DW_FORM_data16,
	DW_FORM_line_strp,
	DW_FORM_ref_sig8,
	DW_FORM_loclistx = 0x22,
	DW_FORM_ref_sup8 = 0x24,
	DW_FORM_strx1,
	DW_FORM_strx4 = 0x28,
	DW_FORM_addrx1,
	DW_FORM_addrx4 = 0x2c,
	DW_FORM_GNU_addr_index = 0x1f01,
	DW_FORM_GNU_str_index,
	DW_FORM_GNU_ref_alt = 0x1f20,
	DW_FORM_GNU_strp_alt,
};

unsigned form_size(const struct unit *unit, uint64_t form)
{
	static const uint8_t sizes[] = {[DW_FORM_addr] = ADDRESS_SIZE,
	                                [DW_FORM_flag] = 1,
	                                [DW_FORM_data1] = 1,
	                                [DW_FORM_data2] = 2,
	                                [DW_FORM_data4] = 4,
	                                [DW_FORM_data8] = 8,
	                                [DW_FORM_data16] = 16,
	                                [DW_FORM_ref1] = 1,
	                                [DW_FORM_ref2] = 2,
	                                [DW_FORM_ref4] = 4,
	                                [DW_FORM_ref8] = 8,
	                                [DW_FORM_ref_sig8] = 8,
	                                [DW_FORM_ref_sup4] = 4,
	                                [DW_FORM_ref_sup8] = 8};

	if (form < LENGTH(sizes) && sizes[form])
		return sizes[form];
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_strx1 ... DW_FORM_addrx4:
		return (unsigned)(form - DW_FORM_strx1) % 4 + 1;
	case DW_FORM_ref_addr:
		return unit->version == 2 ? ADDRESS_SIZE : unit->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return unit->offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

/* Returns the offset of a string, and 0 for a block. */
static uint64_t read_variable_value(struct cursor *cursor, uint64_t form)
{
	const size_t start = cursor->at;

	switch (form) {
	case DW_FORM_string:
		cursor_string(cursor);
		return start;
	case DW_FORM_sdata:
		return cursor_sleb128(cursor);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return cursor_uleb128(cursor);
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_skip(cursor, cursor_uleb128(cursor));
		return 0;
	case DW_FORM_block1:
		cursor_skip(cursor, cursor_unsigned(cursor, 1));
		return 0;
	case DW_FORM_block2:
	case DW_FORM_block4:
		cursor_skip(cursor, cursor_unsigned(cursor, form == DW_FORM_block2 ? 2 : 4));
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
		value.number = read_variable_value(cursor, value.form);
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
	const bool is_index = value.form == DW_FORM_addrx || value.form == DW_FORM_GNU_addr_index ||
	                      (value.form >= DW_FORM_addrx1 && value.form <= DW_FORM_addrx4);

	*address =
		is_index ? read_indexed(unit, DEBUG_ADDR, AT_ADDR_BASE, value.number, ADDRESS_SIZE)
			 : value.number;
	return is_index || value.form == DW_FORM_addr;
}

char *value_text(const struct unit *unit, struct form_value value, enum dwarf_section home)
{
	struct dwarf_file *file = unit->file;
	enum dwarf_section section = DEBUG_STR;

	if (value.form == DW_FORM_string)
		section = home;
	else if (value.form == DW_FORM_line_strp)
		section = DEBUG_LINE_STR;
	else if (value.form == DW_FORM_strp_sup || value.form == DW_FORM_GNU_strp_alt)
		file = file->supplement;
	else if (value.form == DW_FORM_strx ||
	         (value.form >= DW_FORM_strx1 && value.form <= DW_FORM_strx4))
		value.number = read_indexed(unit, DEBUG_STR_OFFSETS, AT_STR_OFFSETS_BASE,
		                            value.number, unit->offset_size);
	else if (value.form != DW_FORM_strp)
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
	const bool is_relative = value.form >= DW_FORM_ref1 && value.form <= DW_FORM_ref_udata;

	*offset = value.number + (is_relative ? unit->offset : 0);
	if (value.form == DW_FORM_ref_sup4 || value.form == DW_FORM_ref_sup8 ||
	    value.form == DW_FORM_GNU_ref_alt)
		return unit->file->supplement;
	return is_relative || value.form == DW_FORM_ref_addr ? unit->file : NULL;
}
