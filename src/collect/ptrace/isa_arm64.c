/* AArch64: register numbers, and how to rewrite an instruction to run at another address. */
#include <elf.h>
#include <string.h>

#include "collect/ptrace/isa.h"

enum { X0, X1, X2, X3, X4, X5, X8 = 8, X16 = 16, X17, LR = 30, SP, PC, PSTATE };

static int64_t sign_extend(uint32_t field, unsigned bits)
{
	const int64_t sign = (int64_t)1 << (bits - 1);

	return ((field & (2 * sign - 1)) ^ sign) - sign;
}

/* ADR and ADRP become a move from a register that holds their result. */
static uint32_t rewrite_address(uint32_t word, uint64_t address, struct displaced_insn *insn)
{
	const uint32_t mov = 0xaa0003e0;
	const uint64_t offset = (uint64_t)sign_extend((word >> 5) << 2 | (word >> 29 & 3), 21);

	insn->borrowed_value =
		word >> 31 ? (address & ~0xfffULL) + (offset << 12) : address + offset;
	return mov | (uint32_t)insn->borrowed << 16 | (word & 31);
}

/* A load of a literal becomes the same load through a register. */
static uint32_t rewrite_literal(uint32_t word, uint64_t address, struct displaced_insn *insn)
{
	static const uint32_t loads[2][4] = {
		{0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000}, /* LDR W, LDR X, LDRSW, PRFM */
		{0xbd400000, 0xfd400000, 0x3dc00000},             /* LDR S, LDR D, LDR Q */
	};

	insn->borrowed_value = address + (uint64_t)sign_extend(word >> 5, 19) * 4;
	return loads[word >> 26 & 1][word >> 30] | (uint32_t)insn->borrowed << 5 | (word & 31);
}

/* Matches LDXR, LDAXR, LDXP and LDAXP, but not CASP, which shares their encoding space. */
static bool is_exclusive_load(uint32_t word)
{
	return (word & 0x3fc00000) == 0x08400000 && (word & 0x80200000) != 0x00200000;
}

/*
 * Runs a copy of the load that is followed by a jump back. A single step would clear the exclusive
 * monitor, so the matching store would fail forever. The scratch registers are free, since
 * breakpoints are only at function entries and return addresses.
 */
static struct displaced_insn displace_exclusive_load(uint32_t word, uint64_t address)
{
	const uint32_t ret = 0xd65f0000;
	struct displaced_insn insn = {.borrowed_value = address + sizeof word,
	                              .returns_by_itself = true};
	uint32_t spare = X17;

	while (spare == (word & 31) || spare == (word >> 10 & 31))
		spare--;
	insn.borrowed = (int)spare;
	memcpy(insn.code, (uint32_t[]){word, ret | spare << 5}, 2 * sizeof word);
	return insn;
}

static struct displaced_insn displace(const uint8_t code[SLOT_BYTES], uint64_t address)
{
	struct displaced_insn insn = {.borrowed = ISA_NO_REGISTER};
	uint32_t word;

	memcpy(&word, code, sizeof word);
	if (is_exclusive_load(word))
		return displace_exclusive_load(word, address);

	const bool is_address = (word & 0x1f000000) == 0x10000000;
	const bool is_literal = (word & 0x3b000000) == 0x18000000;
	const bool is_bl = (word & 0xfc000000) == 0x94000000;

	insn.jumps_absolutely = (word & 0xfe000000) == 0xd6000000; /* BR, BLR, RET */
	insn.calls = is_bl || (insn.jumps_absolutely && (word >> 21 & 7) == 1);
	if (is_address || is_literal) {
		insn.borrowed = (word & 31) == X16 ? X17 : X16;
		word = (is_address ? rewrite_address : rewrite_literal)(word, address, &insn);
	}
	memcpy(insn.code, &word, sizeof word);
	return insn;
}

const struct isa isa_arm64 = {
	.elf_machine = EM_AARCH64,
	.trap = {{0x60, 0x0c, 0x2e, 0xd4}, 4}, /* BRK 0x7063 */
	.nop = {{0x1f, 0x20, 0x03, 0xd5}, 4},
	.syscall = {{0x01, 0x00, 0x00, 0xd4}, 4}, /* SVC 0 */
	.register_count = PSTATE + 1,
	.pc = PC,
	.sp = SP,
	.result = X0,
	.link = LR,
	.arguments = {X0, X1, X2, X3, X4, X5},
	.syscall_number = X8,
	.orig_syscall_number = X8,
	.jmp_buf_sp = 13,
	.displace = displace,
};
