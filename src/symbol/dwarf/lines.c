/*
 * Runs a unit's line number program (section 6.2). Its rows are not kept. Instead, the machine's
 * state is saved every few rows, and a lookup runs on from there.
 */
#include "symbol/dwarf/unit.h"

enum {
	DW_LNS_extended,
	DW_LNS_copy,
	DW_LNS_advance_pc,
	DW_LNS_advance_line,
	DW_LNS_set_file,
	DW_LNS_const_add_pc = 8,
	DW_LNS_fixed_advance_pc,
};
enum { DW_LNE_end_sequence = 1, DW_LNE_set_address };
enum { DW_LNCT_path = 1, DW_LNCT_directory_index };
enum { ROWS_PER_STATE = 128, MAX_LENGTH_BYTES = 12 };

/* A folder or a file. */
struct line_path {
	struct form_value name;
	uint64_t folder;
	const char *joined; /* NULL until it is needed */
};

struct line_paths {
	struct line_path *items;
	size_t count;
};

struct line_state {
	uint64_t address, offset; /* the second is that of the next opcode */
	uint32_t file, line;
};

struct line_table {
	uint64_t end;
	uint8_t instruction_size, line_range, opcode_base, operand_counts[UINT8_MAX + 1];
	uint32_t line_base;
	struct line_paths folders, files;
	struct line_state *states;
	size_t state_count;
	struct range_index state_ranges;
};

/* Before DWARF 5, number 0 is not listed, and an empty name ends the list. */
static void read_old_paths(const struct unit *unit, struct cursor *header, bool are_files,
                           struct line_paths *paths)
{
	(void)ARENA_PUSH(&unit->file->arena, paths->items, paths->count);
	for (size_t start = header->at; *cursor_string(header); start = header->at) {
		struct line_path *path = ARENA_PUSH(&unit->file->arena, paths->items, paths->count);

		path->name = (struct form_value){DW_FORM_string, start};
		if (are_files) {
			path->folder = cursor_uleb128(header);
			cursor_uleb128(header); /* its time */
			cursor_uleb128(header); /* its size */
		}
	}
}

static void read_paths(const struct unit *unit, struct cursor *header, struct line_paths *paths)
{
	const uint64_t field_count = cursor_unsigned(header, 1);
	const struct cursor formats = *header;

	for (uint64_t i = 0; i < 2 * field_count; i++)
		cursor_uleb128(header);

	const uint64_t count = cursor_uleb128(header);

	header->failed |= count > header->range.size - header->at;
	while (paths->count < count && !header->failed) {
		struct line_path *path = ARENA_PUSH(&unit->file->arena, paths->items, paths->count);
		struct cursor format = formats;

		for (uint64_t i = 0; i < field_count; i++) {
			const uint64_t field = cursor_uleb128(&format);
			const struct form_value value =
				read_value(unit, header, cursor_uleb128(&format));

			if (field == DW_LNCT_path)
				path->name = value;
			else if (field == DW_LNCT_directory_index)
				path->folder = value.number;
		}
	}
}

/* Returns a cursor over the program. */
static struct cursor read_line_header(const struct unit *unit, struct line_table *table)
{
	struct section *section = &unit->file->sections[DEBUG_LINE];
	struct cursor program =
		section_read(section, unit->root.values[AT_STMT_LIST].number, MAX_LENGTH_BYTES);
	/* The table's offsets can differ in size from its unit's. */
	struct unit format = *unit;
	const uint64_t length = read_initial_length(&program, &format.offset_size);

	program = section_read(section, program.at, program.failed ? 0 : length);
	table->end = program.range.size;

	const uint64_t version = cursor_unsigned(&program, 2);

	cursor_skip(&program, version == 5 ? 2 : 0); /* the sizes of an address and a segment */

	struct cursor header =
		cursor_split(&program, cursor_unsigned(&program, format.offset_size));

	table->instruction_size = (uint8_t)cursor_unsigned(&header, 1);
	cursor_skip(&header, version >= 4 ? 2 : 1); /* operations per instruction, and is_stmt */
	table->line_base = (uint32_t)cursor_signed(&header, 1);
	table->line_range = (uint8_t)cursor_unsigned(&header, 1);
	table->opcode_base = (uint8_t)cursor_unsigned(&header, 1);
	for (unsigned opcode = 1; opcode < table->opcode_base; opcode++)
		table->operand_counts[opcode] = (uint8_t)cursor_unsigned(&header, 1);
	if (version == 5) {
		read_paths(&format, &header, &table->folders);
		read_paths(&format, &header, &table->files);
	} else {
		read_old_paths(&format, &header, false, &table->folders);
		read_old_paths(&format, &header, true, &table->files);
	}
	program.failed |= header.failed || version < 2 || version > 5 || !table->line_range;
	return program;
}

static void run_standard_opcode(const struct line_table *table, struct cursor *program,
                                unsigned opcode, struct line_state *state)
{
	if (opcode == DW_LNS_advance_pc)
		state->address += cursor_uleb128(program) * table->instruction_size;
	else if (opcode == DW_LNS_advance_line)
		state->line += (uint32_t)cursor_sleb128(program);
	else if (opcode == DW_LNS_set_file)
		state->file = (uint32_t)cursor_uleb128(program);
	else if (opcode == DW_LNS_const_add_pc)
		state->address += (255U - table->opcode_base) / table->line_range *
		                  (uint64_t)table->instruction_size;
	else if (opcode == DW_LNS_fixed_advance_pc)
		state->address += cursor_unsigned(program, 2);
	else
		for (unsigned i = 0; i < table->operand_counts[opcode]; i++)
			cursor_uleb128(program);
}

/* Runs up to the next row. Returns false if that ends a sequence, or if there is none. */
static bool next_row(const struct line_table *table, struct cursor *program,
                     struct line_state *state)
{
	while (cursor_has_more(program)) {
		const unsigned opcode = (unsigned)cursor_unsigned(program, 1);
		const unsigned special = opcode - table->opcode_base;

		if (opcode >= table->opcode_base) {
			state->address +=
				special / table->line_range * (uint64_t)table->instruction_size;
			state->line += table->line_base + special % table->line_range;
		}
		if (opcode >= table->opcode_base || opcode == DW_LNS_copy) {
			state->offset = program->at;
			return true;
		}
		if (opcode != DW_LNS_extended) {
			run_standard_opcode(table, program, opcode, state);
			continue;
		}

		struct cursor operands = cursor_split(program, cursor_uleb128(program));
		const uint64_t extended = cursor_unsigned(&operands, 1);

		if (extended == DW_LNE_end_sequence)
			break;
		if (extended == DW_LNE_set_address)
			state->address = cursor_unsigned(&operands, ADDRESS_SIZE);
	}
	return false;
}

static void index_sequence(struct arena *arena, struct line_table *table, struct cursor *program)
{
	struct line_state state = {.file = 1, .line = 1};
	bool has_row = next_row(table, program, &state);
	const bool is_kept = !is_discarded(state.address);

	while (has_row) {
		const struct line_state first = state;

		for (int i = 0; i < ROWS_PER_STATE && has_row; i++)
			has_row = next_row(table, program, &state);
		if (is_kept) {
			range_index_add(arena, &table->state_ranges, first.address, state.address,
			                table->state_count);
			*ARENA_PUSH(arena, table->states, table->state_count) = first;
		}
	}
}

static struct line_table *lines_of(struct unit *unit)
{
	if (unit->lines)
		return unit->lines;
	unit->lines = ARENA_NEW(&unit->file->arena, struct line_table, 1);
	if (unit->root.values[AT_STMT_LIST].form)
		for (struct cursor program = read_line_header(unit, unit->lines);
		     cursor_has_more(&program);)
			index_sequence(&unit->file->arena, unit->lines, &program);
	return unit->lines;
}

bool unit_line(struct unit *unit, uint64_t address, uint64_t *file, uint32_t *line)
{
	struct line_table *table = lines_of(unit);
	uint64_t index;

	if (!range_index_find(&table->state_ranges, address, &index))
		return false;

	struct line_state state = table->states[index];
	struct cursor program = section_read(&unit->file->sections[DEBUG_LINE], state.offset,
	                                     MIN(table->end - state.offset, MAX_TEXT_BYTES));

	do {
		*file = state.file;
		*line = state.line;
	} while (next_row(table, &program, &state) && state.address <= address);
	return true;
}

/* Removes each "." and each "folder/..", so that a file has one path in all units. */
static char *normalize(char *path)
{
	char *const start = path + (*path == '/'), *end = start, *fixed = start;

	for (char *rest = start; rest;) {
		const char *part = strsep(&rest, "/");
		const size_t length = strlen(part);
		const bool is_parent = !strcmp(part, "..");

		if (is_parent && end > fixed) {
			char *slash = memrchr(start, '/', (size_t)(end - start));

			end = slash ?: start;
		} else if (length && strcmp(part, ".") != 0) {
			if (end > start)
				*end++ = '/';
			end = (char *)memmove(end, part, length) + length;
			fixed = is_parent ? end : fixed;
		}
	}
	*end = '\0';
	return path;
}

static char *join(struct arena *arena, const char *folder, char *name)
{
	return *name == '/' || !folder || !*folder ? name
	                                           : arena_format(arena, "%s/%s", folder, name);
}

const char *unit_file_path(struct unit *unit, uint64_t file)
{
	const struct line_table *table = lines_of(unit);
	struct line_path *path = file < table->files.count ? &table->files.items[file] : NULL;
	struct arena *arena = &unit->file->arena;

	if (!path || path->joined)
		return path ? path->joined : NULL;

	char *name = value_text(unit, path->name, DEBUG_LINE);
	const char *folder =
		path->folder < table->folders.count
			? value_text(unit, table->folders.items[path->folder].name, DEBUG_LINE)
			: NULL;

	if (!name)
		return NULL;
	name = join(arena, folder, name);
	/* In DWARF 5, folder 0 is already the one that the unit was compiled in. */
	if (*name != '/' && (path->folder || !folder))
		name = join(arena, value_text(unit, unit->root.values[AT_COMP_DIR], DEBUG_INFO),
		            name);
	return path->joined = normalize(name);
}
