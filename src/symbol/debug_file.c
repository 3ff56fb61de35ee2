/* Looks for a debug file by build id and by .gnu_debuglink, and checks that it is the right one. */
#include "symbol/debug_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "symbol/cursor.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum { MAX_BUILD_ID = 64 };

struct debug_identity {
	enum debug_content content;
	const char *link; /* the name in .gnu_debuglink, or the path that dwz recorded; or "" */
	struct elf_range build_id;
	uint32_t checksum;
};

/* Each kind of link starts with a name. A checksum or the supplement's build id comes last. */
static struct debug_identity identity_of(const struct elf *elf, enum debug_content content)
{
	const struct elf_range link = elf_section(
		elf, content == WITH_SUPPLEMENT ? ".gnu_debugaltlink" : ".gnu_debuglink");
	struct cursor rest = cursor_at(link, 0);
	const char *name = cursor_string(&rest);
	struct debug_identity identity = {content, cursor_has_more(&rest) ? name : "",
	                                  .checksum = (uint32_t)number_at(link, link.size - 4, 4)};

	if (content != WITH_SUPPLEMENT)
		identity.build_id = elf_build_id(elf);
	else if (*identity.link)
		identity.build_id =
			(struct elf_range){link.bytes + rest.at, link.size - rest.at, 0};
	return identity;
}

static uint32_t crc32_of(struct mapped_file file)
{
	uint32_t table[256], crc = UINT32_MAX;

	for (uint32_t i = 0; i < LENGTH(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < file.size; i++)
		crc = table[(crc ^ file.bytes[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

/* Compares build ids if there are any, since the checksum needs the whole file read. */
static bool is_same_build(const struct debug_identity *wanted, const struct debug_file *debug)
{
	const struct elf_range id = elf_build_id(&debug->elf);

	if (!wanted->build_id.size)
		return crc32_of(debug->file) == wanted->checksum;
	return id.size == wanted->build_id.size &&
	       !memcmp(id.bytes, wanted->build_id.bytes, id.size);
}

/* Adds the places where debuginfod's client keeps its downloads. pcount downloads nothing. */
static void add_cached(struct arena *arena, struct strings *paths, const char *hex)
{
	static const struct {
		const char *variable, *folder;
	} caches[] = {{"DEBUGINFOD_CACHE_PATH", ""},
	              {"XDG_CACHE_HOME", "/debuginfod_client"},
	              {"HOME", "/.cache/debuginfod_client"},
	              {"HOME", "/.debuginfod_client_cache"}};

	for (size_t i = 0; i < LENGTH(caches); i++) {
		const char *root = getenv(caches[i].variable);

		if (root)
			strings_add_once(arena, paths, "%s%s/%s/debuginfo", root, caches[i].folder,
			                 hex);
	}
}

static struct strings candidates(struct arena *arena, const struct debug_identity *wanted,
                                 const char *path)
{
	const char *folder = arena_strndup(arena, path, (size_t)(file_name_of(path) - path));
	const char *link = wanted->link;
	struct strings paths = {0};
	char hex[2 * MAX_BUILD_ID + 1];

	if (wanted->build_id.size && wanted->build_id.size <= MAX_BUILD_ID) {
		for (size_t i = 0; i < wanted->build_id.size; i++)
			snprintf(hex + 2 * i, 3, "%02x", wanted->build_id.bytes[i]);
		strings_add_once(arena, &paths, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex,
		                 hex + 2);
		add_cached(arena, &paths, hex);
	}
	if (*link && wanted->content == WITH_SUPPLEMENT) {
		strings_add_once(arena, &paths, "%s%s", *link == '/' ? "" : folder, link);
	} else if (*link && !strchr(link, '/')) {
		strings_add_once(arena, &paths, "%s%s", folder, link);
		strings_add_once(arena, &paths, "%s.debug/%s", folder, link);
		strings_add_once(arena, &paths, DEBUG_ROOT "%s%s", folder, link);
	}
	return paths;
}

static bool has_content(const struct elf *elf, enum debug_content content)
{
	if (content == WITH_SYMBOLS)
		return !elf->is_stripped;
	return content == WITH_SUPPLEMENT || elf_has_dwarf(elf);
}

static bool try_path(const char *path, const struct debug_identity *wanted, uint16_t machine,
                     struct debug_file *debug)
{
	debug->file = mapped_file_open(path);
	if (!elf_parse(debug->file.bytes, debug->file.size, machine, &debug->elf) &&
	    has_content(&debug->elf, wanted->content) && is_same_build(wanted, debug)) {
		/* Follow links, since a supplement's path is relative to the real file. */
		if (!realpath(path, debug->path))
			snprintf(debug->path, sizeof debug->path, "%s", path);
		return true;
	}
	mapped_file_close(&debug->file);
	*debug = (struct debug_file){0};
	return false;
}

bool debug_file_open(const struct elf *elf, pid_t process, const char *path,
                     enum debug_content content, struct debug_file *debug)
{
	SCRATCH_ARENA(scratch);
	const struct debug_identity wanted = identity_of(elf, content);
	const struct strings paths = candidates(&scratch, &wanted, path);
	bool found = false;

	*debug = (struct debug_file){0};
	for (size_t i = 0; i < paths.count && !found; i++)
		found = try_path(paths.items[i], &wanted, elf->machine, debug) ||
		        try_path(arena_format(&scratch, "/proc/%d/root%s", process, paths.items[i]),
		                 &wanted, elf->machine, debug);
	return found;
}
