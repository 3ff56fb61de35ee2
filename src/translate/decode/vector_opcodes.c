/*
 * The instructions whose meaning depends on a mandatory prefix: MMX, SSE, AVX, AVX-512 and AMX, and
 * the few general ones that share their maps. A row has an entry for no prefix, 66, F3 and F2. A
 * comment names one or two instructions of its rows.
 */
#include "translate/decode/opcodes.h"

enum {
	AVX = VEX | EVEX,
	NOT_EVEX = LEGACY | VEX,
	ANY = LEGACY | VEX | EVEX,
	/* The suffixes of the mnemonics: packed or scalar, then the precision. */
	PH = HALF,
	SH = HALF | SCALAR,
	PS = SINGLE,
	SS = SINGLE | SCALAR,
	PD = DOUBLE,
	SD = DOUBLE | SCALAR,
};

/* clang-format off */

#define ALL_FOUR(traits) {(traits), (traits), (traits), (traits)}
#define FIRST_TWO(traits) {(traits), (traits)}
#define WITH_66(traits) {0, (traits)}
#define MMX_AND(encodings) {LEGACY, (encodings)}
#define ARITHMETIC {ANY | PS, ANY | PD, ANY | SS, ANY | SD}
#define HALF_ARITHMETIC {EVEX | PH, 0, EVEX | SH}
/* With F3, the opcode is a vpmov that narrows each lane and stores it. */
#define OR_NARROWING(traits) {0, (traits), EVEX | STORE}
#define PACKED_THEN_SCALAR(first, traits)                                                          \
	[(first)] = WITH_66(traits), [(first) + 1] = WITH_66((traits) | SCALAR)
/* vfmaddsub, vfmsubadd, vfmadd, vfmsub, vfnmadd and vfnmsub, in one order of the operands. */
#define FMA3(first, traits)                                                                        \
	[(first) ... (first) + 1] = WITH_66((traits) | FUSED),                                     \
	PACKED_THEN_SCALAR((first) + 2, (traits) | FUSED),                                         \
	PACKED_THEN_SCALAR((first) + 4, (traits) | FUSED),                                         \
	PACKED_THEN_SCALAR((first) + 6, (traits) | FUSED),                                         \
	PACKED_THEN_SCALAR((first) + 8, (traits) | FUSED)
#define PACKED_FMA4(first)                                                                         \
	[(first)] = WITH_66(VEX | PS | FUSED), [(first) + 1] = WITH_66(VEX | PD | FUSED)
#define FMA4(first)                                                                                \
	PACKED_FMA4(first),                                                                        \
	[(first) + 2] = WITH_66(VEX | SS | FUSED), [(first) + 3] = WITH_66(VEX | SD | FUSED)
#define COMPLEX(traits) {0, 0, EVEX | (traits), EVEX | (traits)}

const uint32_t prefixed_opcodes[MAP_6 + 1][256][MANDATORY_PREFIXES] = {
[MAP_0F] = {
	[0x10] = ALL_FOUR(ANY), [0x11] = ALL_FOUR(ANY | STORE),    /* movups */
	[0x12] = ALL_FOUR(ANY), [0x13] = FIRST_TWO(ANY | STORE),   /* movlps, movddup */
	[0x14 ... 0x15] = FIRST_TWO(ANY),                          /* unpcklps */
	[0x16] = {ANY, ANY, ANY}, [0x17] = FIRST_TWO(ANY | STORE), /* movhps */
	[0x28] = FIRST_TWO(ANY), [0x29] = FIRST_TWO(ANY | STORE),  /* movaps */
	[0x2a] = {LEGACY, LEGACY, ANY, ANY},                       /* cvtsi2ss */
	[0x2b] = {ANY | STORE, ANY | STORE, LEGACY | STORE, LEGACY | STORE}, /* movntps */
	[0x2c ... 0x2d] = {LEGACY, LEGACY, ANY, ANY},              /* cvtss2si */
	[0x2e ... 0x2f] = FIRST_TWO(ANY | SETS_FLAGS),             /* comiss */
	[0x41 ... 0x42] = FIRST_TWO(VEX),                          /* kand */
	[0x44 ... 0x47] = FIRST_TWO(VEX),                          /* knot, kor */
	[0x4a ... 0x4b] = FIRST_TWO(VEX),                          /* kadd, kunpck */
	[0x50] = FIRST_TWO(NOT_EVEX),                              /* movmskps */
	[0x51] = ARITHMETIC,                                       /* sqrtps */
	[0x52 ... 0x53] = {NOT_EVEX | PS, 0, NOT_EVEX | SS},       /* rsqrtps, rcpps */
	[0x54 ... 0x57] = FIRST_TWO(ANY),                          /* andps, xorps */
	[0x58 ... 0x59] = ARITHMETIC,                              /* addps, mulps */
	[0x5a] = ALL_FOUR(ANY), [0x5b] = {ANY, ANY, ANY},          /* cvtps2pd, cvtdq2ps */
	[0x5c ... 0x5f] = ARITHMETIC,                              /* subps, minps, divps, maxps */
	[0x60 ... 0x6b] = MMX_AND(ANY),                            /* punpcklbw, pcmpgtb */
	[0x6c ... 0x6d] = WITH_66(ANY),                            /* punpcklqdq */
	[0x6e] = MMX_AND(ANY), [0x6f] = {LEGACY, ANY, ANY, EVEX},  /* movd, movdqa */
	[0x70] = {LEGACY | IMM8, ANY | IMM8, ANY | IMM8, ANY | IMM8}, /* pshufd */
	[0x71 ... 0x73] = {LEGACY | IMM8, ANY | IMM8},             /* psrlw */
	[0x74 ... 0x76] = MMX_AND(ANY),                            /* pcmpeqb */
	[0x77] = {NOT_EVEX | NO_MODRM},                            /* emms, vzeroupper */
	[0x78] = ALL_FOUR(EVEX),                                   /* vcvttps2udq */
	[0x79] = {LEGACY | EVEX, LEGACY | EVEX, EVEX, LEGACY | EVEX}, /* extrq, vcvtps2udq */
	[0x7a ... 0x7b] = {0, EVEX, EVEX, EVEX},                   /* vcvtps2qq */
	[0x7c ... 0x7d] = {0, NOT_EVEX | PD, 0, NOT_EVEX | PS},    /* haddps, hsubps */
	[0x7e] = {LEGACY | STORE, ANY | STORE, ANY},               /* movd, movq */
	[0x7f] = {LEGACY | STORE, ANY | STORE, ANY | STORE, EVEX | STORE}, /* movdqa */
	[0x90] = FIRST_TWO(VEX), [0x91] = FIRST_TWO(VEX | STORE),  /* kmov */
	[0x92 ... 0x93] = {VEX, VEX, 0, VEX},                      /* kmov */
	[0x98 ... 0x99] = FIRST_TWO(VEX | SETS_FLAGS),             /* kortest, ktest */
	[0xae] = {VEX | GROUP(MXCSR)},                             /* vldmxcsr */
	[0xb8] = {[PREFIX_F3] = LEGACY | SETS_FLAGS},              /* popcnt */
	[0xc2] = ALL_FOUR(ANY | IMM8),                             /* cmpps */
	[0xc3] = {LEGACY | STORE},                                 /* movnti */
	[0xc4 ... 0xc5] = {LEGACY | IMM8, ANY | IMM8},             /* pinsrw, pextrw */
	[0xc6] = FIRST_TWO(ANY | IMM8),                            /* shufps */
	[0xd0] = {0, NOT_EVEX | PD, 0, NOT_EVEX | PS},             /* addsubps */
	[0xd1 ... 0xd5] = MMX_AND(ANY),                            /* psrlw, pmullw */
	[0xd6] = {0, ANY | STORE, LEGACY, LEGACY},                 /* movq */
	[0xd7] = MMX_AND(NOT_EVEX),                                /* pmovmskb */
	[0xd8 ... 0xe5] = MMX_AND(ANY),                            /* psubusb, pand */
	[0xe6] = {0, ANY, ANY, ANY},                               /* cvtdq2pd */
	[0xe7] = {LEGACY | STORE, ANY | STORE},                    /* movntdq */
	[0xe8 ... 0xef] = MMX_AND(ANY),                            /* psubsb, pxor */
	[0xf0] = {[PREFIX_F2] = NOT_EVEX},                         /* lddqu */
	[0xf1 ... 0xf6] = MMX_AND(ANY),                            /* psllw, psadbw */
	[0xf7] = {LEGACY | IMPLICIT_STORE, NOT_EVEX | IMPLICIT_STORE}, /* maskmovdqu */
	[0xf8 ... 0xfe] = MMX_AND(ANY),                            /* psubb, paddd */
},
[MAP_0F38] = {
	[0x00] = MMX_AND(ANY), [0x01 ... 0x03] = MMX_AND(NOT_EVEX), /* pshufb, phaddw */
	[0x04] = MMX_AND(ANY), [0x05 ... 0x0a] = MMX_AND(NOT_EVEX), /* pmaddubsw, psignb */
	[0x0b] = MMX_AND(ANY),                                     /* pmulhrsw */
	[0x0c ... 0x0d] = WITH_66(AVX),                            /* vpermilps */
	[0x0e ... 0x0f] = WITH_66(VEX | SETS_FLAGS),               /* vtestps */
	[0x10] = OR_NARROWING(LEGACY | EVEX),                      /* pblendvb, vpsrlvw */
	[0x11 ... 0x12] = OR_NARROWING(EVEX),                      /* vpsravw */
	[0x13] = OR_NARROWING(AVX),                                /* vcvtph2ps */
	[0x14 ... 0x15] = OR_NARROWING(LEGACY | EVEX),             /* blendvps, vprorvd */
	[0x16] = WITH_66(AVX),                                     /* vpermps */
	[0x17] = WITH_66(NOT_EVEX | SETS_FLAGS),                   /* ptest */
	[0x18 ... 0x1a] = WITH_66(AVX), [0x1b] = WITH_66(EVEX),    /* vbroadcastss */
	[0x1c ... 0x1e] = MMX_AND(ANY), [0x1f] = WITH_66(EVEX),    /* pabsb */
	[0x20 ... 0x25] = OR_NARROWING(ANY),                       /* pmovsxbw */
	[0x26 ... 0x27] = {0, EVEX, EVEX},                         /* vptestmb */
	[0x28 ... 0x2a] = {0, ANY, EVEX}, [0x2b] = WITH_66(ANY),   /* pmuldq, packusdw */
	[0x2c ... 0x2d] = WITH_66(AVX),                            /* vmaskmovps, vscalefps */
	[0x2e ... 0x2f] = WITH_66(VEX | STORE),                    /* vmaskmovps */
	[0x30 ... 0x35] = OR_NARROWING(ANY),                       /* pmovzxbw */
	[0x36] = WITH_66(AVX), [0x37] = WITH_66(ANY),              /* vpermd, pcmpgtq */
	[0x38 ... 0x3a] = {0, ANY, EVEX},                          /* pminsb, vpmovm2d */
	[0x3b ... 0x40] = WITH_66(ANY),                            /* pmaxsb, pmulld */
	[0x41] = WITH_66(NOT_EVEX),                                /* phminposuw */
	[0x42 ... 0x44] = WITH_66(EVEX),                           /* vgetexpps, vplzcntd */
	[0x45 ... 0x47] = WITH_66(AVX),                            /* vpsrlvd */
	[0x49] = {VEX, VEX | STORE, 0, VEX},                       /* ldtilecfg, sttilecfg */
	[0x4b] = {0, VEX, VEX | STORE, VEX},                       /* tileloadd, tilestored */
	PACKED_THEN_SCALAR(0x4c, EVEX | BY_W),                     /* vrcp14ps */
	PACKED_THEN_SCALAR(0x4e, EVEX | BY_W),                     /* vrsqrt14ps */
	[0x50 ... 0x51] = ALL_FOUR(AVX),                           /* vpdpbusd */
	[0x52] = {0, AVX, EVEX}, [0x53] = WITH_66(AVX),            /* vpdpwssd, vdpbf16ps */
	[0x54 ... 0x55] = WITH_66(EVEX),                           /* vpopcntb */
	[0x58 ... 0x5a] = WITH_66(AVX), [0x5b] = WITH_66(EVEX),    /* vpbroadcastd */
	[0x5c] = {0, 0, VEX, VEX}, [0x5e] = ALL_FOUR(VEX),         /* tdpbf16ps, tdpbssd */
	[0x62] = WITH_66(EVEX), [0x63] = WITH_66(EVEX | STORE),    /* vpexpandb, vpcompressb */
	[0x64 ... 0x66] = WITH_66(EVEX),                           /* vpblendmd */
	[0x68] = {[PREFIX_F2] = EVEX},                             /* vp2intersectd */
	[0x6c] = FIRST_TWO(VEX),                                   /* tcmmrlfp16ps */
	[0x70 ... 0x71] = WITH_66(EVEX),                           /* vpshldvw */
	[0x72] = {0, EVEX, AVX, EVEX}, [0x73] = WITH_66(EVEX),     /* vpshrdvw, vcvtneps2bf16 */
	[0x75 ... 0x77] = WITH_66(EVEX),                           /* vpermi2b */
	[0x78 ... 0x79] = WITH_66(AVX),                            /* vpbroadcastb */
	[0x7a ... 0x7f] = WITH_66(EVEX),                           /* vpbroadcastb, vpermt2b */
	[0x80 ... 0x82] = WITH_66(LEGACY),                         /* invept, invpcid */
	[0x83] = WITH_66(EVEX),                                    /* vpmultishiftqb */
	[0x88 ... 0x89] = WITH_66(EVEX),                           /* vexpandps */
	[0x8a ... 0x8b] = WITH_66(EVEX | STORE),                   /* vcompressps */
	[0x8c] = WITH_66(VEX), [0x8e] = WITH_66(VEX | STORE),      /* vpmaskmovd */
	[0x8d] = WITH_66(EVEX), [0x8f] = WITH_66(EVEX),            /* vpermb, vpshufbitqmb */
	[0x90 ... 0x93] = WITH_66(AVX),                            /* vpgatherdd */
	[0xa0 ... 0xa3] = WITH_66(EVEX | STORE),                   /* vpscatterdd */
	FMA3(0x96, AVX | BY_W), FMA3(0xa6, AVX | BY_W), FMA3(0xb6, AVX | BY_W),
	[0xb0] = ALL_FOUR(VEX), [0xb1] = {0, VEX, VEX},            /* vcvtneeph2ps, vbcstnesh2ps */
	[0xb4 ... 0xb5] = WITH_66(AVX),                            /* vpmadd52luq */
	[0xc4] = WITH_66(EVEX),                                    /* vpconflictd */
	[0xc6 ... 0xc7] = WITH_66(EVEX | NO_ACCESS),               /* vgatherpf0dps */
	[0xc8] = {LEGACY, EVEX}, [0xc9] = {LEGACY},                /* sha1nexte, vexp2ps */
	[0xca] = {LEGACY, EVEX | BY_W},                            /* sha1msg2, vrcp28ps */
	[0xcb] = {LEGACY, EVEX | BY_W | SCALAR, 0, VEX},           /* sha256rnds2, vrcp28ss */
	[0xcc] = {LEGACY, EVEX | BY_W, 0, VEX},                    /* sha256msg1, vrsqrt28ps */
	[0xcd] = {LEGACY, EVEX | BY_W | SCALAR, 0, VEX},           /* sha256msg2, vrsqrt28ss */
	[0xcf] = WITH_66(ANY),                                     /* gf2p8mulb */
	[0xd2 ... 0xd3] = {VEX, VEX, VEX},                         /* vpdpwuud */
	[0xd8] = {[PREFIX_F3] = LEGACY},                           /* aesencwide128kl */
	[0xda] = ALL_FOUR(VEX),                                    /* vsm3msg1, vsm4key4 */
	[0xdb] = WITH_66(NOT_EVEX),                                /* aesimc */
	[0xdc ... 0xdf] = {0, ANY, LEGACY},                        /* aesenc, aesenc128kl */
	[0xe0 ... 0xef] = WITH_66(VEX | MODIFY),                   /* cmpbexadd */
	[0xf0] = {LEGACY, LEGACY, 0, LEGACY},                      /* movbe, crc32 */
	[0xf1] = {LEGACY | STORE, LEGACY | STORE, 0, LEGACY},      /* movbe, crc32 */
	[0xf2 ... 0xf3] = {VEX},                                   /* andn, blsr */
	[0xf5] = {VEX, LEGACY | STORE, VEX, VEX},                  /* bzhi, wruss, pext, pdep */
	[0xf6] = {LEGACY | STORE, LEGACY | READS_FLAGS, LEGACY | READS_FLAGS, VEX}, /* adcx, mulx */
	[0xf7] = ALL_FOUR(VEX),                                    /* bextr, shlx */
	[0xf8] = {[PREFIX_66 ... PREFIX_F2] = LEGACY | IMPLICIT_STORE}, /* movdir64b, enqcmd */
	[0xf9] = {LEGACY | STORE},                                 /* movdiri */
	[0xfa ... 0xfb] = {[PREFIX_F3] = LEGACY},                  /* encodekey128 */
	[0xfc] = ALL_FOUR(LEGACY | MODIFY),                        /* aadd */
},
/* Each of these has an immediate byte. */
[MAP_0F3A] = {
	[0x00 ... 0x01] = WITH_66(AVX),                            /* vpermq */
	[0x02] = WITH_66(VEX), [0x03] = WITH_66(EVEX),             /* vpblendd, valignd */
	[0x04 ... 0x05] = WITH_66(AVX), [0x06] = WITH_66(VEX),     /* vpermilps, vperm2f128 */
	[0x08] = {EVEX, ANY}, [0x09] = WITH_66(ANY),               /* roundps */
	[0x0a] = {EVEX, ANY}, [0x0b] = WITH_66(ANY),               /* roundss */
	[0x0c ... 0x0e] = WITH_66(NOT_EVEX), [0x0f] = MMX_AND(ANY), /* blendps, palignr */
	[0x14 ... 0x17] = WITH_66(ANY | STORE),                    /* pextrb, extractps */
	[0x18] = WITH_66(AVX), [0x19] = WITH_66(AVX | STORE),      /* vinsertf128, vextractf128 */
	[0x1a] = WITH_66(EVEX), [0x1b] = WITH_66(EVEX | STORE),    /* vinsertf32x8 */
	[0x1d] = WITH_66(AVX | STORE),                             /* vcvtps2ph */
	[0x1e ... 0x1f] = WITH_66(EVEX),                           /* vpcmpd */
	[0x20 ... 0x22] = WITH_66(ANY),                            /* pinsrb, insertps */
	[0x23] = WITH_66(EVEX), [0x25] = WITH_66(EVEX),            /* vshuff32x4, vpternlogd */
	[0x26 ... 0x27] = FIRST_TWO(EVEX),                         /* vgetmantps */
	[0x30 ... 0x33] = WITH_66(VEX),                            /* kshiftr */
	[0x38] = WITH_66(AVX), [0x39] = WITH_66(AVX | STORE),      /* vinserti128, vextracti128 */
	[0x3a] = WITH_66(EVEX), [0x3b] = WITH_66(EVEX | STORE),    /* vinserti32x8 */
	[0x3e ... 0x3f] = WITH_66(EVEX),                           /* vpcmpb */
	[0x40] = WITH_66(NOT_EVEX | PS | FUSED),                   /* dpps */
	[0x41] = WITH_66(NOT_EVEX | PD | FUSED),                   /* dppd */
	[0x42] = WITH_66(ANY), [0x43] = WITH_66(EVEX),             /* mpsadbw, vshufi32x4 */
	[0x44] = WITH_66(ANY), [0x46] = WITH_66(VEX),              /* pclmulqdq, vperm2i128 */
	[0x48 ... 0x4c] = WITH_66(VEX),                            /* vpermil2ps, vblendvps */
	[0x50 ... 0x51] = WITH_66(EVEX),                           /* vrangeps */
	[0x54 ... 0x55] = WITH_66(EVEX),                           /* vfixupimmps */
	[0x56 ... 0x57] = FIRST_TWO(EVEX),                         /* vreduceps */
	[0x60 ... 0x63] = WITH_66(NOT_EVEX | SETS_FLAGS),          /* pcmpestri */
	[0x66 ... 0x67] = FIRST_TWO(EVEX),                         /* vfpclassps */
	PACKED_FMA4(0x5c), PACKED_FMA4(0x5e),                      /* vfmaddsubps, vfmsubaddps */
	FMA4(0x68), FMA4(0x6c), FMA4(0x78), FMA4(0x7c),            /* vfmaddps, vfnmsubps */
	[0x70 ... 0x73] = WITH_66(EVEX),                           /* vpshldw */
	[0xc2] = {EVEX, 0, EVEX},                                  /* vcmpph */
	[0xcc] = {LEGACY},                                         /* sha1rnds4 */
	[0xce ... 0xcf] = WITH_66(ANY),                            /* gf2p8affineqb */
	[0xde] = WITH_66(VEX), [0xdf] = WITH_66(NOT_EVEX),         /* vsm3rnds2, aeskeygenassist */
	[0xf0] = {0, 0, LEGACY, VEX},                              /* hreset, rorx */
},
[MAP_5] = {
	[0x10] = {0, 0, EVEX}, [0x11] = {0, 0, EVEX | STORE},      /* vmovsh */
	[0x1d] = FIRST_TWO(EVEX),                                  /* vcvtss2sh */
	[0x2a] = {0, 0, EVEX}, [0x2c ... 0x2d] = {0, 0, EVEX},     /* vcvtsi2sh, vcvtsh2si */
	[0x2e ... 0x2f] = {EVEX | SETS_FLAGS},                     /* vcomish */
	[0x51] = HALF_ARITHMETIC,                                  /* vsqrtph */
	[0x58 ... 0x59] = HALF_ARITHMETIC,                         /* vaddph, vmulph */
	[0x5a] = ALL_FOUR(EVEX), [0x5b] = {EVEX, EVEX, EVEX},      /* vcvtph2pd, vcvtdq2ph */
	[0x5c ... 0x5f] = HALF_ARITHMETIC,                         /* vsubph, vmaxph */
	[0x6e] = WITH_66(EVEX), [0x7e] = WITH_66(EVEX | STORE),    /* vmovw */
	[0x78 ... 0x79] = {EVEX, EVEX, EVEX},                      /* vcvtph2udq */
	[0x7a] = {0, EVEX, 0, EVEX}, [0x7b] = {0, EVEX, EVEX},     /* vcvtph2qq */
	[0x7c] = FIRST_TWO(EVEX), [0x7d] = ALL_FOUR(EVEX),         /* vcvtph2w */
},
[MAP_6] = {
	[0x13] = FIRST_TWO(EVEX),                                  /* vcvtsh2ss */
	[0x2c ... 0x2d] = WITH_66(EVEX),                           /* vscalefph */
	[0x42 ... 0x43] = WITH_66(EVEX),                           /* vgetexpph */
	PACKED_THEN_SCALAR(0x4c, EVEX | HALF),                     /* vrcpph */
	PACKED_THEN_SCALAR(0x4e, EVEX | HALF),                     /* vrsqrtph */
	[0x56] = COMPLEX(PH | COMPLEX_FUSED),                      /* vfmaddcph */
	[0x57] = COMPLEX(SH | COMPLEX_FUSED),                      /* vfmaddcsh */
	FMA3(0x96, EVEX | HALF), FMA3(0xa6, EVEX | HALF), FMA3(0xb6, EVEX | HALF),
	[0xd6] = COMPLEX(PH | COMPLEX_PRODUCT),                    /* vfmulcph */
	[0xd7] = COMPLEX(SH | COMPLEX_PRODUCT),                    /* vfmulcsh */
},
};

const uint32_t xop_opcodes[MAP_XOP_10 - MAP_XOP_8 + 1][256] = {
{
	[0x85 ... 0x87] = LOAD | IMM8, [0x8e ... 0x8f] = LOAD | IMM8, /* vpmacssww */
	[0x95 ... 0x97] = LOAD | IMM8, [0x9e ... 0x9f] = LOAD | IMM8, /* vpmacsww */
	[0xa2 ... 0xa3] = LOAD | IMM8,                             /* vpcmov, vpperm */
	[0xa6] = LOAD | IMM8, [0xb6] = LOAD | IMM8,                /* vpmadcswd */
	[0xc0 ... 0xc3] = LOAD | IMM8,                             /* vprotb */
	[0xcc ... 0xcf] = LOAD | IMM8, [0xec ... 0xef] = LOAD | IMM8, /* vpcomb */
}, {
	[0x01 ... 0x02] = LOAD, [0x12] = LOAD,                     /* blcfill, llwpcb */
	[0x80 ... 0x83] = LOAD, [0x90 ... 0x9b] = LOAD,            /* vfrczps, vpshlb */
	[0xc1 ... 0xc3] = LOAD, [0xc6 ... 0xc7] = LOAD, [0xcb] = LOAD, /* vphaddbw */
	[0xd1 ... 0xd3] = LOAD, [0xd6 ... 0xd7] = LOAD, [0xdb] = LOAD, /* vphaddubw */
	[0xe1 ... 0xe3] = LOAD,                                    /* vphsubbw */
}, {
	[0x10] = LOAD | IMM32, [0x12] = LOAD | IMM32,              /* bextr, lwpins */
},
};

const uint32_t amd_3dnow_opcodes[256] = {
	[0x0c ... 0x0d] = LOAD, [0x1c ... 0x1d] = LOAD,            /* pi2fd, pf2id */
	[0x8a] = LOAD | PS, [0x8e] = LOAD | PS, [0xae] = LOAD | PS, /* pfnacc, pfpnacc, pfacc */
	[0x90] = LOAD, [0xa0] = LOAD, [0xb0] = LOAD,               /* pfcmpge, pfcmpgt, pfcmpeq */
	[0x94] = LOAD | PS, [0xa4] = LOAD | PS, [0xb4] = LOAD | PS, /* pfmin, pfmax, pfmul */
	[0x96 ... 0x97] = LOAD | SS,                               /* pfrcp, pfrsqrt */
	[0x9a] = LOAD | PS, [0xaa] = LOAD | PS, [0x9e] = LOAD | PS, /* pfsub, pfsubr, pfadd */
	[0xa6 ... 0xa7] = LOAD, [0xb6] = LOAD,                     /* pfrcpit1, pfrsqit1 */
	[0xb7] = LOAD, [0xbb] = LOAD, [0xbf] = LOAD,               /* pmulhrw, pswapd, pavgusb */
};
