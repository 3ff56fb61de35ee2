/* What objdump cannot tell; tests/check-decoder has the rest. Some tests ask the real CPU. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "translate/decode/decode.h"
#include "translate/runtime/cpuid.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R13 = 13, REGISTERS = 16 };

static struct instruction decoded(const char *hex)
{
	uint8_t code[32];
	size_t size = 0;
	struct instruction instruction;

	for (char *end; *hex; hex = end)
		code[size++] = (uint8_t)strtoul(hex, &end, 16);
	decode_instruction(code, size, &instruction);
	return instruction;
}

TEST(a_branch_gives_its_distance)
{
	CHECK_EQUAL(decoded("eb fe").immediate, -2);
	CHECK_EQUAL(decoded("0f 85 00 00 00 80").immediate, INT32_MIN);
	CHECK_EQUAL(decoded("0f 85 00 00 00 80").opcode & 15, 5);
	CHECK_EQUAL(decoded("c7 f8 10 00 00 00").immediate, 16);
	CHECK_EQUAL(decoded("c2 08 80").immediate, 0x8008);
	CHECK_EQUAL(decoded("f3 c3").immediate, 0);
}

TEST(the_padded_call_of_thread_local_storage_is_ordinary)
{
	CHECK_EQUAL(decoded("66 66 48 e8 01 00 00 00").kind, INSTRUCTION_CALL);
	CHECK_EQUAL(decoded("66 e8 01 00 00 00").kind, INSTRUCTION_UNSUPPORTED);
}

TEST(register_bits_come_from_any_prefix)
{
	CHECK_EQUAL(decoded("4c 8b 05 00 00 00 00").rex, 0xc);
	CHECK_EQUAL(decoded("4c 8b 05 00 00 00 00").vvvv, NO_REGISTER);
	CHECK_EQUAL(decoded("48 66 8b c0").rex, 0);
	CHECK_EQUAL(decoded("c5 34 58 c0").rex, 4);
	CHECK_EQUAL(decoded("c5 34 58 c0").vvvv, 9);
	CHECK_EQUAL(decoded("c4 c2 e0 f2 c0").rex, 9);
	CHECK_EQUAL(decoded("62 b1 ed 48 58 c0").rex, 0xa);
	CHECK_EQUAL(decoded("62 b1 ed 48 58 c0").vvvv, 2);
	CHECK_EQUAL(decoded("62 b1 ed 48 58 c0").modrm_offset, 5);
}

TEST(gs_is_unsupported_only_where_it_is_used)
{
	CHECK_EQUAL(decoded("65 48 8b 00").kind, INSTRUCTION_UNSUPPORTED);
	CHECK_EQUAL(decoded("65 48 8b c0").kind, INSTRUCTION_PLAIN);
	CHECK_EQUAL(decoded("65 0f 1f 00").kind, INSTRUCTION_PLAIN);
	CHECK(decoded("65 64 48 8b 00").has_fs_prefix);
}

TEST(apx_and_overlong_instructions_are_unknown)
{
	CHECK_EQUAL(decoded("d5 10 8b c0").kind, INSTRUCTION_UNKNOWN);
	CHECK_EQUAL(decoded("62 f4 7c 18 01 c0").kind, INSTRUCTION_UNKNOWN);
	CHECK_EQUAL(decoded("62 f9 7c 48 58 00").kind, INSTRUCTION_UNKNOWN);
	CHECK_EQUAL(decoded("62 f1 78 48 58 00").kind, INSTRUCTION_UNKNOWN);
	CHECK_EQUAL(decoded("66 66 66 66 66 66 66 66 66 66 66 66 66 66 90").length, 15);
	CHECK_EQUAL(decoded("66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 90").kind,
	            INSTRUCTION_UNKNOWN);
	CHECK_EQUAL(decoded("48 b8 00 00 00 00").kind, INSTRUCTION_TRUNCATED);
	CHECK_EQUAL(decoded("").kind, INSTRUCTION_TRUNCATED);
}

TEST(a_register_in_the_address_is_not_replaced)
{
	CHECK_EQUAL(decoded("48 8b 03").replaced_register, RAX);
	CHECK_EQUAL(decoded("48 8b 00").replaced_register, NO_REGISTER);
	CHECK_EQUAL(decoded("4e 8b 0c 08").replaced_register, NO_REGISTER);
	CHECK_EQUAL(decoded("4c 8b 0c 08").replaced_register, R9);
	CHECK_EQUAL(decoded("48 8b 2d 00 00 00 00").replaced_register, RBP);
	CHECK_EQUAL(decoded("48 8b 6d 00").replaced_register, NO_REGISTER);
	CHECK_EQUAL(decoded("41 5d").replaced_register, R13);
	CHECK_EQUAL(decoded("48 89 ec").replaced_register, NO_REGISTER);
	CHECK_EQUAL(decoded("48 89 03").replaced_register, NO_REGISTER);
}

TEST(a_nested_frame_copies_the_outer_pointers)
{
	CHECK_EQUAL(decoded("c8 10 00 00").stores, 1);
	CHECK_EQUAL(decoded("c8 10 00 03").stores, 4);
	CHECK_EQUAL(decoded("c8 10 00 03").loads, 2);
}

#ifdef __x86_64__

enum { STATUS_FLAGS = 0x8d5, PAGE = 4096 };

struct machine {
	uint64_t registers[REGISTERS]; /* the flags take the place of the stack pointer */
};

static uint8_t *page;
static sigjmp_buf after_signal;

/* Calls `code` with those registers and flags, and a fresh floating-point state. */
void run_on_cpu(struct machine *machine, const uint8_t *code, const void *fxsave_area);
__asm__(".text\n"
        "run_on_cpu:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15, rdx, rdi, rsi\n push %\\r\n .endr\n"
        "fxrstor (%rdx)\n"
        ".irp n, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0\n push 8*\\n(%rdi)\n .endr\n"
        ".irp r, rax, rcx, rdx, rbx\n pop %\\r\n .endr\n popf\n"
        ".irp r, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n pop %\\r\n .endr\n"
        "call *(%rsp)\n"
        ".irp r, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp\n push %\\r\n .endr\n pushf\n"
        ".irp r, rbx, rdx, rcx, rax\n push %\\r\n .endr\n"
        "cld\n mov 8*17(%rsp), %rdi\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pop 8*\\n(%rdi)\n .endr\n"
        ".irp r, rsi, rdi, rdx, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "fxrstor (%rdx)\n ret\n");

static void leave_instruction(int signal)
{
	siglongjmp(after_signal, signal);
}

/* Returns false if the instruction raised a signal. */
static bool runs(struct machine *machine)
{
	static _Alignas(16) uint8_t state[512];

	if (!state[0])
		__asm__ volatile("fxsave %0" : "=m"(state));
	if (sigsetjmp(after_signal, 0))
		return false;
	run_on_cpu(machine, page, state);
	return true;
}

/* Runs it twice, changing only what the decoder says that it does not read. */
static bool check_on_cpu(const struct instruction *instruction)
{
	struct machine first, second;

	for (int i = 0; i < REGISTERS; i++)
		first.registers[i] = random_below(UINT64_MAX) >> random_below(64);
	first.registers[RCX] *= random_below(2);
	first.registers[RSP] &= STATUS_FLAGS;
	second = first;
	if (instruction->status_flags != STATUS_FLAGS_READ)
		second.registers[RSP] ^= STATUS_FLAGS;
	if (instruction->replaced_register != NO_REGISTER)
		second.registers[instruction->replaced_register] ^= UINT64_MAX;

	const uint64_t flags_before = first.registers[RSP];

	if (!runs(&first) || !runs(&second))
		return false;

	/* A flag that differs must have passed through untouched. */
	uint64_t differing = (first.registers[RSP] ^ second.registers[RSP]) & STATUS_FLAGS;
	bool is_right = instruction->status_flags == STATUS_FLAGS_REPLACED
	                        ? !differing
	                        : !((first.registers[RSP] ^ flags_before) & differing);

	first.registers[RSP] = second.registers[RSP];
	if (!is_right || memcmp(&first, &second, sizeof first) != 0)
		test_fail(__FILE__, __LINE__, "the CPU disagrees on %02x %02x %02x %02x %02x",
		          page[0], page[1], page[2], page[3], page[4]);
	return true;
}

static bool is_left_out(const char *escape, uint8_t opcode)
{
	static const char one_byte[] = "\x0f\x62\x8f\xc4\xc5"                         /* escapes */
				       "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3" /* prefixes */
				       "\x8e\x94\xbc";     /* writes to segments and to rsp */
	static const char two_bytes[] = "\x38\x3a"         /* escapes */
					"\x00\x01\xae\xcc" /* the thread's own state, and rsp */
					"\x31\x33\xc7";    /* a new result each time */
	enum { REX = 0x40 };

	if (!*escape)
		return (opcode & 0xf0) == REX || memchr(one_byte, opcode, sizeof one_byte - 1);
	return !strcmp(escape, "\x0f") && memchr(two_bytes, opcode, sizeof two_bytes - 1);
}

/* Tries each opcode after these bytes, on registers only. Returns how many ran. */
static int check_opcodes(const char *prefix, const char *escape)
{
	static const uint8_t operands[] = {0xc0, 0xc1, 0xcb, 0xd6, 0xdf,
	                                   0xe1, 0xeb, 0xf2, 0xf9, 0xc5};
	static const uint8_t immediates[] = {0, 1, 7, 32, 64};
	const size_t start = strlen(prefix) + strlen(escape);
	int count = 0;

	for (unsigned opcode = 0; opcode < 256; opcode++) {
		for (size_t i = 0; i < sizeof operands * 2; i++) {
			struct instruction instruction;
			uint8_t code[32] = {0}, modrm = operands[i / 2];

			stpcpy(stpcpy((char *)code, prefix), escape);
			code[start] = (uint8_t)opcode;
			code[start + 1] = modrm;
			code[start + 2] = immediates[random_below(sizeof immediates)];
			decode_instruction(code, sizeof code, &instruction);

			/* In a group, a middle field of 4 does not name the stack pointer. */
			bool is_group = !*escape && (opcode >= 0xc0 || (opcode & 0xfc) == 0x80);

			if (is_left_out(escape, (uint8_t)opcode) ||
			    instruction.kind != INSTRUCTION_PLAIN || instruction.loads ||
			    instruction.stores || ((modrm >> 3 & 7) == RSP && !is_group))
				continue;
			code[instruction.length] = 0xc3;
			memcpy(page, code, sizeof code);
			count += check_on_cpu(&instruction);
		}
	}
	return count;
}

TEST(the_cpu_agrees_on_flags_and_replaced_registers)
{
	static const char *const prefixes[] = {"", "\x66", "\xf3", "\xf2", "\x48", "\x45"};
	static const int signals[] = {SIGILL, SIGFPE, SIGSEGV};
	const struct sigaction action = {.sa_handler = leave_instruction, .sa_flags = SA_NODEFER};
	struct sigaction before[3];
	int count = 0;

	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
	            0);
	CHECK(page != MAP_FAILED);
	for (int i = 0; i < 3; i++)
		sigaction(signals[i], &action, &before[i]);
	for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
		count += check_opcodes(prefixes[i], "") + check_opcodes(prefixes[i], "\x0f") +
		         check_opcodes(prefixes[i], "\x0f\x38") +
		         check_opcodes(prefixes[i], "\x0f\x3a");
	for (int map = 1; map <= 3; map++)
		for (int prefix = 0; prefix < 4; prefix++)
			count += check_opcodes(
				"", (char[]){'\xc4', (char)(0xe0 | map), (char)(0x78 | prefix), 0});
	for (int i = 0; i < 3; i++)
		sigaction(signals[i], &before[i], NULL);
	munmap(page, PAGE);
	CHECK(count > 20000);
}

TEST(each_level_adds_to_the_features_below_it)
{
	enum { OSXSAVE = 1 << 27, AVX2 = 1 << 5, AVX512F = 1 << 16 };

	CHECK(!(fixed_cpuid(CPU_X86_64_V2, 1, 0).ecx & OSXSAVE));
	CHECK_EQUAL(fixed_cpuid(CPU_X86_64_V2, 7, 0).ebx, 0);
	CHECK_EQUAL(fixed_cpuid(CPU_X86_64_V3, 7, 0).ebx & (AVX2 | AVX512F), AVX2);
	CHECK_EQUAL(fixed_cpuid(CPU_X86_64_V4, 7, 0).ebx & (AVX2 | AVX512F), AVX2 | AVX512F);
	CHECK_EQUAL(fixed_xcr0(CPU_X86_64_V3), 7);
	CHECK_EQUAL(fixed_xcr0(CPU_X86_64_V4), 0xe7);
	CHECK_EQUAL(fixed_cpuid(CPU_X86_64_V4, 0x40000000, 0).eax, 0);
}

TEST(the_area_for_xsave_holds_the_real_state)
{
	uint32_t eax = 13, ebx, ecx = 0, edx;

	if (!__builtin_cpu_supports("avx"))
		test_skip("needs AVX");
	__asm__("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
	CHECK(fixed_cpuid(CPU_X86_64_V3, 13, 0).ebx >= ebx);
	CHECK_EQUAL(fixed_cpuid(CPU_X86_64_V3, 13, 1).eax, 0);
}

#endif
