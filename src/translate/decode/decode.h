/*
 * Finds the length and the class of an x86-64 instruction. Nothing is emulated, so this is all that
 * the translator needs. It uses no libc, as it is part of the runtime.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "translate/events.h"

enum { LONGEST_INSTRUCTION = 15 };

enum instruction_kind {
	INSTRUCTION_PLAIN,            /* a copy of it does the same */
	INSTRUCTION_CONDITIONAL_JUMP, /* the opcode's low four bits are the condition */
	INSTRUCTION_LOOP, /* loop, loope, loopne and jrcxz, which reach only 127 bytes */
	INSTRUCTION_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN, /* `immediate` is how many more bytes it pops */
	INSTRUCTION_SYSCALL,
	INSTRUCTION_CPUID,
	INSTRUCTION_XGETBV,
	INSTRUCTION_XBEGIN,
	INSTRUCTION_TRAP,  /* int3, int1, and any `int n` but 0x80: it runs, then raises a signal */
	INSTRUCTION_FAULT, /* ud0 to ud2, hlt, and opcodes that 64-bit mode has removed */
	/* Far transfers, iret, sysenter, int 0x80, 16-bit branches, and any use of gs. */
	INSTRUCTION_UNSUPPORTED,
	INSTRUCTION_UNKNOWN,
	INSTRUCTION_TRUNCATED, /* it is longer than the bytes that were given */
};

/* What an instruction does with the six status flags. A doubtful case is STATUS_FLAGS_READ. */
enum status_flags {
	STATUS_FLAGS_IGNORED, /* it reads none, and may write some */
	STATUS_FLAGS_READ,
	STATUS_FLAGS_REPLACED, /* it reads none, and always writes all or leaves them undefined */
};

enum { NO_REGISTER = 0xff };
enum { MOD_NO_OFFSET, MOD_OFFSET_8, MOD_OFFSET_32, MOD_REGISTER }; /* ModRM's top two bits */

struct instruction {
	int32_t immediate;    /* of a direct branch, the distance from its end to its target */
	int32_t displacement; /* of its memory operand; only set if that is RIP-relative */
	uint8_t length;
	uint8_t kind;         /* enum instruction_kind */
	uint8_t status_flags; /* enum status_flags */
	uint8_t opcode;       /* its last byte */
	uint8_t modrm_offset; /* 0 if it has no ModRM byte */
	uint8_t rex;          /* its bits W, R, X and B, from a REX, VEX or EVEX prefix */
	uint8_t vvvv;         /* the register that a VEX or EVEX prefix names, or NO_REGISTER */
	/* A general register, never rsp, that a mov, movzx, movsx, lea or pop replaces unread. */
	uint8_t replaced_register; /* or NO_REGISTER */
	bool is_rip_relative;      /* the displacement's four bytes follow the ModRM byte */
	bool has_fs_prefix, has_address_size_prefix;

	uint8_t loads, stores; /* with those of the stack */
	uint8_t flops;
	uint8_t flops_event; /* enum translator_event, if it has any FLOPs */
};

/* Reads at most `size` bytes. Only the kind is set for an unknown or truncated instruction. */
void decode_instruction(const uint8_t *code, size_t size, struct instruction *instruction);
