/* Writes x86-64 instructions at the end of the cache. Only those that say so change the flags. */
#pragma once

#include "base/macros.h"
#include "translate/decode/decode.h"
#include "translate/runtime/code/cache.h"

enum { NO_BASE = REGISTERS, NO_INDEX_REGISTER = RSP };
enum { WORD_BYTES = 8, CACHE_LINE_BYTES = 64, JUMP_BYTES = 5 };
enum { PREFIX_REX = 0x40, PREFIX_FS = 0x64, PREFIX_GS = 0x65, PREFIX_ADDRESS_SIZE = 0x67 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum condition { IF_EQUAL = 4, IF_NOT_EQUAL, IF_NOT_ABOVE, IF_ABOVE };

enum opcode {
	OP_ADD_AL = 0x04,
	OP_ESCAPE = 0x0f,
	OP_AND_BY_REGISTER = 0x23,
	OP_SUBTRACT = 0x2b,
	OP_XOR = 0x33,
	OP_COMPARE = 0x39, /* the memory with the register */
	OP_POP = 0x58,
	OP_PUSH_IMMEDIATE = 0x68,
	OP_PUSH_SMALL_IMMEDIATE = 0x6a,
	OP_ADD_IMMEDIATE = 0x81,
	OP_ADD_SMALL_IMMEDIATE = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_NOP = 0x90,
	OP_SAHF = 0x9e,
	OP_LAHF = 0x9f,
	OP_MOVE_IMMEDIATE = 0xb8,
	OP_SHIFT = 0xc1,
	OP_RETURN = 0xc3,
	OP_STORE_IMMEDIATE = 0xc7,
	OP_JRCXZ = 0xe3,
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
	OP_SHORT_JUMP = 0xeb,
	OP_GROUP_5 = 0xff, /* ModRM's register field chooses the operation */
	OP_JUMP_IF = OP_ESCAPE << 8 | 0x80,
	OP_SETO = OP_ESCAPE << 8 | 0x90,
	OP_CPUID = OP_ESCAPE << 8 | 0xa2,
	OP_LOAD_BYTE = OP_ESCAPE << 8 | 0xb6,
	OP_LOAD_WORD = OP_ESCAPE << 8 | 0xb7,
	OP_BSWAP = OP_ESCAPE << 8 | 0xc8,
};

enum shift { SHIFT_LEFT = 4, SHIFT_RIGHT };
enum { GROUP_5_INCREMENT, GROUP_5_CALL = 2, GROUP_5_JUMP = 4, GROUP_5_PUSH = 6 };

/* The index is one of the first eight registers. */
struct memory {
	bool is_in_thread;
	uint8_t base, index, scale_bits;
	int32_t offset;
};

#define AT(base, offset) ((struct memory){false, base, NO_INDEX_REGISTER, 0, offset})
#define IN_THREAD(offset) ((struct memory){true, NO_BASE, NO_INDEX_REGISTER, 0, (int32_t)(offset)})
#define THREAD_FIELD(name) IN_THREAD(offsetof(struct thread, name))

static inline bool fits_32_bits(uint64_t value)
{
	return value == (uint64_t)(int32_t)value;
}

static inline uint32_t code_address(void)
{
	return (uint32_t)(uint64_t)cache.code;
}

/* The size is 1, 4 or 8. */
ALWAYS_INLINE void emit_value(uint64_t value, size_t size)
{
	uint8_t *const code = cache.code;

	__builtin_memcpy(code, &value, size);
	cache.code = code + size;
}

ALWAYS_INLINE void emit_byte(unsigned byte)
{
	emit_value(byte, 1);
}

/* The program's bytes may end at an unmapped page, so exactly that many are read. */
static inline void emit_copy(const uint8_t *bytes, size_t size)
{
	uint8_t *const code = cache.code;
	size_t i = 0;

	for (; i + 8 <= size; i += 8)
		__builtin_memcpy(code + i, bytes + i, 8);
	for (; i < size; i++)
		code[i] = bytes[i];
	cache.code = code + size;
}

ALWAYS_INLINE void emit_opcode(unsigned rex, unsigned opcode)
{
	if (rex)
		emit_byte(PREFIX_REX | rex);
	if (opcode >> 8)
		emit_byte(opcode >> 8);
	emit_byte(opcode & 0xff);
}

static inline uint8_t modrm(unsigned mod, unsigned reg, unsigned rm)
{
	return (uint8_t)(mod << 6 | reg % 8 << 3 | rm % 8);
}

ALWAYS_INLINE void emit_on_register(unsigned rex, unsigned opcode, unsigned reg, unsigned rm)
{
	emit_opcode(rex, opcode);
	emit_byte(modrm(MOD_REGISTER, reg, rm));
}

ALWAYS_INLINE void emit_on_memory(unsigned rex, unsigned opcode, unsigned reg, struct memory memory)
{
	const bool has_base = memory.base != NO_BASE;
	const bool is_short = has_base && memory.offset == (int8_t)memory.offset;
	const unsigned mod = !has_base ? MOD_NO_OFFSET : is_short ? MOD_OFFSET_8 : MOD_OFFSET_32;
	const bool has_sib =
		!has_base || memory.base % 8 == RSP || memory.index != NO_INDEX_REGISTER;

	if (memory.is_in_thread)
		emit_byte(PREFIX_GS);
	emit_opcode(rex | (reg >= R8 ? REX_R : 0) | (has_base && memory.base >= R8 ? REX_B : 0),
	            opcode);
	emit_byte(modrm(mod, reg, has_sib ? RSP : memory.base));
	if (has_sib)
		emit_byte(modrm(memory.scale_bits, memory.index, has_base ? memory.base : RBP));
	if (is_short)
		emit_byte((uint8_t)memory.offset);
	else
		emit_value((uint32_t)memory.offset, 4);
}

ALWAYS_INLINE void emit_load(unsigned reg, struct memory memory)
{
	emit_on_memory(REX_W, OP_LOAD, reg, memory);
}

ALWAYS_INLINE void emit_store(struct memory memory, unsigned reg)
{
	emit_on_memory(REX_W, OP_STORE, reg, memory);
}

ALWAYS_INLINE void emit_set(struct memory memory, int32_t value)
{
	emit_on_memory(REX_W, OP_STORE_IMMEDIATE, 0, memory);
	emit_value((uint32_t)value, 4);
}

ALWAYS_INLINE void emit_add_to_register(unsigned reg, int32_t amount)
{
	emit_on_memory(REX_W, OP_LEA, reg, AT((uint8_t)reg, amount));
}

/* It changes the flags. */
ALWAYS_INLINE void emit_add_to_memory(struct memory memory, uint32_t amount)
{
	if (amount == 1) {
		emit_on_memory(REX_W, OP_GROUP_5, GROUP_5_INCREMENT, memory);
	} else if (amount <= INT8_MAX) {
		emit_on_memory(REX_W, OP_ADD_SMALL_IMMEDIATE, 0, memory);
		emit_byte(amount);
	} else {
		emit_on_memory(REX_W, OP_ADD_IMMEDIATE, 0, memory);
		emit_value(amount, 4);
	}
}

/* It changes the flags. The register is one of the first eight. */
static inline void emit_shift(enum shift direction, unsigned reg, int32_t bits)
{
	emit_on_register(REX_W, OP_SHIFT, direction, reg);
	emit_byte((uint8_t)bits);
}

static inline void emit_move_immediate(unsigned reg, uint64_t value)
{
	const bool is_wide = value >> 32;

	emit_opcode((is_wide ? REX_W : 0) | (reg >= R8 ? REX_B : 0), OP_MOVE_IMMEDIATE + reg % 8);
	if (is_wide)
		emit_value(value, 8);
	else
		emit_value(value, 4);
}

/* Moves the status flags into ax, and back. The second changes the flags. */
static inline void emit_flags_to_rax(void)
{
	emit_byte(OP_LAHF);
	emit_on_register(0, OP_SETO, 0, RAX);
}

static inline void emit_flags_from_rax(void)
{
	emit_byte(OP_ADD_AL);
	emit_byte(INT8_MAX); /* this overflows if al is 1 */
	emit_byte(OP_SAHF);
}

/* A site is the 32-bit distance that ends a jump or a call. */
static inline uint64_t destination(const uint8_t *site)
{
	int32_t distance;

	__builtin_memcpy(&distance, site, sizeof distance);
	return (uint64_t)(site + sizeof distance + distance);
}

/* One store, so a thread that runs the jump sees the old or the new. */
static inline void set_destination(uint8_t *site, uint64_t to)
{
	*(volatile uint32_t *)site = (uint32_t)(to - (uint64_t)site - 4);
}

static inline void emit_jump(uint64_t to)
{
	emit_byte(OP_JUMP);
	cache.code += 4;
	set_destination(cache.code - 4, to);
}

/* A jump or call that may be changed while it runs. So its site must lie within a cache line. */
ALWAYS_INLINE uint8_t *emit_branch(unsigned opcode)
{
	while ((code_address() + (opcode >> 8 ? 2 : 1)) % CACHE_LINE_BYTES > CACHE_LINE_BYTES - 4)
		emit_byte(OP_NOP);
	emit_opcode(0, opcode);
	cache.code += 4;
	return cache.code - 4;
}

/* Goes on if rcx holds that value, and jumps otherwise. It changes rcx. */
static inline void emit_check(uint64_t value, uint64_t otherwise)
{
	const int32_t low = (int32_t)(uint32_t)-value;
	const uint32_t high = __builtin_bswap32((uint32_t)((value + (uint64_t)low) >> 32));

	emit_add_to_register(RCX, low);
	if (high) {
		/* The upper half is swapped down, and taken off in two parts that fit 31 bits. */
		emit_opcode(REX_W, OP_BSWAP + RCX);
		emit_add_to_register(RCX, -(int32_t)(high / 2));
		emit_add_to_register(RCX, (int32_t) - (int64_t)(high - high / 2));
	}
	emit_byte(OP_JRCXZ);
	emit_byte(JUMP_BYTES);
	emit_jump(otherwise);
}

/* Makes the check that ends there always fail. Returns where it then goes. */
static inline uint64_t disable_check(uint8_t *end)
{
	*(volatile uint8_t *)(end - JUMP_BYTES - 1) = 0;
	return destination(end - 4);
}
