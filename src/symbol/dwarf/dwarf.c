/* Opens the files that hold a module's DWARF, finds an address's unit, and lists its frames. */
#include "symbol/dwarf/dwarf.h"

#include <stdlib.h>

#include "base/text.h"
#include "symbol/debug_file.h"
#include "symbol/dwarf/unit.h"

/* Beyond this, inflating all of .debug_info to look for units that .debug_aranges omits is slow. */
enum { MAX_INFLATED_FOR_SEARCH = 32 << 20 };

struct dwarf {
	struct debug_file separate, shared;
	struct dwarf_file file, supplement;
	/* Each value is the complement of a unit's offset, so the first of several units wins. */
	struct range_index units;
	struct number_map indexed_units; /* by offset */
	bool has_all_units;
	bool is_system_library;
	const char *go_root; /* the folder of Go's standard library, or NULL */
};

static void read_aranges(struct dwarf *dwarf)
{
	enum { TUPLE_BYTES = 2 * ADDRESS_SIZE };
	struct dwarf_file *file = &dwarf->file;
	struct cursor all = section_read(&file->sections[DEBUG_ARANGES], 0, UINT64_MAX);

	while (cursor_has_more(&all)) {
		const size_t start = all.at;
		uint8_t offset_size;
		struct cursor set = cursor_split(&all, read_initial_length(&all, &offset_size));
		const uint64_t version = cursor_unsigned(&set, 2);
		const uint64_t unit = cursor_unsigned(&set, offset_size);

		if (version != 2 || cursor_unsigned(&set, 2) != ADDRESS_SIZE)
			continue;
		cursor_skip(&set, (start - set.at) % TUPLE_BYTES);
		number_map_put(&dwarf->indexed_units, unit, dwarf);
		while (cursor_has_more(&set)) {
			const uint64_t low = cursor_unsigned(&set, ADDRESS_SIZE);

			range_index_add(&file->arena, &dwarf->units, low,
			                low + cursor_unsigned(&set, ADDRESS_SIZE), ~unit);
		}
	}
	dwarf->has_all_units = dwarf->units.count &&
	                       file->sections[DEBUG_INFO].format == SECTION_ZLIB &&
	                       file->sections[DEBUG_INFO].size > MAX_INFLATED_FOR_SEARCH;
}

/* Trims all but .debug_abbrev, which units point into. */
static void trim_sections(struct dwarf *dwarf)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		if (i != DEBUG_ABBREV) {
			section_trim(&dwarf->file.sections[i]);
			section_trim(&dwarf->supplement.sections[i]);
		}
	mapped_files_trim();
}

/* Reads the ranges of each unit that .debug_aranges omits. clang and Go write no such section. */
static void index_other_units(struct dwarf *dwarf)
{
	struct dwarf_file *file = &dwarf->file;

	for (size_t i = 0; i < file->unit_extents.count || list_next_unit(file); i++) {
		const uint64_t offset = file->unit_extents.ranges[i].value;
		const struct unit *unit = number_map_get(&dwarf->indexed_units, offset)
		                                  ? NULL
		                                  : unit_at(file, offset);

		if (unit)
			range_index_add_entry(&dwarf->units, unit, &unit->root, ~offset);
		trim_sections(dwarf);
	}
	dwarf->has_all_units = true;
}

static struct unit *find_unit(struct dwarf *dwarf, uint64_t address)
{
	uint64_t complement;

	if (!dwarf->has_all_units && !range_index_find(&dwarf->units, address, &complement))
		index_other_units(dwarf);
	return range_index_find(&dwarf->units, address, &complement)
	               ? unit_at(&dwarf->file, ~complement)
	               : NULL;
}

static bool is_library_source(const struct dwarf *dwarf, const char *path)
{
	static const char *const prefixes[] = {
		"/usr/include/",       "/usr/lib",       "/usr/share/",
		"/usr/local/include/", "/usr/local/lib", "/usr/local/go/",
		"/nix/store/",         "/rustc/",        "/rust/deps/"};
	static const char *const parts[] = {
		"/include/c++/",   "/lib/gcc/",  "/lib/clang/",       "/sysroot/usr/",
		"/rustlib/src/",   "cargo/git/", "cargo/registry/",   "/pkg/mod/",
		"/site-packages/", "/.conan",    "/vcpkg_installed/", "<"};

	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	for (size_t i = 0; i < LENGTH(parts); i++)
		if (strstr(path, parts[i]))
			return true;
	return dwarf->is_system_library || (dwarf->go_root && starts_with(path, dwarf->go_root));
}

static struct source_frame frame_at(const struct dwarf *dwarf, struct unit *unit, uint64_t file,
                                    uint32_t line)
{
	const char *path = unit_file_path(unit, file);

	return (struct source_frame){NULL, path, path ? line : 0,
	                             path && is_library_source(dwarf, path)};
}

size_t dwarf_frames(struct dwarf *dwarf, uint64_t address,
                    struct source_frame frames[MAX_SOURCE_FRAMES])
{
	struct unit *unit = dwarf ? find_unit(dwarf, address) : NULL;
	uint64_t file = UINT64_MAX;
	uint32_t line = 0;
	size_t count = 0;

	if (!unit)
		return 0;

	const bool has_line = unit_line(unit, address, &file, &line);

	for (const struct inlined_call *call = unit_inlined_call(unit, address); call;
	     call = call->caller) {
		if (count == MAX_SOURCE_FRAMES - 1)
			memmove(&frames[MAX_SOURCE_FRAMES / 2], &frames[MAX_SOURCE_FRAMES / 2 + 1],
			        (--count - MAX_SOURCE_FRAMES / 2) * sizeof *frames);
		frames[count] = frame_at(dwarf, unit, file, line);
		frames[count++].symbol = inlined_symbol(unit, call) ?: "[inlined]";
		file = call->file;
		line = call->line;
	}
	if (count || has_line)
		frames[count++] = frame_at(dwarf, unit, file, line);
	trim_sections(dwarf);
	return count;
}

/* Takes the folder from the source of the entry point, which is in the package `runtime`. */
static const char *find_go_root(struct dwarf *dwarf, uint64_t entry)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	const char *path = dwarf_frames(dwarf, entry, frames) ? frames[0].file : NULL;
	const char *end = path ? strstr(path, "/runtime/rt0_") : NULL;

	return end ? arena_strndup(&dwarf->file.arena, path, (size_t)(end + 1 - path)) : NULL;
}

struct dwarf *dwarf_open(const struct elf *elf, pid_t process, const char *path)
{
	struct debug_file separate = {0};

	if (!elf_has_dwarf(elf) && !debug_file_open(elf, process, path, WITH_DWARF, &separate))
		return NULL;

	struct dwarf *dwarf = allocate_zeroed(1, sizeof *dwarf);
	const struct elf *source = separate.file.bytes ? &separate.elf : elf;

	dwarf->separate = separate;
	dwarf->is_system_library = starts_with(path, "/usr/lib") || starts_with(path, "/lib");
	dwarf_file_open(&dwarf->file, source);
	if (debug_file_open(source, process, separate.file.bytes ? separate.path : path,
	                    WITH_SUPPLEMENT, &dwarf->shared)) {
		dwarf_file_open(&dwarf->supplement, &dwarf->shared.elf);
		dwarf->file.supplement = &dwarf->supplement;
	}
	read_aranges(dwarf);
	if (elf_is_go(elf))
		dwarf->go_root = find_go_root(dwarf, elf->entry);
	return dwarf;
}

void dwarf_close(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	dwarf_file_close(&dwarf->file);
	dwarf_file_close(&dwarf->supplement);
	mapped_file_close(&dwarf->separate.file);
	mapped_file_close(&dwarf->shared.file);
	number_map_free(&dwarf->indexed_units);
	free(dwarf);
}
