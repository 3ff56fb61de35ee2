/* What the tracer needs to know about an instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ISA_NO_REGISTER = -1, MAX_REGISTERS = 34, MAX_TRAP_BYTES = 4, SLOT_BYTES = 16 };

/*
 * An instruction prepared to run at another address (displaced stepping), so that its breakpoint
 * can stay in place for other threads. A PC-relative operand is rewritten to use a borrowed
 * register.
 */
struct displaced_insn {
	uint8_t code[SLOT_BYTES];
	int borrowed; /* or ISA_NO_REGISTER */
	uint64_t borrowed_value;
	bool jumps_absolutely; /* if so, the PC needs no correction afterwards */
	bool calls;            /* if so, the return address needs correcting */
	/* The code must not be single-stepped. It jumps back through the borrowed register. */
	bool returns_by_itself;
	bool is_unknown; /* it may depend on its address in a way that cannot be corrected */
};

struct machine_code {
	uint8_t bytes[MAX_TRAP_BYTES];
	size_t size;
};

struct isa {
	uint16_t elf_machine;
	struct machine_code trap, nop, syscall;
	size_t trap_advance; /* how far past a trap the thread stops */

	/* Registers are indices into the kernel's NT_PRSTATUS register set. */
	size_t register_count;
	int pc, sp, result;
	int link;         /* ISA_NO_REGISTER if a call pushes its return address */
	int arguments[6]; /* of a system call; the first two are also a function's */
	int syscall_number, orig_syscall_number; /* to make a call; during a call */

	size_t jmp_buf_sp;         /* the word of a jmp_buf that holds the stack pointer */
	unsigned jmp_buf_rotation; /* glibc XORs it with a key, then rotates it left */

	struct displaced_insn (*displace)(const uint8_t code[SLOT_BYTES], uint64_t address);
};

extern const struct isa isa_x86_64, isa_arm64;

#if defined(__aarch64__)
#define ISA isa_arm64
#else
/* On other processors the register set has the wrong size, so --function fails with an error. */
#define ISA isa_x86_64
#endif
