/* What the tracer knows of an instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_REGISTER = -1, MAX_REGISTERS = 34, MAX_TRAP_BYTES = 4, DETOUR_BYTES = 16 };

/*
 * How to run one instruction at another address, so that the breakpoint that covers it can stay in
 * place for other threads. An operand that depends on the instruction's address is rewritten to
 * use a borrowed register.
 */
struct detour {
	uint8_t code[DETOUR_BYTES];
	int borrowed; /* or NO_REGISTER */
	uint64_t borrowed_value;
	bool jumps_absolutely; /* so the new program counter needs no correction */
	bool calls;            /* so the return address needs one */
	/* It must not be stepped: it jumps home by the borrowed register, whose value is dead. */
	bool returns_by_itself;
};

struct instruction {
	uint8_t bytes[MAX_TRAP_BYTES];
	size_t size;
};

struct isa {
	uint16_t elf_machine;
	struct instruction trap, nop, syscall;
	size_t trap_advance; /* how far past a trap the thread stops */

	/* Registers, by their place in the kernel's NT_PRSTATUS. */
	size_t register_count;
	int pc, sp, result;
	int link;         /* NO_REGISTER: a call pushes its return address */
	int arguments[6]; /* of a system call; the first two are also a function's */
	int syscall_to_make, syscall_under_way;

	size_t jmp_buf_sp;         /* the word of a jmp_buf that holds the stack pointer */
	unsigned jmp_buf_rotation; /* glibc XORs it with a secret, then rotates it left */

	struct detour (*plan_detour)(const uint8_t code[DETOUR_BYTES], uint64_t address);
};

extern const struct isa isa_x86_64, isa_arm64;

#if defined(__aarch64__)
#define ISA isa_arm64
#else
/* On any other processor the registers do not fit, which is how --function comes to refuse. */
#define ISA isa_x86_64
#endif
