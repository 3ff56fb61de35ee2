/*
 * Reads parts of a debug section, which may be compressed. A zlib stream is inflated only as far as
 * it is read, and the parts that were skipped are not kept.
 */
#pragma once

#include "base/arena.h"
#include "symbol/cursor.h"

/* These have the values of ELFCOMPRESS_ZLIB and ELFCOMPRESS_ZSTD. */
enum section_format { SECTION_PLAIN, SECTION_ZLIB, SECTION_ZSTD };

/* A zeroed one is empty. */
struct section {
	struct arena arena;
	enum section_format format;
	struct elf_range stored;
	size_t size, output_size; /* the second is the size that the header claims */
	uint8_t *output;          /* of a compressed section, once it has been read */
	struct section_chunk *chunks;
	size_t chunk_count, read_count, bytes_in_memory;
};

/* `name` is what follows ".debug_". */
struct section section_open(const struct elf *elf, const char *name);
/*
 * Returns a cursor at `offset` that ends after `size` bytes, or with the section. It is valid until
 * section_trim(). The first read of a zstd section calls unpack_with().
 */
struct cursor section_read(struct section *section, uint64_t offset, uint64_t size);
/* Gives back the memory of the parts read so far, if that is much. */
void section_trim(struct section *section);
void section_close(struct section *section);

/*
 * Decompresses with the system's xz or zstd, and returns the size, or 0. Do not call it while a
 * command runs, or the program's resources would be added to the command's.
 */
size_t unpack_with(const char *program, struct elf_range input, uint8_t *output, size_t capacity);
