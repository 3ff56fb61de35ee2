/*
 * The decoder's tables. An opcode's entry is its traits, joined with `|`, at most one from each
 * field. An entry of 0 is an unassigned opcode.
 */
#pragma once

#include "translate/decode/decode.h"

/* The lowest bit of each field. A field ends where the next begins. */
enum trait_field {
	OPERAND_FIELD = 0,
	IMMEDIATE_FIELD = 3,
	STATUS_FLAGS_FIELD = 6,
	IMPLICIT_LOADS_FIELD = 8,
	IMPLICIT_STORES_FIELD = 10,
	KIND_FIELD = 11,
	ENCODINGS_FIELD = 15,
	DESTINATION_FIELD = 18,
	GROUP_FIELD = 20,
	PRECISION_FIELD = 25,
	SCALAR_FIELD = 28,
	OPERATIONS_FIELD = 29,
};

enum trait {
	/* What it does with the operand of its ModRM byte, if that is in memory. */
	NO_MODRM = 1 << OPERAND_FIELD,
	NO_ACCESS = 2 << OPERAND_FIELD,
	LOAD = 3 << OPERAND_FIELD,
	STORE = 4 << OPERAND_FIELD,
	MODIFY = 5 << OPERAND_FIELD,
	REGISTERS = 6 << OPERAND_FIELD, /* the byte names two registers, whatever its mode */
	OPERAND_MASK = 7 << OPERAND_FIELD,

	IMM8 = 1 << IMMEDIATE_FIELD,
	IMM16 = 2 << IMMEDIATE_FIELD,
	IMM32 = 3 << IMMEDIATE_FIELD,
	IMM16_32 = 4 << IMMEDIATE_FIELD,    /* by the operand size */
	IMM16_32_64 = 5 << IMMEDIATE_FIELD, /* by the operand size */
	IMM_ADDRESS = 6 << IMMEDIATE_FIELD, /* by the address size */
	IMM_ENTER = 7 << IMMEDIATE_FIELD,   /* a frame's size and its nesting level */
	IMMEDIATE_MASK = 7 << IMMEDIATE_FIELD,

	/*
	 * Some CPUs preserve the flags that the manuals leave undefined after mul, div, bsf, tzcnt
	 * and the BMI instructions. Those have neither trait, so a program sees the same flags.
	 */
	READS_FLAGS = STATUS_FLAGS_READ << STATUS_FLAGS_FIELD,
	SETS_FLAGS = STATUS_FLAGS_REPLACED << STATUS_FLAGS_FIELD,
	SHIFT_FLAGS = 3 << STATUS_FLAGS_FIELD, /* it sets them unless its immediate count is 0 */
	STATUS_FLAGS_MASK = 3 << STATUS_FLAGS_FIELD,

	/* References that no ModRM byte names: those of the stack, of strings, and so on. */
	IMPLICIT_LOAD = 1 << IMPLICIT_LOADS_FIELD,
	TWO_IMPLICIT_LOADS = 2 << IMPLICIT_LOADS_FIELD,
	IMPLICIT_LOADS_MASK = 3 << IMPLICIT_LOADS_FIELD,
	IMPLICIT_STORE = 1 << IMPLICIT_STORES_FIELD,

	KIND_MASK = 15 << KIND_FIELD,

	/* The encodings in which an entry of prefixed_opcodes exists. */
	LEGACY = 1 << ENCODINGS_FIELD,
	VEX = 2 << ENCODINGS_FIELD,
	EVEX = 4 << ENCODINGS_FIELD,

	/* Which part of the instruction names a general register that it overwrites. */
	TO_REG = 1 << DESTINATION_FIELD,
	TO_RM = 2 << DESTINATION_FIELD,
	TO_OPCODE = 3 << DESTINATION_FIELD,
	DESTINATION_MASK = 3 << DESTINATION_FIELD,

	GROUP_MASK = 31 << GROUP_FIELD,

	/* Only an instruction with FLOPs has a precision. */
	X87 = 1 << PRECISION_FIELD,
	HALF = 2 << PRECISION_FIELD,
	SINGLE = 3 << PRECISION_FIELD,
	DOUBLE = 4 << PRECISION_FIELD,
	BY_W = 5 << PRECISION_FIELD, /* double if the W bit is set, else single */
	PRECISION_MASK = 7 << PRECISION_FIELD,
	SCALAR = 1 << SCALAR_FIELD,

	/* The FLOPs of each lane, less one. A complex number takes two lanes. */
	FUSED = 1 << OPERATIONS_FIELD,
	COMPLEX_PRODUCT = 2 << OPERATIONS_FIELD,
	COMPLEX_FUSED = 3 << OPERATIONS_FIELD,
	OPERATIONS_MASK = 3 << OPERATIONS_FIELD,
};

#define KIND(name) (INSTRUCTION_##name << KIND_FIELD)
#define GROUP(name) (GROUP_##name << GROUP_FIELD)

/* Opcodes whose ModRM byte chooses the instruction. Its traits are added to the opcode's. */
enum opcode_group {
	GROUP_ARITHMETIC = 1,
	GROUP_MOVE_TO_SEGMENT,
	GROUP_POP,
	GROUP_SHIFT_BY_IMMEDIATE,
	GROUP_SHIFT_BY_ONE,
	GROUP_SHIFT_BY_CL,
	GROUP_MOVE_IMMEDIATE,
	GROUP_UNARY_BYTE,
	GROUP_UNARY,
	GROUP_INCREMENT_BYTE,
	GROUP_INDIRECT,
	GROUP_X87_ARITHMETIC,
	GROUP_X87_D9,
	GROUP_X87_DA,
	GROUP_X87_DB,
	GROUP_X87_DD,
	GROUP_X87_DF,
	GROUP_DESCRIPTORS,
	GROUP_SYSTEM,
	GROUP_STATE,
	GROUP_MXCSR,
	GROUP_BIT_TEST,
	GROUP_WIDE_EXCHANGE,
	OPCODE_GROUPS
};

/* The numbers are those of the VEX, EVEX and XOP prefixes. */
enum opcode_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_5 = 5,
	MAP_6,
	MAP_XOP_8 = 8,
	MAP_XOP_9,
	MAP_XOP_10,
};

enum mandatory_prefix { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2, MANDATORY_PREFIXES };

/* The runtime is not relocated, so it must reach the tables without a global offset table. */
#pragma GCC visibility push(hidden)

extern const uint32_t one_byte_opcodes[256];
/* The opcodes after 0F that no prefix changes. The others are in prefixed_opcodes. */
extern const uint32_t two_byte_opcodes[256];
/* By the group, whether the operand is a register, and the ModRM byte's middle field. */
extern const uint32_t group_opcodes[OPCODE_GROUPS][2][8];
/* An entry that says nothing of its operand loads it. */
extern const uint32_t prefixed_opcodes[MAP_6 + 1][256][MANDATORY_PREFIXES];
extern const uint32_t xop_opcodes[MAP_XOP_10 - MAP_XOP_8 + 1][256];
/* By the byte that ends a 3DNow! instruction. */
extern const uint32_t amd_3dnow_opcodes[256];

#pragma GCC visibility pop
