/*
 * A zlib section is inflated in chunks, each to its final place in one sparse mapping. A dropped
 * chunk keeps its last bytes, so the next one can be inflated again without starting over.
 */
#include "symbol/dwarf/section.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbol/dwarf/inflate.h"
#include "symbol/mapped_file.h"

enum { ZLIB_HEADER_BYTES = 2, MAX_COMPRESSION = 1032, POPULATE_WRITE = 23 };
enum { CHUNK_BYTES = 512 << 10, TRIM_BYTES = 12 << 20 };

/* A section's last chunk is empty. It marks how far the stream has been inflated. */
struct section_chunk {
	size_t start, last_read;
	struct bit_reader reader;
	bool is_in_memory;
};

struct section section_open(const struct elf *elf, const char *name)
{
	char full_name[32];

	snprintf(full_name, sizeof full_name, ".debug_%s", name);

	struct cursor header = cursor_at(elf_section(elf, full_name), 0);
	uint64_t format = SECTION_PLAIN, size = header.range.size;

	if (elf_section_is_compressed(elf, full_name)) {
		format = (uint32_t)cursor_unsigned(&header, 8);
		size = cursor_unsigned(&header, 8);
		cursor_skip(&header, 8);
		header.failed |= format != SECTION_ZLIB && format != SECTION_ZSTD;
	} else if (!size) {
		/* In GNU's older format, the word ZLIB and a big-endian size come first. */
		snprintf(full_name, sizeof full_name, ".zdebug_%s", name);
		header = cursor_at(elf_section(elf, full_name), 4);
		format = SECTION_ZLIB;
		size = __builtin_bswap64(cursor_unsigned(&header, 8));
	}
	if (header.failed || size / MAX_COMPRESSION > header.range.size)
		return (struct section){0};
	return (struct section){
		.format = (enum section_format)format,
		.stored = {header.range.bytes + header.at, header.range.size - header.at, 0},
		.size = size};
}

static void advise_pages(const uint8_t *start, size_t size, int advice)
{
	const uintptr_t mask = (uintptr_t)getpagesize() - 1;
	const uintptr_t first = ((uintptr_t)start + mask) & ~mask;
	const uintptr_t end = ((uintptr_t)start + size) & ~mask;

	if (first < end)
		madvise((void *)first, end - first, advice);
}

static void drop_chunk(struct section *section, struct section_chunk *chunk)
{
	const size_t size = chunk[1].start - chunk->start;

	if (size > INFLATE_WINDOW)
		advise_pages(section->output + chunk->start, size - INFLATE_WINDOW, MADV_DONTNEED);
	chunk->is_in_memory = false;
	section->bytes_in_memory -= size;
}

/* Inflates a chunk for the first time, or again. Damage cuts the section short. */
static void inflate_chunk(struct section *section, size_t index)
{
	const struct section_chunk *chunk = &section->chunks[index];
	const bool is_new = index + 1 == section->chunk_count;
	struct inflater inflater = {chunk->reader, section->output, chunk->start,
	                            is_new ? section->size : chunk[1].start};

	/* One call costs less than a fault for each page. Kernels before 5.14 refuse it. */
	advise_pages(section->output + inflater.at, MIN(inflater.limit - inflater.at, CHUNK_BYTES),
	             POPULATE_WRITE);
	while (inflater.at < MIN(inflater.limit, chunk->start + CHUNK_BYTES))
		if (!inflate_block(&inflater))
			section->size = inflater.limit = MIN(section->size, inflater.at);
	mapped_files_trim();
	if (is_new)
		*ARENA_PUSH(&section->arena, section->chunks, section->chunk_count) =
			(struct section_chunk){.start = inflater.at, .reader = inflater.reader};
	section->chunks[index].is_in_memory = true;
	section->bytes_in_memory += section->chunks[index + 1].start - section->chunks[index].start;
}

static void inflate_range(struct section *section, size_t offset, size_t end)
{
	size_t index = MIN(offset / CHUNK_BYTES, section->chunk_count - 1);

	while (section->chunks[index].start > offset)
		index--;
	for (; section->chunks[index].start < MIN(end, section->size); index++) {
		if (!section->chunks[index].is_in_memory)
			inflate_chunk(section, index);

		struct section_chunk *chunk = &section->chunks[index];

		chunk->last_read = ++section->read_count;
		if (chunk[1].start <= offset)
			drop_chunk(section, chunk);
	}
}

static void start_output(struct section *section)
{
	void *output = mmap(NULL, section->size, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (output == MAP_FAILED) {
		section->size = 0;
		return;
	}
	section->output = output;
	section->output_size = section->size;
	if (section->format == SECTION_ZSTD)
		section->size = unpack_with("zstd", section->stored, output, section->size);
	else
		ARENA_PUSH(&section->arena, section->chunks, section->chunk_count)->reader =
			(struct bit_reader){section->stored.bytes, section->stored.size,
		                            .at = ZLIB_HEADER_BYTES};
}

struct cursor section_read(struct section *section, uint64_t offset, uint64_t size)
{
	if (section->format != SECTION_PLAIN && !section->output && section->size)
		start_output(section);
	if (offset >= section->size)
		return (struct cursor){.failed = true};

	const size_t end = offset + MIN(size, section->size - offset);

	if (section->format == SECTION_ZLIB)
		inflate_range(section, offset, end);
	return cursor_at((struct elf_range){section->output ?: section->stored.bytes,
	                                    MIN(end, section->size), 0},
	                 offset);
}

static void drop_oldest_chunk(struct section *section)
{
	struct section_chunk *oldest = NULL;

	for (size_t i = 0; i < section->chunk_count; i++)
		if (section->chunks[i].is_in_memory &&
		    (!oldest || section->chunks[i].last_read < oldest->last_read))
			oldest = &section->chunks[i];
	assert(oldest);
	drop_chunk(section, oldest);
}

void section_trim(struct section *section)
{
	while (section->bytes_in_memory > TRIM_BYTES)
		drop_oldest_chunk(section);
}

void section_close(struct section *section)
{
	if (section->output)
		munmap(section->output, section->output_size);
	arena_free(&section->arena);
	*section = (struct section){0};
}

static pid_t start_unpacking(const char *program, int input, int output)
{
	const char *const arguments[] = {program, "-dc", NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (posix_spawn_file_actions_init(&actions))
		return -1;
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
	    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ||
	    posix_spawnp(&child, program, &actions, NULL, (char *const *)arguments, environ))
		child = -1;
	posix_spawn_file_actions_destroy(&actions);
	return child;
}

size_t unpack_with(const char *program, struct elf_range input, uint8_t *output, size_t capacity)
{
	const int file = memfd_create(program, MFD_CLOEXEC);
	size_t size = 0;
	int ends[2];

	if (file < 0)
		return 0;
	if (pwrite(file, input.bytes, input.size, 0) == (ssize_t)input.size &&
	    !pipe2(ends, O_CLOEXEC)) {
		const pid_t child = start_unpacking(program, file, ends[1]);
		ssize_t count;

		close(ends[1]);
		while ((count = read(ends[0], output + size, capacity - size)) > 0 ||
		       (count < 0 && errno == EINTR))
			size += (size_t)MAX(count, 0);
		close(ends[0]);
		if (child > 0)
			waitpid(child, NULL, 0);
	}
	close(file);
	return size;
}
