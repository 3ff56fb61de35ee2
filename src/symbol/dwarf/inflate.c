/* Decodes short Huffman codes with one lookup, and the rare long ones bit by bit. */
#include "symbol/dwarf/inflate.h"

#include <string.h>

#include "base/macros.h"

enum { MAX_CODE_BITS = 15, TABLE_BITS = 11, END_OF_BLOCK = 256 };
enum { LITERALS = 288, DISTANCES = 32, LENGTH_CODES = 19, LAST_LITERAL = 285, LAST_DISTANCE = 29 };
enum block_type { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };

/* A code stands for `base` plus the number in the bits that follow it, up to `all_bits`. */
struct code {
	uint8_t all_bits; /* 0 in the table, for a code that is too long for it */
	uint8_t own_bits;
	uint16_t base;
};

/* Lengths are raised by FIRST_LENGTH, which sets them apart from literals. */
enum { FIRST_LENGTH = 512, BAD_CODE = 0xffff };

struct huffman {
	struct code short_codes[1 << TABLE_BITS]; /* by the next bits of input */
	struct code codes[LITERALS];              /* in ascending order */
	uint16_t counts[MAX_CODE_BITS + 1];       /* by length */
};

/* Leaves at least 56 bits to take. Zeros follow the end of the input. */
ALWAYS_INLINE void refill(struct bit_reader *reader)
{
	uint64_t word = 0;

	if (UNLIKELY(reader->at + sizeof word > reader->size))
		for (size_t i = reader->size; i > reader->at; i--)
			word = word << 8 | reader->input[i - 1];
	else
		memcpy(&word, reader->input + reader->at, sizeof word);
	reader->bits |= word << reader->count;
	reader->at += 7 - reader->count / 8;
	reader->count |= 56;
}

ALWAYS_INLINE unsigned take_bits(struct bit_reader *reader, unsigned count)
{
	const uint64_t before = reader->bits;

	reader->bits >>= count;
	reader->count -= count;
	return (unsigned)(before - (reader->bits << count));
}

static unsigned read_bits(struct bit_reader *reader, unsigned count)
{
	refill(reader);
	return take_bits(reader, count);
}

/* Lengths and distances are coded like floating-point numbers with `group` steps to a doubling. */
static struct code number_code(unsigned symbol, unsigned group, unsigned least)
{
	const unsigned extra = MAX(symbol / group, 1) - 1;

	return (struct code){.all_bits = (uint8_t)extra,
	                     .base = (uint16_t)(least + ((symbol - extra * group) << extra))};
}

static struct code literal_code(unsigned symbol)
{
	if (symbol > END_OF_BLOCK && symbol < LAST_LITERAL)
		return number_code(symbol - END_OF_BLOCK - 1, 4, FIRST_LENGTH + 3);
	return (struct code){.base = symbol == LAST_LITERAL ? FIRST_LENGTH + 258
	                                                    : (uint16_t)symbol};
}

static struct code distance_code(unsigned symbol)
{
	return symbol > LAST_DISTANCE ? (struct code){.base = BAD_CODE} : number_code(symbol, 2, 1);
}

static void build_huffman(struct huffman *huffman, const uint8_t *lengths, unsigned count,
                          struct code (*code_of)(unsigned symbol))
{
	unsigned next[MAX_CODE_BITS + 1] = {0}, bits = 0, index = 0;

	memset(huffman, 0, sizeof *huffman);
	for (unsigned symbol = 0; symbol < count; symbol++)
		huffman->counts[lengths[symbol]]++;
	for (unsigned length = 1; length < MAX_CODE_BITS; length++)
		next[length + 1] = next[length] + huffman->counts[length];
	for (unsigned symbol = 0; symbol < count; symbol++) {
		struct code code = code_of(symbol);

		code.all_bits += code.own_bits = lengths[symbol];
		if (code.own_bits)
			huffman->codes[next[code.own_bits]++] = code;
	}
	/* The input holds each code with its first bit lowest. The table doubles with each bit. */
	for (unsigned length = 1; length <= TABLE_BITS; length++, bits *= 2) {
		memcpy(huffman->short_codes + (1U << length) / 2, huffman->short_codes,
		       sizeof(struct code) << (length - 1));
		for (unsigned i = 0; i < huffman->counts[length]; i++, bits++) {
			unsigned reversed = 0;

			for (unsigned bit = 0; bit < length; bit++)
				reversed = reversed * 2 + (bits >> bit & 1);
			huffman->short_codes[reversed] = huffman->codes[index++];
		}
	}
}

static struct code find_long_code(const struct huffman *huffman, uint64_t bits)
{
	unsigned code = 0, index = 0;

	for (unsigned length = 1; length <= MAX_CODE_BITS; length++, bits >>= 1) {
		code = code * 2 + (bits & 1);
		if (code < huffman->counts[length])
			return huffman->codes[index + code];
		code -= huffman->counts[length];
		index += huffman->counts[length];
	}
	return (struct code){.base = BAD_CODE};
}

ALWAYS_INLINE struct code peek_code(const struct bit_reader *reader, const struct huffman *huffman)
{
	const struct code code = huffman->short_codes[reader->bits % LENGTH(huffman->short_codes)];

	return UNLIKELY(!code.all_bits) ? find_long_code(huffman, reader->bits) : code;
}

ALWAYS_INLINE size_t take_code(struct bit_reader *reader, struct code code)
{
	return code.base + (take_bits(reader, code.all_bits) >> code.own_bits);
}

/* Copies whole blocks where it can, and so may write past `length`, but not past `room`. */
ALWAYS_INLINE void repeat_bytes(uint8_t *to, size_t length, size_t distance, size_t room)
{
	enum { BLOCK = 16 };
	const size_t step = MIN(distance, BLOCK);
	uint8_t block[BLOCK];

	if (length + BLOCK <= room)
		for (size_t i = 0; i < length; i += step)
			memcpy(to + i, memcpy(block, to + i - distance, BLOCK), BLOCK);
	else
		for (; length--; to++)
			*to = *(to - distance);
}

/* Fails if the block took bits from beyond the end of the input. */
static bool end_block(struct inflater *inflater, struct bit_reader reader, size_t end)
{
	if (reader.at - reader.count / 8 > reader.size)
		return false;
	inflater->reader = reader;
	inflater->at = end;
	return true;
}

/* Works on a copy of the reader, which the compiler can then keep in registers. */
static bool decode_symbols(struct inflater *inflater, const struct huffman *literals,
                           const struct huffman *distances)
{
	uint8_t *const start = inflater->output, *const end = start + inflater->limit;
	uint8_t *to = start + inflater->at;
	struct bit_reader reader = inflater->reader;
	struct code code;

	refill(&reader);
	for (code = peek_code(&reader, literals); to < end;) {
		if (code.base < END_OF_BLOCK) {
			*to++ = (uint8_t)code.base;
			take_bits(&reader, code.all_bits);
			code = peek_code(&reader, literals);
			refill(&reader);
			continue;
		}
		if (code.base < FIRST_LENGTH || code.base == BAD_CODE)
			break;

		const size_t length = take_code(&reader, code) - FIRST_LENGTH;
		const size_t distance = take_code(&reader, peek_code(&reader, distances));

		if (distance > MIN((size_t)(to - start), INFLATE_WINDOW) ||
		    length > (size_t)(end - to))
			return false;
		/* The next lookup comes before the copy, so that the two overlap. */
		refill(&reader);
		code = peek_code(&reader, literals);
		repeat_bytes(to, length, distance, (size_t)(end - to));
		to += length;
	}
	take_bits(&reader, code.all_bits);
	return code.base == END_OF_BLOCK && end_block(inflater, reader, (size_t)(to - start));
}

/* Reads the lengths of a dynamic block's codes, which are themselves Huffman-coded. */
static bool read_lengths(struct bit_reader *reader, uint8_t *lengths, unsigned count)
{
	static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
	                                            11, 4,  12, 3, 13, 2, 14, 1, 15};
	const unsigned code_count = 4 + read_bits(reader, 4);
	uint8_t code_lengths[LENGTH_CODES] = {0};
	struct huffman huffman;

	for (unsigned i = 0; i < code_count; i++)
		code_lengths[order[i]] = (uint8_t)read_bits(reader, 3);
	build_huffman(&huffman, code_lengths, LENGTH_CODES, literal_code);
	for (unsigned at = 0, run; at < count; at += run) {
		refill(reader);

		const unsigned symbol = (unsigned)take_code(reader, peek_code(reader, &huffman));

		run = symbol < 16   ? 1
		      : symbol < 18 ? 3 + read_bits(reader, symbol - 14)
		                    : 11 + read_bits(reader, 7);
		if (symbol >= LENGTH_CODES || run > count - at || (symbol == 16 && !at))
			return false;
		memset(lengths + at,
		       symbol == 16  ? lengths[at - 1]
		       : symbol < 16 ? (int)symbol
		                     : 0,
		       run);
	}
	return true;
}

static bool copy_stored_block(struct inflater *inflater, struct bit_reader *reader)
{
	take_bits(reader, reader->count % 8);

	const size_t size = read_bits(reader, 16), complement = read_bits(reader, 16);

	if (size + complement != UINT16_MAX || size > inflater->limit - inflater->at)
		return false;
	for (size_t i = 0; i < size; i++)
		inflater->output[inflater->at + i] = (uint8_t)read_bits(reader, 8);
	return end_block(inflater, *reader, inflater->at + size);
}

bool inflate_block(struct inflater *inflater)
{
	struct bit_reader *reader = &inflater->reader;
	/* The flag for the last block is ignored, since callers know the size of the output. */
	const unsigned type = read_bits(reader, 3) / 2;
	unsigned literal_count = LITERALS, distance_count = DISTANCES;
	uint8_t lengths[LITERALS + DISTANCES];
	struct huffman literals, distances;

	if (type == BLOCK_STORED)
		return copy_stored_block(inflater, reader);
	if (type == BLOCK_FIXED) {
		for (unsigned i = 0; i < LENGTH(lengths); i++)
			lengths[i] = i >= LITERALS ? 5 : i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
	} else {
		literal_count = 257 + read_bits(reader, 5);
		distance_count = 1 + read_bits(reader, 5);
		if (type != BLOCK_DYNAMIC ||
		    !read_lengths(reader, lengths, literal_count + distance_count))
			return false;
	}
	build_huffman(&literals, lengths, literal_count, literal_code);
	build_huffman(&distances, lengths + literal_count, distance_count, distance_code);
	return decode_symbols(inflater, &literals, &distances);
}
