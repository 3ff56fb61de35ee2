/* Reads the units of .debug_info, their abbreviations, and single entries (section 7.5). */
#include "symbol/dwarf/unit.h"

#include "symbol/mapped_file.h"

enum { DW_UT_compile = 1, DW_UT_partial = 3, DW_UT_skeleton };
enum { MAX_HEADER_BYTES = 40, MAX_CODE = UINT16_MAX, MAX_ATTRIBUTES = 255 };

struct abbreviations {
	struct abbreviation *by_code;
	size_t count;
	struct elf_range bytes;
};

void dwarf_file_open(struct dwarf_file *file, const struct elf *elf)
{
	static const char *const names[DWARF_SECTION_COUNT] = {
		"info",     "abbrev",      "aranges", "line",   "str",
		"line_str", "str_offsets", "addr",    "ranges", "rnglists"};

	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		file->sections[i] = section_open(elf, names[i]);
}

void dwarf_file_close(struct dwarf_file *file)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		section_close(&file->sections[i]);
	number_map_free(&file->units);
	number_map_free(&file->abbreviations);
	number_map_free(&file->parents);
	number_map_free(&file->symbols);
	number_map_free(&file->inlined_calls);
	arena_free(&file->arena);
}

static enum attribute attribute_of(uint64_t code)
{
	static const uint8_t standard[] = {
		[0x03] = AT_NAME,      [0x10] = AT_STMT_LIST,        [0x11] = AT_LOW_PC,
		[0x12] = AT_HIGH_PC,   [0x1b] = AT_COMP_DIR,         [0x31] = AT_ORIGIN,
		[0x3b] = AT_DECL_LINE, [0x47] = AT_ORIGIN,           [0x55] = AT_RANGES,
		[0x58] = AT_CALL_FILE, [0x59] = AT_CALL_LINE,        [0x6e] = AT_LINKAGE_NAME,
		[0x73] = AT_ADDR_BASE, [0x72] = AT_STR_OFFSETS_BASE, [0x74] = AT_RNGLISTS_BASE};
	enum { DW_AT_MIPS_linkage_name = 0x2007, DW_AT_GNU_addr_base = 0x2133 };

	if (code < LENGTH(standard))
		return standard[code];
	return code == DW_AT_MIPS_linkage_name ? AT_LINKAGE_NAME
	       : code == DW_AT_GNU_addr_base   ? AT_ADDR_BASE
	                                       : AT_OTHER;
}

/* Reads an attribute and its form from an abbreviation. Returns false at the end of the list. */
ALWAYS_INLINE bool read_form(struct cursor *forms, uint64_t *code, struct form_value *value)
{
	*code = cursor_uleb128(forms);
	value->form = cursor_uleb128(forms);
	value->number = value->form == DW_FORM_implicit_const ? cursor_sleb128(forms) : 0;
	return *code;
}

static struct abbreviation parse_abbreviation(const struct unit *unit, struct cursor *cursor)
{
	struct abbreviation parsed = {.tag = (uint16_t)cursor_uleb128(cursor)};
	struct form_value value;
	uint64_t code;

	parsed.has_children = cursor_unsigned(cursor, 1);
	parsed.forms = (uint32_t)cursor->at;
	for (int count = 0; read_form(cursor, &code, &value); count++) {
		const unsigned size = parsed.size + form_size(unit, value.form);

		parsed.size = (uint16_t)MIN(size, VARIABLE_SIZE);
		parsed.attributes |= (uint16_t)(1U << attribute_of(code));
		cursor->failed |= count == MAX_ATTRIBUTES;
	}
	return parsed;
}

/* Units can share a table, unless their forms differ in size. */
static const struct abbreviations *abbreviations_at(const struct unit *unit, uint64_t offset)
{
	struct dwarf_file *file = unit->file;
	const uint64_t key = 4 * offset + 2ULL * (unit->offset_size == 8) + (unit->version == 2);
	struct abbreviations *table = number_map_get(&file->abbreviations, key);

	if (table)
		return table;

	struct cursor cursor = section_read(&file->sections[DEBUG_ABBREV], offset, MAX_LIST_BYTES);

	table = ARENA_NEW(&file->arena, struct abbreviations, 1);
	table->bytes = cursor.range;
	for (uint64_t code; (code = cursor_uleb128(&cursor)) && code <= MAX_CODE;) {
		while (table->count <= code)
			(void)ARENA_PUSH(&file->arena, table->by_code, table->count);
		table->by_code[code] = parse_abbreviation(unit, &cursor);
	}
	number_map_put(&file->abbreviations, key, table);
	return table;
}

const struct abbreviation *read_abbreviation(const struct unit *unit, struct cursor *cursor)
{
	const struct abbreviations *table = unit->abbreviations;
	const uint64_t code = cursor_uleb128(cursor);

	if (code < table->count && table->by_code[code].tag)
		return &table->by_code[code];
	cursor->failed |= code != 0;
	return NULL;
}

void read_values(const struct unit *unit, struct cursor *cursor,
                 const struct abbreviation *abbreviation, struct entry *entry)
{
	struct cursor forms = cursor_at(unit->abbreviations->bytes, abbreviation->forms);
	struct form_value value;
	uint64_t code;

	if (!entry && abbreviation->size != VARIABLE_SIZE) {
		cursor_skip(cursor, abbreviation->size);
		return;
	}
	if (entry)
		*entry = (struct entry){.tag = abbreviation->tag};
	for (int count = 0; count < MAX_ATTRIBUTES && read_form(&forms, &code, &value); count++) {
		if (value.form != DW_FORM_implicit_const)
			value = read_value(unit, cursor, value.form);
		if (entry)
			entry->values[attribute_of(code)] = value;
	}
}

bool unit_entry(const struct unit *unit, uint64_t offset, struct entry *entry)
{
	if (offset < unit->first_entry || offset >= unit->end)
		return false;

	struct cursor cursor = section_read(&unit->file->sections[DEBUG_INFO], offset,
	                                    MIN(unit->end - offset, MAX_TEXT_BYTES));
	const struct abbreviation *abbreviation = read_abbreviation(unit, &cursor);

	if (abbreviation)
		read_values(unit, &cursor, abbreviation, entry);
	return abbreviation && !cursor.failed;
}

uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size)
{
	const uint64_t length = cursor_unsigned(cursor, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_unsigned(cursor, 8) : length;
}

/* Returns where the unit ends, or 0. */
static uint64_t read_unit_length(const struct dwarf_file *file, struct cursor *header,
                                 uint8_t *offset_size)
{
	const uint64_t length = read_initial_length(header, offset_size);

	return header->failed || !length || length > file->sections[DEBUG_INFO].size - header->at
	               ? 0
	               : header->at + length;
}

/* Returns false for a damaged unit, and for one that holds only types. */
static bool read_header(struct unit *unit)
{
	struct cursor header =
		section_read(&unit->file->sections[DEBUG_INFO], unit->offset, MAX_HEADER_BYTES);
	uint64_t type = DW_UT_compile, address_size = 0;

	unit->end = read_unit_length(unit->file, &header, &unit->offset_size);
	unit->version = (uint8_t)cursor_unsigned(&header, 2);
	if (unit->version == 5) {
		type = cursor_unsigned(&header, 1);
		address_size = cursor_unsigned(&header, 1);
	}

	const uint64_t abbreviations = cursor_unsigned(&header, unit->offset_size);

	if (unit->version >= 2 && unit->version < 5)
		address_size = cursor_unsigned(&header, 1);
	if (type == DW_UT_skeleton)
		cursor_skip(&header, 8); /* the ID of the split unit */
	if (header.failed || address_size != ADDRESS_SIZE ||
	    (type != DW_UT_compile && type != DW_UT_partial && type != DW_UT_skeleton))
		return false;
	unit->first_entry = header.at;
	unit->abbreviations = abbreviations_at(unit, abbreviations);
	return true;
}

struct unit *unit_at(struct dwarf_file *file, uint64_t offset)
{
	struct unit *kept = number_map_get(&file->units, offset);
	struct unit unit = {.file = file, .offset = offset};

	if (kept || !read_header(&unit) || !unit_entry(&unit, unit.first_entry, &unit.root))
		return kept;
	value_address(&unit, unit.root.values[AT_LOW_PC], &unit.base_address);
	kept = arena_copy(&file->arena, &unit, 1, sizeof unit);
	number_map_put(&file->units, offset, kept);
	return kept;
}

bool list_next_unit(struct dwarf_file *file)
{
	section_trim(&file->sections[DEBUG_INFO]);
	mapped_files_trim();

	struct cursor header =
		section_read(&file->sections[DEBUG_INFO], file->listed_end, MAX_HEADER_BYTES);
	uint8_t offset_size;
	const uint64_t end = read_unit_length(file, &header, &offset_size);

	if (!end)
		return false;
	/* The extent leaves out the length, or the first would be taken for discarded code. */
	range_index_add(&file->arena, &file->unit_extents, file->listed_end + 4, end,
	                file->listed_end);
	file->listed_end = end;
	return true;
}

struct unit *unit_of_reference(struct unit *unit, struct form_value reference, uint64_t *offset)
{
	struct dwarf_file *file = value_reference(unit, reference, offset);
	uint64_t start;

	if (file == unit->file && *offset >= unit->offset && *offset < unit->end)
		return unit;
	while (file && file->listed_end <= *offset && list_next_unit(file))
		continue;
	return file && range_index_find(&file->unit_extents, *offset, &start) ? unit_at(file, start)
	                                                                      : NULL;
}
