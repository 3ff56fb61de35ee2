/*
 * The general-purpose, system and x87 instructions. A privileged one is plain, because its copy
 * faults as the original would.
 */
#include "translate/decode/opcodes.h"

enum {
	PUSH = IMPLICIT_STORE,
	POP = IMPLICIT_LOAD,
	/* A signal handler, or the kernel, sees the flags. */
	FAULT = KIND(FAULT) | READS_FLAGS,
	TRAP = KIND(TRAP) | READS_FLAGS,
	UNSUPPORTED = KIND(UNSUPPORTED) | READS_FLAGS,
	REMOVED = NO_MODRM | FAULT,
	ADDS_CARRY = MODIFY | READS_FLAGS,
	ARITHMETIC = MODIFY | SETS_FLAGS,
	FLOP = LOAD | X87,
};

/* clang-format off */

/* To a byte and a word of the operand, then of the register, then of the accumulator. */
#define SIX_FORMS(first, access, flags)                                                            \
	[(first) ... (first) + 1] = (access) | (flags),                                            \
	[(first) + 2 ... (first) + 3] = LOAD | (flags),                                            \
	[(first) + 4] = NO_MODRM | IMM8 | (flags),                                                 \
	[(first) + 5] = NO_MODRM | IMM16_32 | (flags)

const uint32_t one_byte_opcodes[256] = {
	SIX_FORMS(0x00, MODIFY, SETS_FLAGS),                       /* add */
	SIX_FORMS(0x08, MODIFY, SETS_FLAGS),                       /* or */
	SIX_FORMS(0x10, MODIFY, READS_FLAGS),                      /* adc */
	SIX_FORMS(0x18, MODIFY, READS_FLAGS),                      /* sbb */
	SIX_FORMS(0x20, MODIFY, SETS_FLAGS),                       /* and */
	SIX_FORMS(0x28, MODIFY, SETS_FLAGS),                       /* sub */
	SIX_FORMS(0x30, MODIFY, SETS_FLAGS),                       /* xor */
	SIX_FORMS(0x38, LOAD, SETS_FLAGS),                         /* cmp */
	[0x06 ... 0x07] = REMOVED, [0x0e] = REMOVED,               /* push and pop of es, cs */
	[0x16 ... 0x17] = REMOVED, [0x1e ... 0x1f] = REMOVED,      /* push and pop of ss, ds */
	[0x27] = REMOVED, [0x2f] = REMOVED,                        /* daa, das */
	[0x37] = REMOVED, [0x3f] = REMOVED,                        /* aaa, aas */
	[0x50 ... 0x57] = NO_MODRM | PUSH,                         /* push */
	[0x58 ... 0x5f] = NO_MODRM | POP | TO_OPCODE,              /* pop */
	[0x60 ... 0x61] = REMOVED,                                 /* pusha, popa */
	[0x63] = LOAD | TO_REG,                                    /* movsxd */
	[0x68] = NO_MODRM | IMM16_32 | PUSH,                       /* push */
	[0x69] = LOAD | IMM16_32,                                  /* imul */
	[0x6a] = NO_MODRM | IMM8 | PUSH,                           /* push */
	[0x6b] = LOAD | IMM8,                                      /* imul */
	[0x6c ... 0x6d] = NO_MODRM | IMPLICIT_STORE,               /* ins */
	[0x6e ... 0x6f] = NO_MODRM | IMPLICIT_LOAD,                /* outs */
	[0x70 ... 0x7f] = NO_MODRM | IMM8 | READS_FLAGS | KIND(CONDITIONAL_JUMP),
	[0x80] = GROUP(ARITHMETIC) | IMM8,
	[0x81] = GROUP(ARITHMETIC) | IMM16_32,
	[0x82] = REMOVED,                                          /* the same as 0x80 */
	[0x83] = GROUP(ARITHMETIC) | IMM8,
	[0x84 ... 0x85] = LOAD | SETS_FLAGS,                       /* test */
	[0x86 ... 0x87] = MODIFY,                                  /* xchg */
	[0x88] = STORE, [0x89] = STORE | TO_RM,                    /* mov */
	[0x8a] = LOAD, [0x8b] = LOAD | TO_REG,                     /* mov */
	[0x8c] = STORE,                                            /* mov from a segment */
	[0x8d] = NO_ACCESS | TO_REG,                               /* lea */
	[0x8e] = GROUP(MOVE_TO_SEGMENT),
	[0x8f] = GROUP(POP),
	[0x90 ... 0x99] = NO_MODRM,                                /* nop, xchg, cbw, cwd */
	[0x9a] = REMOVED,                                          /* far call */
	[0x9b] = NO_MODRM,                                         /* fwait */
	[0x9c] = NO_MODRM | PUSH | READS_FLAGS,                    /* pushf */
	[0x9d] = NO_MODRM | POP | SETS_FLAGS,                      /* popf */
	[0x9e] = NO_MODRM,                                         /* sahf */
	[0x9f] = NO_MODRM | READS_FLAGS,                           /* lahf */
	[0xa0 ... 0xa1] = NO_MODRM | IMM_ADDRESS | IMPLICIT_LOAD,  /* mov */
	[0xa2 ... 0xa3] = NO_MODRM | IMM_ADDRESS | IMPLICIT_STORE, /* mov */
	[0xa4 ... 0xa5] = NO_MODRM | IMPLICIT_LOAD | IMPLICIT_STORE, /* movs */
	[0xa6 ... 0xa7] = NO_MODRM | TWO_IMPLICIT_LOADS,           /* cmps, which may run 0 times */
	[0xa8] = NO_MODRM | IMM8 | SETS_FLAGS,                     /* test */
	[0xa9] = NO_MODRM | IMM16_32 | SETS_FLAGS,                 /* test */
	[0xaa ... 0xab] = NO_MODRM | IMPLICIT_STORE,               /* stos */
	[0xac ... 0xaf] = NO_MODRM | IMPLICIT_LOAD,                /* lods, scas */
	[0xb0 ... 0xb7] = NO_MODRM | IMM8,                         /* mov */
	[0xb8 ... 0xbf] = NO_MODRM | IMM16_32_64 | TO_OPCODE,      /* mov */
	[0xc0 ... 0xc1] = GROUP(SHIFT_BY_IMMEDIATE) | IMM8,
	[0xc2] = NO_MODRM | IMM16 | POP | KIND(RETURN),
	[0xc3] = NO_MODRM | POP | KIND(RETURN),
	[0xc6] = GROUP(MOVE_IMMEDIATE) | IMM8,
	[0xc7] = GROUP(MOVE_IMMEDIATE) | IMM16_32 | TO_RM,
	[0xc8] = NO_MODRM | IMM_ENTER | PUSH,                      /* enter */
	[0xc9] = NO_MODRM | POP,                                   /* leave */
	[0xca] = NO_MODRM | IMM16 | UNSUPPORTED,                   /* far ret */
	[0xcb] = NO_MODRM | UNSUPPORTED,                           /* far ret */
	[0xcc] = NO_MODRM | TRAP,                                  /* int3 */
	[0xcd] = NO_MODRM | IMM8 | TRAP,                           /* int */
	[0xce] = REMOVED,                                          /* into */
	[0xcf] = NO_MODRM | UNSUPPORTED,                           /* iret */
	[0xd0 ... 0xd1] = GROUP(SHIFT_BY_ONE),
	[0xd2 ... 0xd3] = GROUP(SHIFT_BY_CL),
	[0xd4] = REMOVED, [0xd6] = REMOVED,                        /* aam, salc; APX has 0xd5 */
	[0xd7] = NO_MODRM | IMPLICIT_LOAD,                         /* xlat */
	[0xd8] = GROUP(X87_ARITHMETIC), [0xd9] = GROUP(X87_D9),
	[0xda] = GROUP(X87_DA), [0xdb] = GROUP(X87_DB),
	[0xdc] = GROUP(X87_ARITHMETIC), [0xdd] = GROUP(X87_DD),
	[0xde] = GROUP(X87_ARITHMETIC), [0xdf] = GROUP(X87_DF),
	[0xe0 ... 0xe1] = NO_MODRM | IMM8 | READS_FLAGS | KIND(LOOP), /* loopne, loope */
	[0xe2 ... 0xe3] = NO_MODRM | IMM8 | KIND(LOOP),            /* loop, jrcxz */
	[0xe4 ... 0xe7] = NO_MODRM | IMM8,                         /* in, out */
	[0xe8] = NO_MODRM | IMM16_32 | PUSH | KIND(CALL),
	[0xe9] = NO_MODRM | IMM16_32 | KIND(JUMP),
	[0xea] = REMOVED,                                          /* far jmp */
	[0xeb] = NO_MODRM | IMM8 | KIND(JUMP),
	[0xec ... 0xef] = NO_MODRM,                                /* in, out */
	[0xf1] = NO_MODRM | TRAP,                                  /* int1 */
	[0xf4] = NO_MODRM | FAULT,                                 /* hlt */
	[0xf5] = NO_MODRM | READS_FLAGS,                           /* cmc */
	[0xf6] = GROUP(UNARY_BYTE), [0xf7] = GROUP(UNARY),
	[0xf8 ... 0xfd] = NO_MODRM,                                /* clc, stc, cli, sti, cld, std */
	[0xfe] = GROUP(INCREMENT_BYTE), [0xff] = GROUP(INDIRECT),
};

const uint32_t two_byte_opcodes[256] = {
	[0x00] = GROUP(DESCRIPTORS), [0x01] = GROUP(SYSTEM),
	[0x02 ... 0x03] = LOAD,                                    /* lar, lsl */
	[0x05] = NO_MODRM | READS_FLAGS | KIND(SYSCALL),           /* it copies them to r11 */
	[0x06 ... 0x09] = NO_MODRM,                                /* clts, sysret, invd, wbinvd */
	[0x0b] = NO_MODRM | FAULT,                                 /* ud2 */
	[0x0d] = NO_ACCESS,                                        /* prefetchw */
	[0x0e] = NO_MODRM,                                         /* femms */
	[0x0f] = LOAD | IMM8,                                      /* 3DNow! */
	[0x18 ... 0x1f] = NO_ACCESS,                               /* prefetch, nop, endbr64 */
	[0x20 ... 0x23] = REGISTERS,                               /* mov of cr and dr */
	[0x30 ... 0x33] = NO_MODRM,                                /* wrmsr, rdtsc, rdmsr, rdpmc */
	[0x34] = NO_MODRM | UNSUPPORTED,                           /* sysenter */
	[0x35] = NO_MODRM, [0x37] = NO_MODRM,                      /* sysexit, getsec */
	[0x40 ... 0x4f] = LOAD | READS_FLAGS,                      /* cmov */
	[0x78] = STORE,                                            /* vmread, extrq, insertq */
	[0x80 ... 0x8f] = NO_MODRM | IMM16_32 | READS_FLAGS | KIND(CONDITIONAL_JUMP),
	[0x90 ... 0x9f] = STORE | READS_FLAGS,                     /* set */
	[0xa0] = NO_MODRM | PUSH, [0xa1] = NO_MODRM | POP,         /* push fs, pop fs */
	[0xa2] = NO_MODRM | KIND(CPUID),
	[0xa3] = LOAD,                                             /* bt */
	[0xa4] = MODIFY | IMM8, [0xa5] = MODIFY,                   /* shld */
	[0xa6 ... 0xa7] = REGISTERS | IMPLICIT_LOAD | IMPLICIT_STORE | READS_FLAGS, /* PadLock */
	[0xa8] = NO_MODRM | PUSH, [0xa9] = NO_MODRM | UNSUPPORTED, /* push gs, pop gs */
	[0xaa] = NO_MODRM,                                         /* rsm */
	[0xab] = MODIFY,                                           /* bts */
	[0xac] = MODIFY | IMM8, [0xad] = MODIFY,                   /* shrd */
	[0xae] = GROUP(STATE),
	[0xaf] = LOAD,                                             /* imul */
	[0xb0 ... 0xb1] = ARITHMETIC,                              /* cmpxchg */
	[0xb2] = LOAD, [0xb4] = LOAD, [0xb5] = LOAD | UNSUPPORTED, /* lss, lfs, lgs */
	[0xb3] = MODIFY,                                           /* btr */
	[0xb6 ... 0xb7] = LOAD | TO_REG,                           /* movzx */
	[0xb9] = NO_ACCESS | FAULT,                                /* ud1 */
	[0xba] = GROUP(BIT_TEST) | IMM8,
	[0xbb] = MODIFY,                                           /* btc */
	[0xbc ... 0xbd] = LOAD,                                    /* bsf, bsr, tzcnt, lzcnt */
	[0xbe ... 0xbf] = LOAD | TO_REG,                           /* movsx */
	[0xc0 ... 0xc1] = ARITHMETIC,                              /* xadd */
	[0xc7] = GROUP(WIDE_EXCHANGE),
	[0xc8 ... 0xcf] = NO_MODRM,                                /* bswap */
	[0xff] = NO_ACCESS | FAULT,                                /* ud0 */
};

#define EITHER_OPERAND(...) {{__VA_ARGS__}, {__VA_ARGS__}}
/* rol, ror, rcl, rcr, then shl, shr, sal, sar */
#define SHIFTS(flags) EITHER_OPERAND(MODIFY, MODIFY, ADDS_CARRY, ADDS_CARRY, [4 ... 7] = MODIFY | (flags))
/* test, test, not, neg, then mul, imul, div, idiv */
#define UNARY(immediate) \
	EITHER_OPERAND([0 ... 1] = LOAD | (immediate) | SETS_FLAGS, MODIFY, ARITHMETIC, [4 ... 7] = LOAD)
/* fadd, fmul, fcom, fcomp, fsub, fsubr, fdiv, fdivr */
#define X87_ARITHMETIC FLOP, FLOP, LOAD, LOAD, FLOP, FLOP, FLOP, FLOP

const uint32_t group_opcodes[OPCODE_GROUPS][2][8] = {
	/* add, or, adc, sbb, and, sub, xor, cmp */
	[GROUP_ARITHMETIC] = EITHER_OPERAND(ARITHMETIC, ARITHMETIC, ADDS_CARRY, ADDS_CARRY,
	                                    ARITHMETIC, ARITHMETIC, ARITHMETIC, LOAD | SETS_FLAGS),
	/* es, cs, ss, ds, fs, gs */
	[GROUP_MOVE_TO_SEGMENT] = EITHER_OPERAND([0 ... 4] = LOAD, LOAD | UNSUPPORTED),
	[GROUP_POP] = EITHER_OPERAND(STORE | POP),
	[GROUP_SHIFT_BY_IMMEDIATE] = SHIFTS(SHIFT_FLAGS),
	[GROUP_SHIFT_BY_ONE] = SHIFTS(SETS_FLAGS),
	[GROUP_SHIFT_BY_CL] = SHIFTS(0),
	/* mov, and xabort or xbegin */
	[GROUP_MOVE_IMMEDIATE] = {{STORE}, {STORE, [7] = REGISTERS | READS_FLAGS}},
	[GROUP_UNARY_BYTE] = UNARY(IMM8),
	[GROUP_UNARY] = UNARY(IMM16_32),
	/* inc and dec, which preserve the carry */
	[GROUP_INCREMENT_BYTE] = EITHER_OPERAND(MODIFY, MODIFY),
	/* inc, dec, call, far call, jmp, far jmp, push */
	[GROUP_INDIRECT] = EITHER_OPERAND(MODIFY, MODIFY, LOAD | PUSH | KIND(INDIRECT_CALL),
	                                  LOAD | UNSUPPORTED, LOAD | KIND(INDIRECT_JUMP),
	                                  LOAD | UNSUPPORTED, LOAD | PUSH),
	[GROUP_X87_ARITHMETIC] = EITHER_OPERAND(X87_ARITHMETIC),
	/* fld, fst, fstp, fldenv, fldcw, fnstenv, fnstcw; fxch, constants and functions */
	[GROUP_X87_D9] = {{LOAD, 0, STORE, STORE, LOAD, LOAD, STORE, STORE}, {[0 ... 7] = REGISTERS}},
	/* arithmetic with an integer; fcmov, fucompp */
	[GROUP_X87_DA] = {{X87_ARITHMETIC}, {[0 ... 3] = REGISTERS | READS_FLAGS, [5] = REGISTERS}},
	/* fild, fisttp, fist, fistp, fld, fstp; fcmov, fninit, fucomi, fcomi */
	[GROUP_X87_DB] = {{LOAD, STORE, STORE, STORE, 0, LOAD, 0, STORE},
	                  {[0 ... 3] = REGISTERS | READS_FLAGS, [4 ... 6] = REGISTERS}},
	/* fld, fisttp, fst, fstp, frstor, fnsave, fnstsw; ffree, fst, fucom */
	[GROUP_X87_DD] = {{LOAD, STORE, STORE, STORE, LOAD, 0, STORE, STORE}, {[0 ... 5] = REGISTERS}},
	/* fild, fisttp, fist, fistp, fbld, fild, fbstp, fistp; ffreep, fnstsw, fucomip, fcomip */
	[GROUP_X87_DF] = {{LOAD, STORE, STORE, STORE, LOAD, LOAD, STORE, STORE},
	                  {[0 ... 6] = REGISTERS}},
	/* sldt, str, lldt, ltr, verr, verw */
	[GROUP_DESCRIPTORS] = EITHER_OPERAND(STORE, STORE, [2 ... 5] = LOAD),
	/* sgdt, sidt, lgdt, lidt, smsw, rstorssp, lmsw, invlpg; xgetbv, rdtscp, xend and many more */
	[GROUP_SYSTEM] = {{STORE, STORE, LOAD, LOAD, STORE, MODIFY, LOAD, NO_ACCESS},
	                  {[0 ... 7] = REGISTERS | READS_FLAGS}},
	/* fxsave, fxrstor, ldmxcsr, stmxcsr, xsave, xrstor, xsaveopt, clflush;
	   rdfsbase, rdgsbase, wrfsbase, wrgsbase, ptwrite, fences */
	[GROUP_STATE] = {{STORE, LOAD, LOAD, STORE, STORE, LOAD, STORE, NO_ACCESS},
	                 {REGISTERS, REGISTERS | UNSUPPORTED, REGISTERS, REGISTERS | UNSUPPORTED,
	                  [4 ... 7] = REGISTERS}},
	[GROUP_MXCSR] = {{[2] = LOAD, STORE}},
	/* bt, bts, btr, btc */
	[GROUP_BIT_TEST] = EITHER_OPERAND([4] = LOAD, MODIFY, MODIFY, MODIFY),
	/* cmpxchg16b, xrstors, xsavec, xsaves, vmptrld, vmptrst; rdrand, rdseed, rdpid */
	[GROUP_WIDE_EXCHANGE] = {{0, MODIFY, 0, LOAD, STORE, STORE, LOAD, STORE},
	                         {[6 ... 7] = REGISTERS}},
};
