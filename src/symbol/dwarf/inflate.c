/* Decodes short Huffman codes with one lookup, and the rare long ones bit by bit. */
#include "symbol/dwarf/inflate.h"

#include <string.h>

#include "base/macros.h"

enum { MAX_CODE_BITS = 15, TABLE_BITS = 11, END_OF_BLOCK = 256, BAD_SYMBOL = 511 };
enum { LITERALS = 288, DISTANCES = 32, LENGTH_CODES = 19, LAST_LITERAL = 285, LAST_DISTANCE = 29 };
enum block_type { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };

/* A code is given as its symbol times 16, plus its length in bits. */
struct huffman {
	uint16_t short_codes[1 << TABLE_BITS]; /* by the next bits of input; 0 for a longer code */
	uint16_t counts[MAX_CODE_BITS + 1];    /* by length */
	uint16_t symbols[LITERALS];            /* in the order of their codes */
};

/* Returns the next 57 bits or more. Zeros follow the end of the input. */
ALWAYS_INLINE uint64_t peek_bits(const struct inflater *inflater)
{
	const size_t byte = inflater->bit / 8;
	uint64_t bits = 0;

	if (byte + sizeof bits <= inflater->input_size)
		memcpy(&bits, inflater->input + byte, sizeof bits);
	else if (byte < inflater->input_size)
		memcpy(&bits, inflater->input + byte, inflater->input_size - byte);
	return bits >> inflater->bit % 8;
}

/* Takes bits from the result of peek_bits(). */
ALWAYS_INLINE unsigned take_bits(struct inflater *inflater, uint64_t *bits, unsigned count)
{
	const unsigned value = (unsigned)*bits & ((1U << count) - 1);

	*bits >>= count;
	inflater->bit += count;
	return value;
}

static unsigned read_bits(struct inflater *inflater, unsigned count)
{
	uint64_t bits = peek_bits(inflater);

	return take_bits(inflater, &bits, count);
}

static void build_huffman(struct huffman *huffman, const uint8_t *lengths, unsigned count)
{
	unsigned next[MAX_CODE_BITS + 1] = {0}, code = 0, index = 0;

	memset(huffman, 0, sizeof *huffman);
	for (unsigned symbol = 0; symbol < count; symbol++)
		huffman->counts[lengths[symbol]]++;
	for (unsigned length = 1; length < MAX_CODE_BITS; length++)
		next[length + 1] = next[length] + huffman->counts[length];
	for (unsigned symbol = 0; symbol < count; symbol++)
		if (lengths[symbol])
			huffman->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;
	/* The input holds each code with its first bit lowest. */
	for (unsigned length = 1; length <= TABLE_BITS; length++, code *= 2)
		for (unsigned i = 0; i < huffman->counts[length]; i++, code++, index++) {
			unsigned reversed = 0;

			for (unsigned bit = 0; bit < length; bit++)
				reversed = reversed * 2 + (code >> bit & 1);
			for (; reversed < LENGTH(huffman->short_codes); reversed += 1U << length)
				huffman->short_codes[reversed] =
					(uint16_t)(huffman->symbols[index] * 16U + length);
		}
}

static unsigned find_long_code(const struct huffman *huffman, uint64_t bits)
{
	unsigned code = 0, index = 0;

	for (unsigned length = 1; length <= MAX_CODE_BITS; length++, bits >>= 1) {
		code = code * 2 + (bits & 1);
		if (code < huffman->counts[length])
			return huffman->symbols[index + code] * 16U + length;
		code -= huffman->counts[length];
		index += huffman->counts[length];
	}
	return BAD_SYMBOL * 16;
}

ALWAYS_INLINE unsigned take_symbol(struct inflater *inflater, uint64_t *bits,
                                   const struct huffman *huffman)
{
	const unsigned code = huffman->short_codes[*bits % LENGTH(huffman->short_codes)]
	                              ?: find_long_code(huffman, *bits);

	take_bits(inflater, bits, code % 16);
	return code / 16;
}

/* Lengths and distances are coded like floating-point numbers with `group` steps to a doubling. */
ALWAYS_INLINE size_t take_number(struct inflater *inflater, uint64_t *bits, unsigned symbol,
                                 unsigned group)
{
	const unsigned extra = MAX(symbol / group, 1) - 1;

	return ((symbol - extra * group) << extra) + take_bits(inflater, bits, extra);
}

ALWAYS_INLINE bool repeat_bytes(struct inflater *inflater, size_t length, size_t distance)
{
	enum { WORD = 8 };
	const size_t room = inflater->limit - inflater->at;

	if (distance > inflater->at || length > room)
		return false;

	uint8_t *to = inflater->output + inflater->at;
	const uint8_t *from = to - distance;

	if (distance >= WORD && length + WORD <= room)
		for (size_t i = 0; i < length; i += WORD)
			memcpy(to + i, from + i, WORD);
	else
		for (size_t i = 0; i < length; i++)
			to[i] = from[i];
	inflater->at += length;
	return true;
}

/* Works on a copy of the state, which the compiler can then keep in registers. */
static bool decode_symbols(struct inflater *inflater, const struct huffman *literals,
                           const struct huffman *distances)
{
	struct inflater state = *inflater;

	while (state.bit / 8 < state.input_size) {
		uint64_t bits = peek_bits(&state);
		const unsigned symbol = take_symbol(&state, &bits, literals);

		if (symbol < END_OF_BLOCK && state.at < state.limit) {
			state.output[state.at++] = (uint8_t)symbol;
			continue;
		}
		if (symbol <= END_OF_BLOCK || symbol > LAST_LITERAL) {
			*inflater = state;
			return symbol == END_OF_BLOCK;
		}

		const size_t length =
			symbol == LAST_LITERAL
				? 258
				: 3 + take_number(&state, &bits, symbol - END_OF_BLOCK - 1, 4);
		const unsigned distance = take_symbol(&state, &bits, distances);

		if (distance > LAST_DISTANCE ||
		    !repeat_bytes(&state, length, 1 + take_number(&state, &bits, distance, 2)))
			break;
	}
	return false;
}

/* Reads the lengths of a dynamic block's codes, which are themselves Huffman-coded. */
static bool read_lengths(struct inflater *inflater, uint8_t *lengths, unsigned count)
{
	static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
	                                            11, 4,  12, 3, 13, 2, 14, 1, 15};
	const unsigned code_count = 4 + read_bits(inflater, 4);
	uint8_t code_lengths[LENGTH_CODES] = {0};
	struct huffman huffman;

	for (unsigned i = 0; i < code_count; i++)
		code_lengths[order[i]] = (uint8_t)read_bits(inflater, 3);
	build_huffman(&huffman, code_lengths, LENGTH_CODES);
	for (unsigned at = 0, run; at < count; at += run) {
		uint64_t bits = peek_bits(inflater);
		const unsigned symbol = take_symbol(inflater, &bits, &huffman);

		run = symbol < 16   ? 1
		      : symbol < 18 ? 3 + read_bits(inflater, symbol - 14)
		                    : 11 + read_bits(inflater, 7);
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

static bool copy_stored_block(struct inflater *inflater)
{
	inflater->bit = (inflater->bit + 7) / 8 * 8;

	const size_t size = read_bits(inflater, 16), complement = read_bits(inflater, 16);

	if (size + complement != UINT16_MAX || inflater->bit / 8 + size > inflater->input_size ||
	    size > inflater->limit - inflater->at)
		return false;
	memcpy(inflater->output + inflater->at, inflater->input + inflater->bit / 8, size);
	inflater->at += size;
	inflater->bit += 8 * size;
	return true;
}

bool inflate_block(struct inflater *inflater)
{
	/* The flag for the last block is ignored, since callers know the size of the output. */
	const unsigned type = read_bits(inflater, 3) / 2;
	unsigned literal_count = LITERALS, distance_count = DISTANCES;
	uint8_t lengths[LITERALS + DISTANCES];
	struct huffman literals, distances;

	if (type == BLOCK_STORED)
		return copy_stored_block(inflater);
	if (type == BLOCK_FIXED) {
		for (unsigned i = 0; i < LENGTH(lengths); i++)
			lengths[i] = i >= LITERALS ? 5 : i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
	} else {
		literal_count = 257 + read_bits(inflater, 5);
		distance_count = 1 + read_bits(inflater, 5);
		if (type != BLOCK_DYNAMIC ||
		    !read_lengths(inflater, lengths, literal_count + distance_count))
			return false;
	}
	build_huffman(&literals, lengths, literal_count);
	build_huffman(&distances, lengths + literal_count, distance_count);
	return decode_symbols(inflater, &literals, &distances);
}
