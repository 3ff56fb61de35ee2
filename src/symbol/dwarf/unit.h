/* The parts of the DWARF reader, and what they share. Section numbers are those of DWARF 5. */
#pragma once

#include "base/number_map.h"
#include "symbol/dwarf/section.h"

/* ranges.c */

struct address_range {
	uint64_t low, high;
	uint64_t reach; /* the highest `high` of this range and those before it */
	uint64_t value;
};

/* Ranges of code that may overlap. A zeroed one is empty. */
struct range_index {
	struct address_range *ranges;
	size_t count, sorted_count;
};

/* Linkers give discarded code the address 0, 1, -1 or -2. */
static inline bool is_discarded(uint64_t address)
{
	return address + 2 <= 3;
}

/* Ignores discarded code. */
void range_index_add(struct arena *arena, struct range_index *index, uint64_t low, uint64_t high,
                     uint64_t value);
/* Finds the greatest value among the ranges that hold an address. */
bool range_index_find(struct range_index *index, uint64_t address, uint64_t *value);

/* unit.c */

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_ARANGES,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DWARF_SECTION_COUNT
};

/* The most that is read of something whose size is not given. */
enum { MAX_LIST_BYTES = 1 << 20, MAX_TEXT_BYTES = 16 << 10 };

struct dwarf_file {
	struct arena arena;
	struct section sections[DWARF_SECTION_COUNT];
	struct dwarf_file *supplement; /* where dwz moved what several files share, or NULL */
	struct number_map units, abbreviations; /* by offset */
	struct range_index unit_extents;        /* offsets in .debug_info, up to `listed_end` */
	uint64_t listed_end, range_count;
	struct number_map parents, symbols, inlined_calls; /* by the offset of an entry */
};

struct form_value {
	uint64_t form; /* 0 if the attribute is absent */
	uint64_t number;
};

/* The attributes that are kept. */
enum attribute {
	AT_OTHER,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_ORIGIN, /* the abstract origin or the specification */
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_RANGES,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_DECL_LINE,
	AT_STMT_LIST,
	AT_COMP_DIR,
	AT_STR_OFFSETS_BASE,
	AT_ADDR_BASE,
	AT_RNGLISTS_BASE,
	ATTRIBUTE_COUNT
};

struct abbreviation {
	uint32_t forms;      /* the offset of its attributes and their forms in .debug_abbrev */
	uint16_t tag;        /* 0 if the code is not defined */
	uint16_t size;       /* of all its values; UINT16_MAX if that varies */
	uint16_t attributes; /* a bit for each */
	bool has_children;
};

struct entry {
	uint16_t tag;
	struct form_value values[ATTRIBUTE_COUNT];
};

struct unit {
	struct dwarf_file *file;
	uint64_t offset, first_entry, end;
	uint8_t version, offset_size;
	const struct abbreviations *abbreviations;
	struct entry root;
	uint64_t base_address;
	struct line_table *lines; /* NULL until it is needed */
	bool has_functions;
	struct range_index functions; /* gives the offset of an entry */
};

/* `file` starts zeroed. */
void dwarf_file_open(struct dwarf_file *file, const struct elf *elf);
void dwarf_file_close(struct dwarf_file *file);
/* Reads the length that starts a unit or a table, and tells the size of its offsets. */
uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size);
/* Adds the next unit to `unit_extents`. Returns false at the end. It trims .debug_info. */
bool list_next_unit(struct dwarf_file *file);
/* These return NULL for a damaged unit. The first takes the offset of its header. */
struct unit *unit_at(struct dwarf_file *file, uint64_t offset);
struct unit *unit_of_reference(struct unit *unit, struct form_value reference, uint64_t *offset);

/* Reads an entry's code. Returns NULL at the end of a list of children, or after an error. */
const struct abbreviation *read_abbreviation(const struct unit *unit, struct cursor *cursor);
/* Reads the values that follow the code. With a NULL `entry`, it skips them. */
void read_values(const struct unit *unit, struct cursor *cursor,
                 const struct abbreviation *abbreviation, struct entry *entry);
bool unit_entry(const struct unit *unit, uint64_t offset, struct entry *entry);
/* Adds the ranges of an entry's code. It is in ranges.c. */
void range_index_add_entry(struct range_index *index, const struct unit *unit,
                           const struct entry *entry, uint64_t value);

/* forms.c */

enum { DW_FORM_string = 0x08, DW_FORM_implicit_const = 0x21, DW_FORM_rnglistx = 0x23 };
enum { ADDRESS_SIZE = 8, VARIABLE_SIZE = UINT16_MAX };

unsigned form_size(const struct unit *unit, uint64_t code);
struct form_value read_value(const struct unit *unit, struct cursor *cursor, uint64_t form);
/* Returns false for a constant. */
bool value_address(const struct unit *unit, struct form_value value, uint64_t *address);
/* Returns a copy, or NULL. `home` is the section that the value was read from. */
char *value_text(const struct unit *unit, struct form_value value, enum dwarf_section home);
/* Returns the file that holds the entry, or NULL. Sets `offset`, from the start of .debug_info. */
struct dwarf_file *value_reference(const struct unit *unit, struct form_value value,
                                   uint64_t *offset);
/* Reads an item of the table that starts at a base attribute. */
uint64_t read_indexed(const struct unit *unit, enum dwarf_section section, enum attribute base,
                      uint64_t index, size_t size);

/* lines.c */

/* Returns false if the unit has no row for the address. */
bool unit_line(struct unit *unit, uint64_t address, uint64_t *file, uint32_t *line);
/* Returns NULL for a number that the unit's table lacks. */
const char *unit_file_path(struct unit *unit, uint64_t file);

/* scopes.c */

struct inlined_call {
	const struct inlined_call *caller; /* NULL if that is the real function */
	struct form_value origin;
	uint32_t file, line; /* of the call */
};

/* Returns the innermost one, or NULL. */
const struct inlined_call *unit_inlined_call(struct unit *unit, uint64_t address);
/* Returns the symbol, or else the name with its scopes, or NULL. */
const char *inlined_symbol(struct unit *unit, const struct inlined_call *call);
