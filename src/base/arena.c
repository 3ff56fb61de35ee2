/* An arena is a linked list of malloc blocks. Small arrays share a block, which is a chunk. */
#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* malloc keeps freed blocks of this size at hand. */
enum { CHUNK_BYTES = 960 };

/* Under AddressSanitizer every array gets its own block, so that each overrun is seen. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define FITS_CHUNK(bytes) false
#else
#define FITS_CHUNK(bytes) ((bytes) <= CHUNK_BYTES / 4)
#endif

/* This comes just before each array. */
struct array_header {
	_Alignas(max_align_t) size_t capacity;
};

struct arena_block {
	struct arena_block *previous, *next;
	struct array_header header;
};

struct arena_chunk {
	size_t used;
	_Alignas(max_align_t) char bytes[CHUNK_BYTES];
};

_Static_assert(CHUNK_BYTES / 4 % sizeof(struct array_header) == 0,
               "an array that is rounded up must still fit a chunk");

static size_t checked_size(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
		out_of_memory();
	return bytes;
}

void *allocate_zeroed(size_t count, size_t size)
{
	void *array = calloc(1, MAX(checked_size(count, size), 1));

	if (!array)
		out_of_memory();
	return array;
}

void *reallocate(void *array, size_t count, size_t size)
{
	array = realloc(array, MAX(checked_size(count, size), 1));
	if (!array)
		out_of_memory();
	return array;
}

static void *link_block(struct arena *arena, struct arena_block *block, size_t capacity)
{
	block->header.capacity = capacity;
	if (block->next)
		block->next->previous = block;
	*(block->previous ? &block->previous->next : &arena->blocks) = block;
	return block + 1;
}

static void *add_block(struct arena *arena, size_t bytes)
{
	/*
	 * Small blocks use malloc, which reuses freed memory that calloc would skip. Large ones use
	 * calloc, which does not touch their pages.
	 */
	const bool small = bytes <= sizeof(struct arena_chunk);
	struct arena_block *block =
		small ? malloc(sizeof *block + bytes) : calloc(1, sizeof *block + bytes);

	if (!block)
		out_of_memory();
	*block = (struct arena_block){.next = arena->blocks};
	if (small)
		memset(block + 1, 0, bytes);
	return link_block(arena, block, bytes);
}

static void *cut_from_chunk(struct arena *arena, size_t bytes)
{
	const size_t unit = sizeof(struct array_header),
		     capacity = (bytes + unit - 1) / unit * unit;

	if (!arena->chunk || arena->chunk->used + unit + capacity > CHUNK_BYTES)
		arena->chunk = add_block(arena, sizeof *arena->chunk);

	struct array_header *header = (void *)(arena->chunk->bytes + arena->chunk->used);

	arena->chunk->used += unit + capacity;
	header->capacity = capacity;
	return header + 1;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	const size_t bytes = checked_size(count, size);

	return FITS_CHUNK(bytes) ? cut_from_chunk(arena, bytes) : add_block(arena, bytes);
}

void *arena_grow(struct arena *arena, void *array, size_t count, size_t size)
{
	if (!array)
		return arena_alloc(arena, count + 1, size);

	const size_t capacity = ((struct array_header *)array)[-1].capacity;
	const size_t needed = checked_size(count + 1, size);

	if (needed > capacity && FITS_CHUNK(capacity))
		return memcpy(arena_alloc(arena, 2, needed), array, MIN(capacity, needed - size));
	if (needed > capacity) {
		struct arena_block *block =
			reallocate((struct arena_block *)array - 1, 1, sizeof *block + 2 * needed);

		array = link_block(arena, block, 2 * needed);
	}
	memset((char *)array + needed - size, 0, size);
	return array;
}

void *arena_copy(struct arena *arena, const void *array, size_t count, size_t size)
{
	void *copy = arena_alloc(arena, count, size);

	return count ? memcpy(copy, array, count * size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list args)
{
	char brief[128]; /* most texts fit, and are then formatted only once */
	va_list again;

	va_copy(again, args);
	const int length = vsnprintf(brief, sizeof brief, format, again);
	va_end(again);
	if (length < 0)
		out_of_memory();
	if ((size_t)length < sizeof brief)
		return arena_strndup(arena, brief, (size_t)length);

	char *text = arena_alloc(arena, (size_t)length + 1, 1);

	vsnprintf(text, (size_t)length + 1, format, args);
	return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = arena_vformat(arena, format, args);
	va_end(args);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->chunk = NULL;
}
