/* x86-64: register numbers, and how to rewrite an instruction to run at another address. */
#include <elf.h>
#include <string.h>

#include "base/macros.h"
#include "collect/ptrace/isa.h"
#include "translate/decode/decode.h"

enum { R15, R14, R13, RBP = 4, R10 = 7, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX, RIP, RSP = 19 };
enum { REGISTERS = 27 };

/* Turns [rip + offset] into [register + offset], using a register that the instruction does not. */
static void borrow_base(struct displaced_insn *insn, const struct instruction *decoded)
{
	enum { REX_B = 1, BASE_AND_OFFSET = 0x80 };
	static const struct {
		unsigned code;
		int plain, with_rex_b;
	} spare[] = {{6, RSI, R14}, {7, RDI, R15}, {5, RBP, R13}};
	uint8_t *modrm = &insn->code[decoded->modrm_offset];
	const unsigned operand = *modrm >> 3 & 7;
	const unsigned other = decoded->vvvv == NO_REGISTER ? operand : decoded->vvvv & 7U;
	size_t i = 0;

	while (spare[i].code == operand || spare[i].code == other)
		i++;
	insn->borrowed = decoded->rex & REX_B ? spare[i].with_rex_b : spare[i].plain;
	*modrm = (uint8_t)(BASE_AND_OFFSET | operand << 3 | spare[i].code);
}

/* For an instruction that is newer than the decoder. Its prefix fixes where ModRM is. */
static bool may_be_rip_relative(const uint8_t code[SLOT_BYTES])
{
	enum { EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5, REX2 = 0xd5 };
	static const uint8_t modrm_offset[256] = {[EVEX] = 5, [VEX3] = 4, [VEX2] = 3, [REX2] = 3};

	return modrm_offset[*code] && (code[modrm_offset[*code]] & 0xc7) == 5;
}

static struct displaced_insn displace(const uint8_t code[SLOT_BYTES], uint64_t address)
{
	struct displaced_insn insn = {.borrowed = ISA_NO_REGISTER};
	struct instruction decoded;

	decode_instruction(code, SLOT_BYTES, &decoded);
	memcpy(insn.code, code, SLOT_BYTES);
	insn.is_unknown = decoded.kind == INSTRUCTION_UNKNOWN && may_be_rip_relative(code);
	insn.calls = decoded.kind == INSTRUCTION_CALL || decoded.kind == INSTRUCTION_INDIRECT_CALL;
	insn.jumps_absolutely = decoded.kind == INSTRUCTION_RETURN ||
	                        decoded.kind == INSTRUCTION_INDIRECT_CALL ||
	                        decoded.kind == INSTRUCTION_INDIRECT_JUMP;
	if (decoded.kind < INSTRUCTION_UNKNOWN && decoded.is_rip_relative) {
		insn.borrowed_value = address + decoded.length;
		borrow_base(&insn, &decoded);
	}
	return insn;
}

const struct isa isa_x86_64 = {
	.elf_machine = EM_X86_64,
	.trap = {{0xcc}, 1},
	.nop = {{0x90}, 1},
	.syscall = {{0x0f, 0x05}, 2},
	.trap_advance = 1,
	.register_count = REGISTERS,
	.pc = RIP,
	.sp = RSP,
	.result = RAX,
	.link = ISA_NO_REGISTER,
	.arguments = {RDI, RSI, RDX, R10, R8, R9},
	.syscall_number = RAX,
	.orig_syscall_number = ORIG_RAX,
	.jmp_buf_sp = 6,
	.jmp_buf_rotation = 17,
	.displace = displace,
};
