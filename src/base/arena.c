/* An arena is a linked list of malloc blocks. */
#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_BYTES = 1000 };

/* One malloc per allocation, so that sanitizers see every overrun. */
struct arena_block {
	struct arena_block *previous, *next;
	size_t capacity;
	_Alignas(max_align_t) char data[];
};

static size_t checked_size(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
		out_of_memory();
	return bytes;
}

static void *link_block(struct arena *arena, struct arena_block *block, size_t capacity)
{
	block->capacity = capacity;
	if (block->next)
		block->next->previous = block;
	*(block->previous ? &block->previous->next : &arena->blocks) = block;
	return block->data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	const size_t bytes = checked_size(count, size);
	/*
	 * Small blocks use malloc, which reuses freed memory that calloc would skip. Large ones use
	 * calloc, which does not touch their pages.
	 */
	const bool small = bytes < SMALL_BYTES;
	struct arena_block *block =
		small ? malloc(sizeof *block + bytes) : calloc(1, sizeof *block + bytes);

	if (!block)
		out_of_memory();
	*block = (struct arena_block){.next = arena->blocks};
	if (small)
		memset(block->data, 0, bytes);
	return link_block(arena, block, bytes);
}

void *arena_grow(struct arena *arena, void *array, size_t count, size_t size)
{
	if (!array)
		return arena_alloc(arena, count + 1, size);

	struct arena_block *block = (void *)((char *)array - offsetof(struct arena_block, data));
	const size_t needed = checked_size(count + 1, size);

	if (needed > block->capacity) {
		block = realloc(block, sizeof *block + 2 * needed);
		if (!block)
			out_of_memory();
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
}
