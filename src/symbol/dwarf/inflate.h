/* Decompresses a DEFLATE stream (RFC 1951), one block at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A block may repeat this many of the bytes before it. */
enum { INFLATE_WINDOW = 32 << 10 };

struct bit_reader {
	const uint8_t *input;
	size_t size, at;
	uint64_t bits; /* the lowest `count` have been loaded and not yet taken */
	unsigned count;
};

struct inflater {
	struct bit_reader reader;
	uint8_t *output;
	size_t at, limit; /* nothing is written at or past the limit */
};

/* Returns false, and leaves `at` as it was, if the block is damaged or does not fit. */
bool inflate_block(struct inflater *inflater);
