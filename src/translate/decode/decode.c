/*
 * Reads an instruction from left to right: prefixes, opcode, ModRM operand, immediate. The opcode's
 * traits, from the tables of opcodes.h, say which parts follow and what the instruction does.
 */
#include "translate/decode/opcodes.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, REX_BITS = 15 };
enum { STACK_POINTER = 4 };
enum { RM_HAS_SIB = 4, RM_NO_BASE = 5 };
enum vector_width { WIDTH_128, WIDTH_256, WIDTH_512 };

enum {
	ESCAPE = 0x0f,
	ESCAPE_38 = 0x38,
	ESCAPE_3A = 0x3a,
	EVEX_PREFIX = 0x62,
	XOP_PREFIX = 0x8f,
	LONG_VEX_PREFIX = 0xc4,
	SHORT_VEX_PREFIX = 0xc5,
};

enum prefix {
	HAS_REX = 1,
	HAS_OPERAND_SIZE = 2,
	HAS_ADDRESS_SIZE = 4,
	HAS_LOCK = 8,
	HAS_REP = 16,
	HAS_REPNE = 32,
	HAS_FS = 64,
	HAS_GS = 128,
	HAS_IGNORED_SEGMENT = 256,
};

/* clang-format off */
static const uint16_t prefix_of_byte[256] = {
	[0x26] = HAS_IGNORED_SEGMENT, [0x2e] = HAS_IGNORED_SEGMENT,
	[0x36] = HAS_IGNORED_SEGMENT, [0x3e] = HAS_IGNORED_SEGMENT,
	[0x40 ... 0x4f] = HAS_REX,
	[0x64] = HAS_FS, [0x65] = HAS_GS,
	[0x66] = HAS_OPERAND_SIZE, [0x67] = HAS_ADDRESS_SIZE,
	[0xf0] = HAS_LOCK, [0xf2] = HAS_REPNE, [0xf3] = HAS_REP,
};
/* clang-format on */

struct decoder {
	const uint8_t *code;
	size_t size, offset; /* the offset passes the size if the instruction is cut short */
	unsigned prefixes;   /* enum prefix */
	unsigned rex, vvvv, map, opcode, modrm;
	unsigned width;        /* enum vector_width */
	bool has_rounding_bit; /* EVEX.b, which means a broadcast if the operand is in memory */
	bool has_memory_operand;
	unsigned read_registers; /* a bit for each general register that the operand names */
};

/* Gives zeros beyond the end, so that the length is checked only once. */
static inline unsigned peek_byte(const struct decoder *decoder)
{
	return decoder->offset < decoder->size ? decoder->code[decoder->offset] : 0;
}

static inline unsigned read_byte(struct decoder *decoder)
{
	unsigned byte = peek_byte(decoder);

	decoder->offset++;
	return byte;
}

/* Reads a number of `size` bytes, and returns its low 32 bits. Only one byte is sign-extended. */
static inline int32_t read_number(struct decoder *decoder, unsigned size)
{
	size_t start = decoder->offset;

	decoder->offset += size;
	if (decoder->offset > decoder->size)
		return 0;

	const uint8_t *bytes = decoder->code + start;

	if (size == 1)
		return (int8_t)bytes[0];
	if (size < 4)
		return bytes[0] | bytes[1] << 8;
	return (int32_t)((uint32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16) | (uint32_t)bytes[3]
	                                                                                 << 24);
}

/* Returns the first byte that is no prefix. */
static inline unsigned read_prefixes(struct decoder *decoder)
{
	for (;;) {
		unsigned byte = read_byte(decoder), prefix = prefix_of_byte[byte];

		if (!prefix)
			return byte;
		/* REX counts only just before the opcode. Of two rival prefixes, the last wins. */
		decoder->rex = prefix == HAS_REX ? byte & REX_BITS : 0;
		if (prefix & (HAS_REP | HAS_REPNE))
			decoder->prefixes &= ~(unsigned)(HAS_REP | HAS_REPNE);
		if (prefix & (HAS_FS | HAS_GS))
			decoder->prefixes &= ~(unsigned)(HAS_FS | HAS_GS);
		decoder->prefixes |= prefix;
	}
}

static inline bool has_16_bit_operands(const struct decoder *decoder)
{
	return (decoder->prefixes & HAS_OPERAND_SIZE) && !(decoder->rex & REX_W);
}

static inline enum mandatory_prefix legacy_mandatory_prefix(const struct decoder *decoder)
{
	if (decoder->prefixes & HAS_REP)
		return PREFIX_F3;
	if (decoder->prefixes & HAS_REPNE)
		return PREFIX_F2;
	return decoder->prefixes & HAS_OPERAND_SIZE ? PREFIX_66 : PREFIX_NONE;
}

static inline uint32_t prefixed_traits(const struct decoder *decoder, unsigned prefix,
                                       uint32_t encoding)
{
	if (decoder->map > MAP_6)
		return 0;

	uint32_t traits = prefixed_opcodes[decoder->map][decoder->opcode][prefix];

	if (!(traits & encoding))
		return 0;
	if (!(traits & (OPERAND_MASK | GROUP_MASK)))
		traits |= LOAD;
	return decoder->map == MAP_0F3A ? traits | IMM8 : traits;
}

static inline uint32_t read_escaped_opcode(struct decoder *decoder)
{
	enum { EXTRQ_OR_INSERTQ = 0x78 };
	enum mandatory_prefix prefix = legacy_mandatory_prefix(decoder);

	decoder->map = MAP_0F;
	decoder->opcode = read_byte(decoder);
	if (decoder->opcode == EXTRQ_OR_INSERTQ && prefix != PREFIX_NONE)
		return prefix == PREFIX_F3 ? 0 : LOAD | IMM16;
	if (two_byte_opcodes[decoder->opcode])
		return two_byte_opcodes[decoder->opcode];
	if (decoder->opcode == ESCAPE_38 || decoder->opcode == ESCAPE_3A) {
		decoder->map = decoder->opcode == ESCAPE_38 ? MAP_0F38 : MAP_0F3A;
		decoder->opcode = read_byte(decoder);
	}
	return prefixed_traits(decoder, prefix, LEGACY);
}

/*
 * Reads a VEX, XOP or EVEX prefix, and the opcode. Their bytes are these, with R, X, B and vvvv
 * inverted. The short form of VEX has only the second, with R in the place of W.
 *
 *     VEX, XOP   R X B m m m m m    W v v v v L p p
 *     EVEX       R X B R'0 m m m    W v v v v 1 p p    z L'L b V'a a a
 */
static inline uint32_t read_vector_opcode(struct decoder *decoder, unsigned escape)
{
	unsigned first = read_byte(decoder), second = first;

	if (escape == SHORT_VEX_PREFIX) {
		decoder->rex = ~first >> 5 & REX_R;
		decoder->map = MAP_0F;
	} else {
		second = read_byte(decoder);
		decoder->rex = (~first >> 5 & (REX_R | REX_X | REX_B)) | (second >> 4 & REX_W);
		decoder->map = first & (escape == EVEX_PREFIX ? 15 : 31);
	}
	decoder->vvvv = ~second >> 3 & 15;

	unsigned prefix = second & 3, length_bit = second >> 2 & 1;

	if (escape == EVEX_PREFIX) {
		unsigned third = read_byte(decoder);

		decoder->width = third >> 5 & 3;
		decoder->has_rounding_bit = third >> 4 & 1;
		decoder->opcode = read_byte(decoder);
		/* APX uses the two fixed bits for its registers. */
		return length_bit ? prefixed_traits(decoder, prefix, EVEX) : 0;
	}
	decoder->width = length_bit;
	decoder->opcode = read_byte(decoder);
	if (escape != XOP_PREFIX)
		return prefixed_traits(decoder, prefix, VEX);
	if (decoder->map > MAP_XOP_10 || prefix != PREFIX_NONE)
		return 0;
	return xop_opcodes[decoder->map - MAP_XOP_8][decoder->opcode];
}

static inline uint32_t read_opcode(struct decoder *decoder)
{
	unsigned byte = read_prefixes(decoder);

	if (byte == ESCAPE)
		return read_escaped_opcode(decoder);
	if (byte == SHORT_VEX_PREFIX || byte == LONG_VEX_PREFIX || byte == EVEX_PREFIX ||
	    (byte == XOP_PREFIX && (peek_byte(decoder) & 31) >= MAP_XOP_8))
		return read_vector_opcode(decoder, byte);
	decoder->opcode = byte;
	return one_byte_opcodes[byte];
}

/* Adds the traits that the ModRM byte chooses. A few instructions need all of it, or a prefix. */
static inline uint32_t group_traits(const struct decoder *decoder, uint32_t traits)
{
	enum { XBEGIN_OPCODE = 0xc7, XBEGIN_OR_XABORT = 0xf8, FSQRT = 0xfa };
	enum { XGETBV = 0xd0, ENCLU = 0xd7, UIRET = 0xec, CLZERO = 0xfc };
	enum { PTWRITE = 4, CLWB = 6 };
	unsigned group = (traits & GROUP_MASK) >> GROUP_FIELD;
	unsigned modrm = decoder->modrm, middle = modrm >> 3 & 7;
	bool is_register = modrm >> 6 == MOD_REGISTER;
	uint32_t member = group_opcodes[group][is_register][middle];

	switch (group) {
	case GROUP_MOVE_IMMEDIATE:
		if (modrm > XBEGIN_OR_XABORT)
			return 0;
		if (modrm == XBEGIN_OR_XABORT && decoder->opcode == XBEGIN_OPCODE)
			return member | IMM16_32 | KIND(XBEGIN);
		break;
	case GROUP_X87_D9:
		if (modrm == FSQRT)
			return member | X87;
		break;
	case GROUP_SYSTEM:
		if (modrm == XGETBV)
			return REGISTERS | KIND(XGETBV);
		if (modrm == ENCLU || modrm == UIRET)
			return member | KIND(UNSUPPORTED);
		if (modrm == CLZERO)
			return REGISTERS | IMPLICIT_STORE;
		break;
	case GROUP_STATE:
		if (middle == CLWB && legacy_mandatory_prefix(decoder) == PREFIX_66)
			return NO_ACCESS;
		if (middle == PTWRITE && legacy_mandatory_prefix(decoder) == PREFIX_F3)
			return LOAD;
		break;
	}
	return member ? traits | member : 0;
}

static inline unsigned extended(const struct decoder *decoder, unsigned number, unsigned rex_bit)
{
	return (number & 7) | (decoder->rex & rex_bit ? 8 : 0);
}

/* Reads the SIB byte and the displacement, where the ModRM byte calls for them. */
static inline void read_memory_operand(struct decoder *decoder, struct instruction *instruction)
{
	unsigned mode = decoder->modrm >> 6, base = decoder->modrm & 7;
	bool has_sib = base == RM_HAS_SIB;

	decoder->has_memory_operand = true;
	if (has_sib) {
		unsigned sib = read_byte(decoder);

		/* The stack pointer stands for no index. It is never the replaced register. */
		decoder->read_registers = 1U << extended(decoder, sib >> 3, REX_X);
		base = sib & 7;
	}
	if (mode != MOD_NO_OFFSET || base != RM_NO_BASE) {
		decoder->read_registers |= 1U << extended(decoder, base, REX_B);
		decoder->offset += mode == MOD_OFFSET_32 ? 4 : mode;
	} else if (has_sib) {
		decoder->offset += 4;
	} else {
		instruction->is_rip_relative = true;
		instruction->displacement = read_number(decoder, 4);
	}
}

static inline unsigned immediate_size(const struct decoder *decoder, uint32_t traits)
{
	switch (traits & IMMEDIATE_MASK) {
	case IMM8:
		return 1;
	case IMM16:
		return 2;
	case IMM_ENTER:
		return 3;
	case IMM32:
		return 4;
	case IMM16_32:
		return has_16_bit_operands(decoder) ? 2 : 4;
	case IMM16_32_64:
		return decoder->rex & REX_W ? 8 : has_16_bit_operands(decoder) ? 2 : 4;
	default:
		return decoder->prefixes & HAS_ADDRESS_SIZE ? 4 : 8;
	}
}

/* Reads what follows the opcode, and returns all the traits, or 0 if the instruction is unknown. */
static inline uint32_t read_operands(struct decoder *decoder, uint32_t traits,
                                     struct instruction *instruction)
{
	if (traits && (traits & OPERAND_MASK) != NO_MODRM) {
		instruction->modrm_offset = (uint8_t)decoder->offset;
		decoder->modrm = read_byte(decoder);
		if (traits & GROUP_MASK)
			traits = group_traits(decoder, traits);
		if (!traits)
			return 0;
		if (decoder->modrm >> 6 != MOD_REGISTER && (traits & OPERAND_MASK) != REGISTERS)
			read_memory_operand(decoder, instruction);
	}
	if (traits & IMMEDIATE_MASK)
		instruction->immediate = read_number(decoder, immediate_size(decoder, traits));
	if (decoder->map == MAP_0F && decoder->opcode == ESCAPE && traits)
		return amd_3dnow_opcodes[(uint8_t)instruction->immediate];
	return traits;
}

static inline void count_references(const struct decoder *decoder, uint32_t traits,
                                    struct instruction *instruction)
{
	unsigned access = decoder->has_memory_operand ? traits & OPERAND_MASK : NO_ACCESS;
	unsigned loads = (traits & IMPLICIT_LOADS_MASK) >> IMPLICIT_LOADS_FIELD;
	unsigned stores = (traits & IMPLICIT_STORE) >> IMPLICIT_STORES_FIELD;

	/* A nested enter copies the outer frames' pointers, then pushes its own. */
	if ((traits & IMMEDIATE_MASK) == IMM_ENTER) {
		unsigned level = decoder->code[decoder->offset - 1] & 31;

		loads += level ? level - 1 : 0;
		stores += level;
	}
	instruction->loads = (uint8_t)(loads + (access == LOAD || access == MODIFY));
	instruction->stores = (uint8_t)(stores + (access == STORE || access == MODIFY));
}

static inline void count_flops(const struct decoder *decoder, uint32_t traits,
                               struct instruction *instruction)
{
	uint32_t precision = traits & PRECISION_MASK;
	unsigned operations = ((traits & OPERATIONS_MASK) >> OPERATIONS_FIELD) + 1;

	if (precision == X87) {
		instruction->flops = 1;
		instruction->flops_event = TRANSLATOR_FLOPS_X87;
		return;
	}
	if (precision == BY_W)
		precision = decoder->rex & REX_W ? DOUBLE : SINGLE;

	unsigned scalar_event = precision == DOUBLE   ? TRANSLATOR_FLOPS_DP_SCALAR
	                        : precision == SINGLE ? TRANSLATOR_FLOPS_SP_SCALAR
	                                              : TRANSLATOR_FLOPS_HP_SCALAR;

	if (traits & SCALAR) {
		bool is_complex = (traits & OPERATIONS_MASK) >= COMPLEX_PRODUCT;

		instruction->flops = (uint8_t)(is_complex ? 2 * operations : operations);
		instruction->flops_event = (uint8_t)scalar_event;
		return;
	}

	/* With embedded rounding, the bits of the width hold the rounding mode. */
	bool is_rounded = decoder->has_rounding_bit && !decoder->has_memory_operand;
	unsigned width = is_rounded || decoder->width > WIDTH_512 ? WIDTH_512 : decoder->width;
	bool is_3dnow = decoder->map == MAP_0F && decoder->opcode == ESCAPE;
	unsigned lanes_in_128 = precision == DOUBLE || is_3dnow ? 2 : precision == SINGLE ? 4 : 8;

	instruction->flops = (uint8_t)(operations * lanes_in_128 << width);
	instruction->flops_event = (uint8_t)(scalar_event + 1 + width);
}

static inline uint8_t status_flags_of(const struct decoder *decoder, uint32_t traits,
                                      int32_t immediate)
{
	if ((traits & STATUS_FLAGS_MASK) != SHIFT_FLAGS)
		return (uint8_t)((traits & STATUS_FLAGS_MASK) >> STATUS_FLAGS_FIELD);

	/* The even opcode shifts a byte, whatever the W bit says. */
	bool is_64_bit = (decoder->rex & REX_W) && (decoder->opcode & 1);

	return immediate & (is_64_bit ? 63 : 31) ? STATUS_FLAGS_REPLACED : STATUS_FLAGS_IGNORED;
}

/* It is never the stack pointer, which a signal would use. */
static inline uint8_t replaced_register_of(const struct decoder *decoder, uint32_t traits)
{
	enum { MOVZX_BYTE = 0xb6, MOVSX_BYTE = 0xbe, MOVE_IMMEDIATE = 0xc7 };
	unsigned reg = extended(decoder, decoder->modrm >> 3, REX_R);
	unsigned rm = extended(decoder, decoder->modrm, REX_B);
	unsigned read = decoder->read_registers | 1U << STACK_POINTER, replaced;

	if (has_16_bit_operands(decoder))
		return NO_REGISTER;
	if ((traits & DESTINATION_MASK) == TO_OPCODE) {
		replaced = extended(decoder, decoder->opcode, REX_B);
	} else if ((traits & DESTINATION_MASK) == TO_RM) {
		if (decoder->has_memory_operand)
			return NO_REGISTER;
		replaced = rm;
		read |= decoder->opcode == MOVE_IMMEDIATE ? 0 : 1U << reg;
	} else {
		replaced = reg;
		if (!decoder->has_memory_operand) {
			/* The byte registers 4 to 7 may be ah to bh, parts of registers 0 to 3. */
			bool is_byte =
				decoder->opcode == MOVZX_BYTE || decoder->opcode == MOVSX_BYTE;

			read |= 1U << rm | (is_byte && rm < 8 ? 1U << (rm & 3) : 0);
		}
	}
	return read >> replaced & 1 ? NO_REGISTER : (uint8_t)replaced;
}

static inline uint8_t kind_of(const struct decoder *decoder, uint32_t traits,
                              const struct instruction *instruction)
{
	enum { SYSTEM_CALL_VECTOR = 0x80 };
	uint8_t kind = (uint8_t)((traits & KIND_MASK) >> KIND_FIELD);

	if ((decoder->prefixes & HAS_GS) && (instruction->loads || instruction->stores))
		return INSTRUCTION_UNSUPPORTED;
	if (kind == INSTRUCTION_PLAIN)
		return kind;
	if (decoder->prefixes & HAS_LOCK)
		return INSTRUCTION_FAULT;
	if (kind == INSTRUCTION_TRAP && (uint8_t)instruction->immediate == SYSTEM_CALL_VECTOR)
		return INSTRUCTION_UNSUPPORTED;
	/* Intel and AMD disagree on what a 16-bit branch does, and on its length. */
	if ((kind <= INSTRUCTION_RETURN || kind == INSTRUCTION_XBEGIN) &&
	    has_16_bit_operands(decoder))
		return INSTRUCTION_UNSUPPORTED;
	return kind;
}

static inline void decode_rest(struct decoder *decoder, uint32_t traits,
                               struct instruction *instruction)
{
	*instruction = (struct instruction){.replaced_register = NO_REGISTER};
	traits = read_operands(decoder, traits, instruction);
	if (!traits || decoder->offset > decoder->size) {
		bool is_cut =
			decoder->offset > decoder->size && decoder->size < LONGEST_INSTRUCTION;

		instruction->kind = is_cut ? INSTRUCTION_TRUNCATED : INSTRUCTION_UNKNOWN;
		return;
	}
	instruction->length = (uint8_t)decoder->offset;
	instruction->opcode = (uint8_t)decoder->opcode;
	instruction->rex = (uint8_t)decoder->rex;
	instruction->vvvv = (uint8_t)decoder->vvvv;
	instruction->has_fs_prefix = decoder->prefixes & HAS_FS;
	instruction->has_address_size_prefix = decoder->prefixes & HAS_ADDRESS_SIZE;
	instruction->status_flags = status_flags_of(decoder, traits, instruction->immediate);
	if (traits & DESTINATION_MASK)
		instruction->replaced_register = replaced_register_of(decoder, traits);
	if (traits & PRECISION_MASK)
		count_flops(decoder, traits, instruction);
	count_references(decoder, traits, instruction);
	instruction->kind = kind_of(decoder, traits, instruction);
}

__attribute__((flatten, noinline)) static void decode_any(const uint8_t *code, size_t size,
                                                          struct instruction *instruction)
{
	struct decoder decoder = {.code = code, .size = size, .vvvv = NO_REGISTER};

	decode_rest(&decoder, read_opcode(&decoder), instruction);
}

/*
 * Most instructions have a one-byte opcode and no prefix but REX. They get a copy of the same code,
 * from which the compiler drops all that concerns other prefixes and the end of the bytes.
 */
__attribute__((flatten)) void decode_instruction(const uint8_t *code, size_t size,
                                                 struct instruction *instruction)
{
	if (size < LONGEST_INSTRUCTION) {
		decode_any(code, size, instruction);
		return;
	}

	const unsigned has_rex = prefix_of_byte[*code] == HAS_REX;
	struct decoder decoder = {
		.code = code,
		.size = LONGEST_INSTRUCTION,
		.offset = has_rex + 1,
		.rex = has_rex * (*code & REX_BITS),
		.vvvv = NO_REGISTER,
		.opcode = code[has_rex],
	};
	const uint32_t traits = one_byte_opcodes[decoder.opcode];

	if (traits && decoder.opcode != XOP_PREFIX)
		decode_rest(&decoder, traits, instruction);
	else
		decode_any(code, LONGEST_INSTRUCTION, instruction);
}
