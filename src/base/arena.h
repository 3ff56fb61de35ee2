/* Memory that is freed all at once. Allocation never returns NULL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

/* A zeroed arena is empty and ready. */
struct arena {
	struct arena_block *blocks;
	struct arena_chunk *chunk; /* the block that small arrays are being cut from */
};

/* Allocates a zeroed array. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
/* Extends an array from this arena, or NULL, with a zeroed element [count]. The array may move. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t size) NEVER_NULL;
void *arena_copy(struct arena *arena, const void *array, size_t count, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text) NEVER_NULL;
char *arena_strndup(struct arena *arena, const char *text, size_t length) NEVER_NULL;
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;
char *arena_vformat(struct arena *arena, const char *format, va_list args) VPRINTF_LIKE(2);
void arena_free(struct arena *arena);

/* Declares an arena that is freed when its block is left, even by an early return. */
#define SCRATCH_ARENA(name) struct arena name __attribute__((cleanup(arena_free))) = {0}

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Appends a zeroed element and yields its address, which is valid until the next push. */
#define ARENA_PUSH(arena, array, count) \
	((array) = arena_grow(arena, array, count, sizeof *(array)), &(array)[(count)++])

/* These two are for memory that has no arena, and that free() gives back. */
void *allocate_zeroed(size_t count, size_t size) NEVER_NULL;
void *reallocate(void *array, size_t count, size_t size) NEVER_NULL;

/* Called when malloc fails. The command exits, and the library fails the current call. */
_Noreturn void out_of_memory(void);
