/*
 * Libraries choose their code by the CPU's model and caches as well as by its features. So each
 * level is shown as the first Intel model that had it, with that level's features and no others.
 */
#include "translate/runtime/cpuid.h"

#ifdef __x86_64__

#include <cpuid.h>

#define LEAF_EXTENDED 0x80000000U

enum basic_leaf {
	LEAF_VENDOR,
	LEAF_FEATURES,
	LEAF_CACHE_DESCRIPTORS,
	LEAF_CACHES = 4,
	LEAF_MORE_FEATURES = 7,
	LEAF_TOPOLOGY = 11,
	LEAF_XSAVE = 13,
};

/* These count from LEAF_EXTENDED. */
enum extended_leaf {
	LEAF_LAST_EXTENDED,
	LEAF_EXTENDED_FEATURES,
	LEAF_BRAND,
	LEAF_L2_CACHE = 6,
	LEAF_ADDRESS_SIZES = 8,
};

enum {
	FEATURE_FPU = 1 << 0,
	FEATURE_TSC = 1 << 4,
	FEATURE_CLFLUSH = 1 << 19,
	FEATURE_MULTIPLE_CORES = 1 << 28,
	FEATURE_SYSCALL = 1 << 11,
	FEATURE_NO_EXECUTE = 1 << 20,
};

enum { STATE_X87 = 1, STATE_SSE = 2, STATE_AVX = 4, STATE_AVX512 = 0xe0 };
enum { CORE_BITS = 3, CORES = 1 << CORE_BITS, CACHE_LINE = 64, CACHE_WAYS = 8, L2_KIB = 256 };

static struct cpuid_result features(enum cpu_level level)
{
	enum { NEHALEM = 0x106a5, HASWELL = 0x306c3, SKYLAKE_SERVER = 0x50654 };
	struct cpuid_result result = {
		.eax = level == CPU_X86_64_V2   ? NEHALEM
	               : level == CPU_X86_64_V3 ? HASWELL
	                                        : SKYLAKE_SERVER,
		.ebx = CORES << 16 | CACHE_LINE / 8 << 8,
		.ecx = bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT,
		.edx = FEATURE_FPU | FEATURE_TSC | bit_CMPXCHG8B | bit_CMOV | FEATURE_CLFLUSH |
	               bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2 | FEATURE_MULTIPLE_CORES,
	};

	if (level >= CPU_X86_64_V3)
		result.ecx |= bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C;
	return result;
}

static struct cpuid_result more_features(enum cpu_level level)
{
	struct cpuid_result result = {0};

	if (level >= CPU_X86_64_V3)
		result.ebx |= bit_BMI | bit_AVX2 | bit_BMI2;
	if (level >= CPU_X86_64_V4)
		result.ebx |=
			bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
	return result;
}

static struct cpuid_result cache(uint32_t index)
{
	enum { DATA = 1, INSTRUCTIONS, UNIFIED, SELF_INITIALISING = 1 << 8 };
	static const struct {
		uint32_t type, level, kib, sharing_cores;
	} caches[] = {
		{DATA, 1, 32, 1},
		{INSTRUCTIONS, 1, 32, 1},
		{UNIFIED, 2, L2_KIB, 1},
		{UNIFIED, 3, 16384, CORES},
	};

	if (index >= sizeof caches / sizeof *caches)
		return (struct cpuid_result){0};
	return (struct cpuid_result){
		.eax = (CORES - 1) << 26 | (caches[index].sharing_cores - 1) << 14 |
	               SELF_INITIALISING | caches[index].level << 5 | caches[index].type,
		.ebx = (CACHE_WAYS - 1) << 22 | (CACHE_LINE - 1),
		.ecx = caches[index].kib * 1024 / CACHE_WAYS / CACHE_LINE - 1,
	};
}

/* One package, with one thread on each core. */
static struct cpuid_result topology(uint32_t index)
{
	enum { THREAD_LEVEL = 1 << 8, CORE_LEVEL = 2 << 8 };

	if (index == 0)
		return (struct cpuid_result){.ebx = 1, .ecx = THREAD_LEVEL};
	if (index == 1)
		return (struct cpuid_result){.eax = CORE_BITS, .ebx = CORES, .ecx = CORE_LEVEL | 1};
	return (struct cpuid_result){.ecx = index & 0xff};
}

/*
 * The real CPU runs xsave, and glibc asks it for components that the level may lack. So the area is
 * never smaller than the real one. It is the same on all CPUs up to AVX-512 with protection keys.
 * xsavec stays hidden, as glibc would then add up the components, and some CPUs lack it.
 */
static struct cpuid_result xsave_area(enum cpu_level level, uint32_t component)
{
	enum { USUAL_SIZE = 2696 };
	struct cpuid_result real;

	if (component == 1 || component >= 32 || !(fixed_xcr0(level) >> component & 1))
		return (struct cpuid_result){0};
	__cpuid_count(LEAF_XSAVE, component, real.eax, real.ebx, real.ecx, real.edx);
	if (component)
		return real;

	uint32_t size = real.ebx > USUAL_SIZE ? real.ebx : USUAL_SIZE;

	return (struct cpuid_result){.eax = fixed_xcr0(level), .ebx = size, .ecx = size};
}

static struct cpuid_result brand(enum cpu_level level, uint32_t part)
{
	static const union {
		char text[48];
		struct cpuid_result parts[3];
	} names[] = {{"pcount x86-64-v2"}, {"pcount x86-64-v3"}, {"pcount x86-64-v4"}};

	return names[level - CPU_X86_64_V2].parts[part];
}

static struct cpuid_result extended_leaf(enum cpu_level level, uint32_t leaf)
{
	enum { EIGHT_WAYS = 6, VIRTUAL_BITS = 48, PHYSICAL_BITS = 46 };

	switch (leaf) {
	case LEAF_LAST_EXTENDED:
		return (struct cpuid_result){.eax = LEAF_EXTENDED + LEAF_ADDRESS_SIZES};
	case LEAF_EXTENDED_FEATURES:
		return (struct cpuid_result){
			.ecx = bit_LAHF_LM | (level >= CPU_X86_64_V3 ? bit_ABM : 0),
			.edx = FEATURE_SYSCALL | FEATURE_NO_EXECUTE | bit_LM,
		};
	case LEAF_BRAND ... LEAF_BRAND + 2:
		return brand(level, leaf - LEAF_BRAND);
	case LEAF_L2_CACHE:
		return (struct cpuid_result){.ecx = L2_KIB << 16 | EIGHT_WAYS << 12 | CACHE_LINE};
	case LEAF_ADDRESS_SIZES:
		return (struct cpuid_result){.eax = VIRTUAL_BITS << 8 | PHYSICAL_BITS};
	default:
		return (struct cpuid_result){0};
	}
}

struct cpuid_result fixed_cpuid(enum cpu_level level, uint32_t leaf, uint32_t subleaf)
{
	enum { ONE_ROUND = 1, SEE_LEAF_CACHES = 0xff };

	switch (leaf) {
	case LEAF_VENDOR:
		return (struct cpuid_result){LEAF_XSAVE, signature_INTEL_ebx, signature_INTEL_ecx,
		                             signature_INTEL_edx};
	case LEAF_FEATURES:
		return features(level);
	case LEAF_CACHE_DESCRIPTORS:
		return (struct cpuid_result){.eax = SEE_LEAF_CACHES << 8 | ONE_ROUND};
	case LEAF_CACHES:
		return cache(subleaf);
	case LEAF_MORE_FEATURES:
		return subleaf ? (struct cpuid_result){0} : more_features(level);
	case LEAF_TOPOLOGY:
		return topology(subleaf);
	case LEAF_XSAVE:
		return level >= CPU_X86_64_V3 ? xsave_area(level, subleaf)
		                              : (struct cpuid_result){0};
	default:
		return extended_leaf(level, leaf - LEAF_EXTENDED);
	}
}

uint32_t fixed_xcr0(enum cpu_level level)
{
	return STATE_X87 | STATE_SSE | (level >= CPU_X86_64_V3 ? STATE_AVX : 0U) |
	       (level >= CPU_X86_64_V4 ? STATE_AVX512 : 0U);
}

#endif
