/* Looks for a debug file by build id and by .gnu_debuglink, and checks that it is the right one. */
#include "symbol/debug_file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum { MAX_BUILD_ID = 64 };

struct debug_identity {
	struct elf_range build_id;
	const char *link; /* the file name in .gnu_debuglink, or NULL */
	uint32_t checksum;
};

static struct debug_identity identity_of(const struct elf *elf)
{
	const struct elf_range link = elf_section(elf, ".gnu_debuglink");
	struct debug_identity identity = {elf_build_id(elf), NULL, 0};
	const size_t checksum_at = link.size - sizeof identity.checksum;

	if (link.size > sizeof identity.checksum &&
	    memchr(link.bytes, '\0', MIN(checksum_at, NAME_MAX + 1))) {
		identity.link = (const char *)link.bytes;
		memcpy(&identity.checksum, link.bytes + checksum_at, sizeof identity.checksum);
	}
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

/* The checksum covers the whole file, so it is used only where there is no build id. */
static bool is_same_build(const struct debug_identity *wanted, const struct debug_file *debug)
{
	const struct elf_range id = elf_build_id(&debug->elf);

	if (!wanted->build_id.size)
		return crc32_of(debug->file) == wanted->checksum;
	return id.size == wanted->build_id.size &&
	       !memcmp(id.bytes, wanted->build_id.bytes, id.size);
}

static struct strings candidates(struct arena *arena, const struct debug_identity *wanted,
                                 const char *path)
{
	const char *folder = arena_strndup(arena, path, (size_t)(file_name_of(path) - path));
	struct strings paths = {0};
	char hex[2 * MAX_BUILD_ID + 1];

	if (wanted->build_id.size && wanted->build_id.size <= MAX_BUILD_ID) {
		for (size_t i = 0; i < wanted->build_id.size; i++)
			snprintf(hex + 2 * i, 3, "%02x", wanted->build_id.bytes[i]);
		strings_add_once(arena, &paths, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex,
		                 hex + 2);
	}
	if (wanted->link && !strchr(wanted->link, '/')) {
		strings_add_once(arena, &paths, "%s%s", folder, wanted->link);
		strings_add_once(arena, &paths, "%s.debug/%s", folder, wanted->link);
		strings_add_once(arena, &paths, DEBUG_ROOT "%s%s", folder, wanted->link);
	}
	return paths;
}

static bool try_path(const char *path, const struct debug_identity *wanted, uint16_t machine,
                     struct debug_file *debug)
{
	debug->file = mapped_file_open(path);
	if (!elf_parse(debug->file.bytes, debug->file.size, machine, &debug->elf) &&
	    !debug->elf.is_stripped && is_same_build(wanted, debug))
		return true;
	mapped_file_close(&debug->file);
	*debug = (struct debug_file){0};
	return false;
}

bool debug_file_open(const struct elf *stripped, pid_t process, const char *path,
                     struct debug_file *debug)
{
	const struct debug_identity wanted = identity_of(stripped);
	struct arena scratch = {0};
	const struct strings paths = candidates(&scratch, &wanted, path);
	bool found = false;

	*debug = (struct debug_file){0};
	for (size_t i = 0; i < paths.count && !found; i++)
		found = try_path(paths.items[i], &wanted, stripped->machine, debug) ||
		        try_path(arena_format(&scratch, "/proc/%d/root%s", process, paths.items[i]),
		                 &wanted, stripped->machine, debug);
	arena_free(&scratch);
	return found;
}
