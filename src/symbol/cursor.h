/* Reads little-endian numbers from untrusted bytes. A read past the end gives 0 and sets a flag. */
#pragma once

#include <string.h>

#include "symbol/elf.h"

struct cursor {
	struct elf_range range;
	size_t at;
	bool failed;
};

static inline struct cursor cursor_at(struct elf_range range, uint64_t offset)
{
	return (struct cursor){range, offset <= range.size ? offset : range.size,
	                       offset > range.size};
}

static inline bool cursor_has_more(const struct cursor *cursor)
{
	return !cursor->failed && cursor->at < cursor->range.size;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor->failed |= size > cursor->range.size - cursor->at;
	if (!cursor->failed)
		cursor->at += size;
	return !cursor->failed;
}

/* Moves past `size` bytes, and returns a cursor that reads only those. Offsets stay the same. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	part.failed = !cursor_skip(cursor, size);
	part.range.size = cursor->at;
	return part;
}

/* `size` is from 1 to 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (cursor_skip(cursor, size))
		memcpy(&value, cursor->range.bytes + cursor->at - size, size);
	return value;
}

static inline uint64_t number_at(struct elf_range range, uint64_t offset, size_t size)
{
	struct cursor cursor = cursor_at(range, offset);

	return cursor_unsigned(&cursor, size);
}

/* Signed numbers are returned in two's complement, so that sums with them wrap and never trap. */
static inline uint64_t sign_extend(uint64_t value, size_t bits)
{
	const uint64_t sign = 1ULL << (bits - 1);

	return (value ^ sign) - sign;
}

static inline uint64_t cursor_signed(struct cursor *cursor, size_t size)
{
	return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	uint64_t value = 0;

	if (cursor_has_more(cursor) && cursor->range.bytes[cursor->at] < 0x80)
		return cursor->range.bytes[cursor->at++];
	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_sleb128(struct cursor *cursor)
{
	const size_t start = cursor->at;
	const uint64_t value = cursor_uleb128(cursor);
	const size_t bits = 7 * (cursor->at - start);

	return bits && bits < 64 ? sign_extend(value, bits) : value;
}

/* Moves past a string and its NUL. Returns "" if it has none. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const size_t left = cursor->range.size - cursor->at;
	const char *text = left ? (const char *)cursor->range.bytes + cursor->at : "";

	return cursor_skip(cursor, strnlen(text, left) + 1) ? text : "";
}
