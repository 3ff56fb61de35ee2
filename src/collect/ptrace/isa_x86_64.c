/* x86-64: register numbers, and how to rewrite an instruction to run at another address. */
#include <elf.h>
#include <string.h>

#include "base/macros.h"
#include "collect/ptrace/isa.h"

enum { RBP = 4, R10 = 7, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX, RIP, RSP = 19, REGISTERS = 27 };
enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };
enum { LONGEST_INSTRUCTION = 15 };

/*
 * What follows each opcode of the first two maps, a row for each high digit:
 * . no ModRM byte    m one    b one, and an 8-bit immediate    z one, and a 16- or 32-bit immediate
 */
/* clang-format off */
static const char operands[2][257] = {
	"mmmm....mmmm...." "mmmm....mmmm...." "mmmm....mmmm...." "mmmm....mmmm...."
	"................" "................" "...m.....z.b...." "................"
	"bzbbmmmmmmmmmmmm" "................" "................" "................"
	"bb....bz........" "mmmm....mmmmmmmm" "................" "......bz......mm",

	"mmmm.........m.b" "mmmmmmmmmmmmmmmm" "........mmmmmmmm" "................"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "bbbbmmm.mmmmmmmm"
	"................" "mmmmmmmmmmmmmmmm" "...mbm.....mbmmm" "mmmmmmmmmmbmmmmm"
	"mmbmbbbm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm",
};
/* clang-format on */

/* The prefixes and opcode of an instruction: everything before its ModRM byte. */
struct insn_head {
	unsigned map, opcode;
	size_t modrm_at;
	bool operands_16_bits;
	unsigned vex_register; /* a further operand that a VEX or EVEX prefix names; else 0 */
};

/* Also clears the prefix's B bit, which would turn a base register into one of r8 to r15. */
static size_t decode_vex(uint8_t *vex, struct insn_head *head)
{
	const bool is_short = vex[0] == 0xc5;

	head->vex_register = ~(unsigned)vex[is_short ? 1 : 2] >> 3 & 7;
	head->map = is_short ? MAP_0F : vex[1] & 7U;
	if (is_short)
		return 2;
	vex[1] |= 0x20; /* stored inverted */
	return vex[0] == 0xc4 ? 3 : 4;
}

/* Also clears the B bit of a REX or VEX prefix in `code`, so that the base register is below r8. */
static struct insn_head decode_head(uint8_t *code)
{
	struct insn_head head = {0};
	size_t at = 0;
	bool wide = false;

	for (; at < LONGEST_INSTRUCTION && code[at] &&
	       strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", code[at]);
	     at++)
		head.operands_16_bits |= code[at] == 0x66;
	if ((code[at] & 0xf0) == 0x40) { /* REX */
		wide = code[at] & 8;
		code[at++] &= 0xfe;
	}
	head.operands_16_bits &= !wide;
	if (code[at] == 0xc4 || code[at] == 0xc5 || code[at] == 0x62) {
		at += decode_vex(&code[at], &head);
	} else if (code[at] == 0x0f) {
		at++;
		head.map = MAP_0F;
		if (code[at] == 0x38 || code[at] == 0x3a)
			head.map = code[at++] == 0x38 ? MAP_0F38 : MAP_0F3A;
	}
	head.opcode = code[at];
	head.modrm_at = at + 1;
	return head;
}

/* Returns a letter from the `operands` table. */
static char operands_of(const struct insn_head *head, unsigned extension)
{
	/* Of the instructions that share these two opcodes, only TEST has an immediate. */
	if (head->map == MAP_PLAIN && (head->opcode & 0xfe) == 0xf6 && extension > 1)
		return 'm';
	if (head->map < LENGTH(operands))
		return operands[head->map][head->opcode];
	return head->map == MAP_0F3A ? 'b' : 'm';
}

/* Turns [rip + offset] into [register + offset], using a register that the instruction does not. */
static void borrow_base(struct displaced_insn *insn, const struct insn_head *head,
                        unsigned other_operand)
{
	static const struct {
		unsigned code;
		int place;
	} spare[] = {{6, RSI}, {7, RDI}, {5, RBP}};
	size_t i = 0;

	while (i + 1 < LENGTH(spare) &&
	       (spare[i].code == other_operand || spare[i].code == head->vex_register))
		i++;
	insn->borrowed = spare[i].place;
	insn->code[head->modrm_at] = (uint8_t)(0x80 | other_operand << 3 | spare[i].code);
}

static struct displaced_insn displace(const uint8_t code[SLOT_BYTES], uint64_t address)
{
	uint8_t rebased[2 * SLOT_BYTES] = {0};
	const struct insn_head head = decode_head(memcpy(rebased, code, SLOT_BYTES));
	const unsigned modrm = rebased[head.modrm_at], extension = modrm >> 3 & 7;
	const unsigned plain = head.map == MAP_PLAIN ? head.opcode : 0;
	const char form = operands_of(&head, extension);
	const size_t immediate = form == 'z' ? (head.operands_16_bits ? 2 : 4) : form == 'b';
	const size_t length = head.modrm_at + 1 + sizeof(int32_t) + immediate;
	const bool is_relative =
		form != '.' && (modrm & 0xc7) == 5 && length <= LONGEST_INSTRUCTION;
	struct displaced_insn insn = {
		.borrowed = NO_REGISTER,
		.borrowed_value = address + length,
		.calls = plain == 0xe8 || (plain == 0xff && extension == 2),
		.jumps_absolutely = plain == 0xc2 || plain == 0xc3 ||
	                            (plain == 0xff && (extension == 2 || extension == 4)),
	};

	memcpy(insn.code, is_relative ? rebased : code, SLOT_BYTES);
	if (is_relative)
		borrow_base(&insn, &head, extension);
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
	.link = NO_REGISTER,
	.arguments = {RDI, RSI, RDX, R10, R8, R9},
	.syscall_number = RAX,
	.orig_syscall_number = ORIG_RAX,
	.jmp_buf_sp = 6,
	.jmp_buf_rotation = 17,
	.displace = displace,
};
