/* Parses pcHeader, functab, _func and moduledata, as Go's runtime package lays them out. */
#include "symbol/unwind/gopclntab.h"

#include "base/search.h"

#define MAGIC_OF_GO_1_18 0xfffffff0
#define MAGIC_OF_GO_1_20 0xfffffff1

enum { FUNCTAB_BYTES = 8, NAME_FIELD = 4, PCSP_FIELD = 16, MAX_PC_STEPS = 1 << 16 };
enum { MODULE_TEXT_FIELD = 176 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

struct gopclntab gopclntab_open(const struct elf *elf)
{
	struct elf_range bytes = elf_section(elf, ".gopclntab");

	if (!bytes.size)
		bytes = elf_section(elf, ".data.rel.ro.gopclntab");
	if (!bytes.size)
		return (struct gopclntab){0};

	const uint64_t magic = number_at(bytes, 0, 4);
	/* From Go 1.26 on, only the runtime's moduledata has the start of the text. */
	const struct elf_range module = elf_section(elf, ".go.module");
	const uint64_t text_field =
		module.size ? module.address + MODULE_TEXT_FIELD : bytes.address + 24;
	const struct gopclntab table = {.bytes = bytes,
	                                .instruction_size = number_at(bytes, 6, 1),
	                                .function_count = number_at(bytes, 8, 8),
	                                .text_start = elf_pointer_at(elf, text_field),
	                                .names = number_at(bytes, 32, 8),
	                                .pc_tables = number_at(bytes, 56, 8),
	                                .functions = number_at(bytes, 64, 8),
	                                .flags_field = magic == MAGIC_OF_GO_1_18 ? 37 : 41};

	if ((magic != MAGIC_OF_GO_1_18 && magic != MAGIC_OF_GO_1_20) || !table.text_start ||
	    table.function_count > bytes.size / FUNCTAB_BYTES)
		return (struct gopclntab){0};
	return table;
}

static uint64_t start_of(const struct gopclntab *table, uint64_t index)
{
	return table->text_start +
	       number_at(table->bytes, table->functions + index * FUNCTAB_BYTES, 4);
}

/* A pcsp table has pairs: a change of the frame's size, and the length of code that has it. */
static bool find_frame_size(const struct gopclntab *table, uint64_t pcsp, uint64_t offset,
                            int32_t *size)
{
	struct cursor cursor = cursor_at(table->bytes, table->pc_tables + pcsp);
	uint64_t value = UINT64_MAX, end = 0;

	for (int step = 0; pcsp && step < MAX_PC_STEPS; step++) {
		const uint64_t zigzag = cursor_uleb128(&cursor);

		if (!zigzag)
			break;
		value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		end += cursor_uleb128(&cursor) * table->instruction_size;
		if (offset < end) {
			*size = (int32_t)value;
			return value < INT32_MAX / 2;
		}
	}
	return false;
}

/* Also recovers the frame pointer, for callers that switch stacks and have no fixed frame. */
static struct frame_rules rules_of_frame(int32_t size)
{
	struct frame_rules rules = rules_at_entry();

	rules.cfa.offset += size;
	rules.has_frame_record = size;
	if (size && IS_ARM64)
		rules_add_saved(&rules, RETURN_COLUMN, -size);
	if (size)
		rules_add_saved(&rules, FP_COLUMN, IS_ARM64 ? -size - STACK_WORD : -2 * STACK_WORD);
	return rules;
}

/* A function that switches stacks needs its own frame record, or its caller would be skipped. */
static struct frame_rules rules_of_switch(int32_t size)
{
	return (struct frame_rules){.method = size ? UNWIND_BY_FRAME_POINTER : UNWIND_BY_RULES,
	                            .cfa.kind = RULE_UNDEFINED};
}

bool gopclntab_find(const struct gopclntab *table, uint64_t address, struct go_function *function)
{
	const struct elf_range bytes = table->bytes;
	/* One more entry gives the end of the last function. */
	const uint64_t low =
		COUNT_LEADING(i, table->function_count + 1, start_of(table, i) <= address) - 1;
	int32_t size;

	if (low >= table->function_count)
		return false;

	const uint64_t record =
		table->functions + number_at(bytes, table->functions + low * FUNCTAB_BYTES + 4, 4);
	const uint64_t name = table->names + number_at(bytes, record + NAME_FIELD, 4);
	const uint64_t flags = number_at(bytes, record + table->flags_field, 1);

	if (name >= bytes.size || !memchr(bytes.bytes + name, '\0', bytes.size - name))
		return false;
	*function = (struct go_function){.start = start_of(table, low),
	                                 .name = (const char *)bytes.bytes + name};
	/* The scheduler starts afresh on its own stack after mcall() and morestack(). */
	if (flags & FLAG_TOP_FRAME || !strcmp(function->name, "runtime.mcall") ||
	    !strcmp(function->name, "runtime.morestack"))
		function->rules.method = UNWIND_FIRST_FUNCTION;
	else if (find_frame_size(table, number_at(bytes, record + PCSP_FIELD, 4),
	                         address - function->start, &size))
		function->rules =
			flags & FLAG_WRITES_SP ? rules_of_switch(size) : rules_of_frame(size);
	return true;
}
