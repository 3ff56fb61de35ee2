/* The workloads of --doctor. The loops are in assembly, so no compiler can change their counts. */
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "inspect/inspect.h"
#include "sys/files.h"

enum { PAGES = 2000 };

/* A loop around one floating-point instruction. */
struct float_loop {
	const char *work;
	void (*run)(uint64_t rounds);
	const char *feature; /* as /proc/cpuinfo names it; NULL if every CPU has it */
	bool is_double;
	unsigned operations; /* per round; 0 means the doubles in an SVE vector */
};

/* The sanitizer's shadow memory would add page faults. */
__attribute__((no_sanitize("address"))) static void touch_pages(uint64_t count)
{
	const size_t page = (size_t)getpagesize(), size = count * page;
	char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		return;
	madvise(map, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		((volatile char *)map)[i * page] = 1;
	munmap(map, size);
}

#define LOOP(name, before, body, after)                                         \
	static void name(uint64_t rounds)                                       \
	{                                                                       \
		uint64_t cells[2] = {0};                                        \
		__asm__ volatile(before "\n1: " body "\n" COUNT_DOWN "\n" after \
		                 : "+&r"(rounds)                                \
		                 : "r"(cells)                                   \
		                 : "cc", "memory", REGISTERS);                  \
	}

#if defined(__x86_64__)
#define COUNT_DOWN "dec %0; jnz 1b"
/* vzeroupper changes only upper halves, which no caller may rely on. */
#define REGISTERS "rax", "xmm0"
#define SSE(name, body) LOOP(name, "pxor %%xmm0, %%xmm0", body " %%xmm0, %%xmm0", "")
#define AVX(name, body, r) \
	LOOP(name, "vpxor %%xmm0, %%xmm0, %%xmm0", body " %%" r ", %%" r ", %%" r, "vzeroupper")

LOOP(empty_loop, "", "", "")
LOOP(copy_loop, "", "mov (%1), %%rax; mov %%rax, 8(%1)", "")
SSE(add_double, "addsd")
SSE(add_float, "addss")
SSE(add_2_doubles, "addpd")
SSE(add_4_floats, "addps")
AVX(add_4_doubles, "vaddpd", "ymm0")
AVX(add_8_floats, "vaddps", "ymm0")
AVX(fma_4_doubles, "vfmadd231pd", "ymm0")
AVX(add_8_doubles, "vaddpd", "zmm0")
AVX(add_16_floats, "vaddps", "zmm0")

static const struct float_loop float_loops[] = {
	{"adding doubles", add_double, NULL, true, 1},
	{"adding floats", add_float, NULL, false, 1},
	{"adding 2 doubles", add_2_doubles, NULL, true, 2},
	{"adding 4 floats", add_4_floats, NULL, false, 4},
	{"adding 4 doubles", add_4_doubles, " avx", true, 4},
	{"adding 8 floats", add_8_floats, " avx", false, 8},
	{"FMA on 4 doubles", fma_4_doubles, " fma", true, 8},
	{"adding 8 doubles", add_8_doubles, " avx512f", true, 8},
	{"adding 16 floats", add_16_floats, " avx512f", false, 16},
};
#elif defined(__aarch64__)
#define COUNT_DOWN "subs %0, %0, 1; b.ne 1b"
#define REGISTERS "x9", "v0"
#define NEON(name, body) LOOP(name, "movi v0.2d, 0", body, "")

LOOP(empty_loop, "", "", "")
LOOP(copy_loop, "", "ldr x9, [%1]; str x9, [%1, 8]", "")
NEON(add_double, "fadd d0, d0, d0")
NEON(add_float, "fadd s0, s0, s0")
NEON(add_2_doubles, "fadd v0.2d, v0.2d, v0.2d")
NEON(add_4_floats, "fadd v0.4s, v0.4s, v0.4s")
NEON(fma_2_doubles, "fmla v0.2d, v0.2d, v0.2d")
NEON(add_sve_doubles, ".arch_extension sve\nfadd z0.d, z0.d, z0.d")

static const struct float_loop float_loops[] = {
	{"adding doubles", add_double, NULL, true, 1},
	{"adding floats", add_float, NULL, false, 1},
	{"adding 2 doubles", add_2_doubles, NULL, true, 2},
	{"adding 4 floats", add_4_floats, NULL, false, 4},
	{"FMA on 2 doubles", fma_2_doubles, NULL, true, 4},
	{"adding SVE doubles", add_sve_doubles, " sve", true, 0},
};
#endif

static void add(struct arena *arena, struct known_counts *list, struct known_count known)
{
	known.scale = known.scale > 0 ? known.scale : known.expected;
	*ARENA_PUSH(arena, list->items, list->count) = known;
}

#ifdef COUNT_DOWN
/* The group for the other precision is checked too, and must count zero. */
static void add_float_loop(struct arena *arena, struct known_counts *list,
                           const struct float_loop *loop, uint64_t rounds)
{
	const double each = loop->operations ? loop->operations
	                                     : (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) / 8.0;
	const double all = each * (double)rounds, doubles = loop->is_double ? all : 0;

	add(arena, list,
	    (struct known_count){loop->work, loop->run, rounds, "FLOPS_DP", "DP_operations",
	                         doubles, all});
	add(arena, list,
	    (struct known_count){loop->work, loop->run, rounds, "FLOPS_SP", "SP_operations",
	                         all - doubles, all});
	add(arena, list,
	    (struct known_count){loop->work, loop->run, rounds, "FLOPS", "FP_operations", all,
	                         all});
}

static void add_loops(struct arena *arena, struct known_counts *list, uint64_t rounds)
{
	const double each = (double)rounds;
	const struct known_count loops[] = {
		{"an empty loop", empty_loop, rounds, NULL, "instructions", 2 * each, 0},
		{"an empty loop", empty_loop, rounds, NULL, "branches", each, 0},
		{"an empty loop", empty_loop, rounds, NULL, "branch-misses", 0, each},
		{"an empty loop", empty_loop, rounds, "BRANCH", "instructions_per_branch", 2, 0},
		{"a copy loop", copy_loop, rounds, "DATA", "loads_per_instruction", 0.25, 0},
		{"a copy loop", copy_loop, rounds, "DATA", "stores_per_instruction", 0.25, 0},
	};
	const char *cpuinfo = sys_read(arena, LIVE_ROOT, "/proc/cpuinfo");

	for (size_t i = 0; i < LENGTH(loops); i++)
		add(arena, list, loops[i]);
	for (size_t i = 0; i < LENGTH(float_loops); i++)
		if (!float_loops[i].feature || (cpuinfo && strstr(cpuinfo, float_loops[i].feature)))
			add_float_loop(arena, list, &float_loops[i], rounds);
}
#endif

struct known_counts known_counts(struct arena *arena, uint64_t rounds)
{
	struct known_counts list = {0};

	add(arena, &list,
	    (struct known_count){"fresh pages", touch_pages, PAGES, NULL, "page-faults", PAGES, 0});
#ifdef COUNT_DOWN
	add_loops(arena, &list, rounds);
#else
	(void)rounds;
#endif
	return list;
}
