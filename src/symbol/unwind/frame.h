/* The registers of one frame of a sampled stack, and the rules that recover its caller's. */
#pragma once

#include <elf.h>

#include "base/macros.h"
#include "symbol/cursor.h"

/* Registers have their DWARF numbers, which call frame information (CFI) calls columns. */
#ifdef __aarch64__
enum { NATIVE_MACHINE = EM_AARCH64, FP_COLUMN = 29, RETURN_COLUMN = 30, SP_COLUMN, PC_COLUMN };
#else
enum { NATIVE_MACHINE = EM_X86_64, FP_COLUMN = 6, SP_COLUMN, RETURN_COLUMN = 16, PC_COLUMN = 16 };
#endif
#define IS_ARM64 (NATIVE_MACHINE == EM_AARCH64)
enum { COLUMN_COUNT = PC_COLUMN + 1, STACK_WORD = 8 };

struct frame {
	uint64_t registers[COLUMN_COUNT];
	uint64_t known;         /* a bit for each column */
	struct elf_range stack; /* the copy, which starts at the sample's stack pointer */
	bool was_interrupted; /* by the sample or a signal; otherwise the PC is a return address */
	bool is_past_copy;    /* something was needed from beyond the end of the copy */
	/* The return addresses that the kernel found, from the record at `chain_record` on. */
	const uint64_t *chain;
	size_t chain_length;
	uint64_t chain_record;
	bool is_on_chain, has_passed_start;
	bool has_called_python;
};

/* Offsets are from the canonical frame address (CFA), the stack pointer before the call. */
enum rule_kind {
	RULE_SAME_VALUE,
	RULE_UNDEFINED,
	RULE_OFFSET, /* saved at an offset */
	RULE_VAL_OFFSET,
	RULE_REGISTER,   /* the value of `base` plus the offset */
	RULE_EXPRESSION, /* saved at the address that an expression gives */
	RULE_VAL_EXPRESSION,
};

struct register_rule {
	uint8_t column, kind, base;
	int32_t offset; /* for an expression, where it is in its section */
};

enum unwind_method {
	UNWIND_BY_FRAME_POINTER,
	UNWIND_BY_LINK_REGISTER,
	UNWIND_BY_RULES,
	UNWIND_FIRST_FUNCTION
};

/* A copy may leave out the unused end of `registers`. */
struct frame_rules {
	uint8_t method, return_column, count;
	bool is_signal_frame;
	bool has_frame_record; /* the frame pointer leads to the return address */
	bool starts_thread;    /* only the C runtime is above it */
	bool is_python;        /* the loop of its interpreter */
	struct register_rule cfa;
	struct register_rule registers[COLUMN_COUNT];
};

/* unwind.c */

/* The next two return false if the value is not known. */
bool frame_register(const struct frame *frame, uint64_t column, uint64_t *value);
bool frame_read(struct frame *frame, uint64_t address, uint64_t *value);
/* Gets arm64's link register, unless the innermost frame record already holds that address. */
bool frame_link_register(struct frame *frame, uint64_t *address);
/* `registers` are those of unwind_register_mask(). */
struct frame frame_of_sample(const uint64_t *registers, const void *stack, size_t stack_size);
/* Adds the user part of the kernel's callchain, to follow frame pointers past the copy's end. */
void frame_set_chain(struct frame *frame, const uint64_t *addresses, size_t count);

enum unwind_step { STEP_TO_CALLER, STEP_AT_FIRST_FUNCTION, STEP_FAILED };

/* Turns a frame into its caller's. The rules' expressions are in `eh_frame`. */
enum unwind_step frame_unwind(struct frame *frame, const struct frame_rules *rules,
                              struct elf_range eh_frame);

/* The rules for a function that has not touched the stack. */
struct frame_rules rules_at_entry(void);
void rules_add_saved(struct frame_rules *rules, uint8_t column, int32_t offset);
/* Recognises arm64's return from a signal handler, which has no CFI. */
bool rules_of_sigreturn(const struct elf *elf, uint64_t address, struct frame_rules *rules);

/* cfi.c */

struct fde;

/* Runs an FDE's instructions up to an address. Returns false if they are damaged. */
bool rules_of_fde(const struct fde *fde, uint64_t address, struct frame_rules *rules);

/* expression.c */

/* `code` is at the expression's length. `cfa`, unless it is NULL, is pushed first. */
bool evaluate_expression(struct cursor code, struct frame *frame, const uint64_t *cfa,
                         uint64_t *result);
