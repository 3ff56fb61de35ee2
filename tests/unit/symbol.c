#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "check.h"
#include "symbol/demangle/demangle.h"
#include "symbol/kallsyms.h"
#include "symbol/module.h"
#include "sys/files.h"

static void check_names(const char *const cases[][2], size_t count)
{
	char plain[MAX_PLAIN_NAME];

	for (size_t i = 0; i < count; i++) {
		plain_name(cases[i][0], plain);
		CHECK_TEXT(plain, cases[i][1]);
	}
}

TEST(cxx_names_are_short)
{
	static const char *const cases[][2] = {
		{"_ZN3sim4Grid6colsumEi.cold", "sim::Grid::colsum"},
		{"_ZN3sim4GridpLERKS0_", "sim::Grid::operator+="},
		{"_ZNK3sim4GridcvPKcEv", "sim::Grid::operator char const*"},
		{"_ZNSsC1Ev", "std::basic_string::basic_string"},
		{"_ZZ4mainENKUlRKiE0_clES0_", "main::{lambda(int const&)#2}::operator()"},
		{"_ZZ1fIiEvT_PFvS0_EEN1S1gEv", "f(int, void (*)(int))::S::g"},
		{"_ZNSt17_Function_handlerIFvvEZ4mainEUlvE0_E9_M_invokeERKSt9_Any_data",
	         "std::_Function_handler::_M_invoke<main::{lambda()#2}>"},
		{"_ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZ4mainE3$_1EEEEE6_M_runEv",
	         "std::thread::_State_impl::_M_run<main::$_1>"},
		{"_Z5applyIZ4mainEUlvE_EvT_", "apply"},
		{"_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"},
		{"_ZN1A1fES5_", "A::f"},
		{"_ZNS5_1fEv", "_ZNS5_1fEv"},
	};

	check_names(cases, LENGTH(cases));
}

TEST(rust_names_are_short)
{
	static const char *const cases[][2] = {
		{"_ZN3sim3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.12",
	         "sim::run::{{closure}}"},
		{"_ZN3sim13Grid$LT$T$GT$3sum17h0123456789abcdefE", "sim::Grid::sum"},
		{"_ZN49_$LT$sim..Grid$LT$T$GT$$u20$as$u20$sim..Shape$GT$4area17h0123456789abcdefE",
	         "<sim::Grid as sim::Shape>::area"},
		{"_RNvCs1234_3sim3run", "sim::run"},
		{"_RNCNvCs1234_3sim3runs_0B3_", "sim::run::{closure#1}"},
		{"_RINvCs1234_3sim3runRShKj8_EB2_", "sim::run"},
		{"_RNvMCs1234_3simINtB2_4GriddE3sum", "sim::Grid::sum"},
		{"_RNvXCs1234_3simNtB2_4GridNtB2_5Shape4area", "<sim::Grid as sim::Shape>::area"},
		{"_RNvB_3run", "_RNvB_3run"},
	};

	check_names(cases, LENGTH(cases));
}

TEST(go_and_fortran_names_are_short)
{
	static const char *const cases[][2] = {
		{"example.com/user/sim.(*Grid[go.shape.int]).Sum", "sim.(*Grid).Sum"},
		{"math/rand.Int", "math/rand.Int"},
		{"runtime.goexit.abi0", "runtime.goexit"},
		{"__sim_MOD_colsum._omp_fn.0", "sim::colsum"},
		{"_QMsimPcolsum", "sim::colsum"},
		{"dgemm_", "dgemm_"},
	};

	check_names(cases, LENGTH(cases));
}

TEST(a_shown_name_matches_its_symbol)
{
	static const char *const cases[][2] = {
		{"_ZN4Grid4nameB5cxx11Ev", "Grid::name"},
		{"_ZN4Grid4nameB5cxx11Ev", "Grid::name[abi:cxx11]"},
		{"_ZNSo3putEc", "std::ostream::put"},
		{"_ZNSo3putEc", "std::basic_ostream::put"},
		{"_ZNSsD1Ev", "std::basic_string::~basic_string"},
		{"_ZN12_GLOBAL__N_15solveEv", "(anonymous namespace)::solve"},
		{"_RNCNvCs1234_3sim3runs_0B3_", "sim::run::{closure#1}"},
		{"__sim_MOD_colsum", "sim::colsum"},
		{"__sim_MOD_colsum", "__sim_MOD_colsum"},
		{"example.com/sim.F[go.shape.int].func1", "sim.F.func1"},
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		CHECK_EQUAL(match_name(cases[i][1], cases[i][0]), NAME_WHOLE);
}

TEST(a_number_map_agrees_with_an_array)
{
	enum { KEYS = 200 };
	struct number_map map = {0};
	void *expected[KEYS] = {0};

	for (int round = 0; round < 20000; round++) {
		const uint64_t key = random_below(KEYS), other = random_below(KEYS);

		expected[key] = random_below(2) ? &expected[other] : NULL;
		if (expected[key])
			number_map_put(&map, key << 12, expected[key]);
		else
			number_map_remove(&map, key << 12);
		CHECK(number_map_get(&map, other << 12) == expected[other]);
	}
	number_map_free(&map);
}

TEST(a_mapping_replaces_what_it_overlaps)
{
	enum { PAGES = 64 };
	struct module_map map = {0};
	uint64_t offsets[PAGES] = {0};

	for (uint64_t round = 1; round < 300; round++) {
		const uint64_t start = random_below(PAGES), end = start + random_below(12);

		module_map_insert(&map, (struct mapped_module){start, end, round * PAGES, NULL});
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapped_module *found = module_map_find(&map, page);

			if (page >= start && page < end)
				offsets[page] = round * PAGES + page - start;
			CHECK_EQUAL(found ? found->offset + page - found->start : 0, offsets[page]);
		}
	}
	module_map_clear(&map);
}

static const char *temporary_file(const void *bytes, size_t size)
{
	char *path = arena_strdup(&test_arena, "/tmp/pcount-test-XXXXXX");
	const int fd = mkstemp(path);

	CHECK(write(fd, bytes, size) == (ssize_t)size);
	close(fd);
	return path;
}

TEST(a_file_that_shrinks_reads_as_zeros)
{
	enum { SIZE = 256 << 10 };
	const char *path = temporary_file(memset(arena_alloc(&test_arena, SIZE, 1), 7, SIZE), SIZE);
	struct mapped_file file = mapped_file_open(path);
	const volatile uint8_t *bytes = file.bytes;

	CHECK(bytes[SIZE - 1] == 7 && !bytes[SIZE]);
	CHECK(!truncate(path, 1) && !unlink(path));
	CHECK(bytes[0] == 7 && !bytes[SIZE - 1] && !bytes[SIZE / 2]);
	mapped_file_close(&file);
}

static long resident_bytes(void)
{
	const char *pages = sys_read(&test_arena, LIVE_ROOT, "/proc/self/statm");

	if (!pages)
		test_skip("needs /proc");
	return strtol(strchr(pages, ' '), NULL, 10) * getpagesize();
}

TEST(the_pages_of_a_large_file_are_given_back_as_it_is_read)
{
	enum { SIZE = 64 << 20 };
	const char *path = temporary_file("\7", 1);

	CHECK(!truncate(path, SIZE));

	struct mapped_file file = mapped_file_open(path);
	const volatile uint8_t *bytes = file.bytes;
	const long before = resident_bytes();

	unlink(path);
	for (size_t at = 0; at < SIZE; at += 4096) {
		CHECK_EQUAL(bytes[at], at ? 0 : 7);
		mapped_files_trim();
	}
	CHECK(resident_bytes() - before < SIZE / 2);
	CHECK_EQUAL(bytes[0], 7);
	mapped_file_close(&file);
}

enum { LOOKUPS_TO_WAIT = 10 };

static const char *kernel_name(struct kernel_functions *kernel, const struct function *seen)
{
	struct function *function = (struct function *)seen;

	if (function->awaits_kallsyms)
		kernel_function_resolve(kernel, function);
	return function_short_name(kernel->pool, function);
}

/* Returns the names of some addresses, after `lookups` others. */
static const char *kernel_names(const char *text, int lookups)
{
	static const uint64_t addresses[] = {0xfff, 0x1010, 0x2000, 0x3001, 0x9001, 0x99000};
	struct function_pool pool = {0};
	struct kallsyms kallsyms = {.path = temporary_file(text, strlen(text))};
	struct kernel_functions kernel = {
		.pool = &pool, .kallsyms = &kallsyms, .lookups_to_wait = LOOKUPS_TO_WAIT};
	const struct function *functions[LENGTH(addresses)];
	struct strings names = {0};

	for (size_t i = 0; i < LENGTH(addresses); i++)
		functions[i] = kernel_function(&kernel, addresses[i]);
	while (lookups--)
		kernel_function(&kernel, 0x1020);
	for (size_t i = 0; i < LENGTH(addresses); i++)
		strings_add(&test_arena, &names, kernel_name(&kernel, functions[i]));

	const char *joined = strings_join(&test_arena, &names, " ");

	unlink(kallsyms.path);
	kernel_functions_free(&kernel);
	kallsyms_close(&kallsyms);
	arena_free(&pool.arena);
	return joined;
}

TEST(kernel_names_come_from_kallsyms)
{
	static const char text[] =
		"1000 T _stext\n1000 T read\n2000 t write.isra.0\n3000 T _etext\n"
		"4000 D data\n9000 t probe\t[driver]\n";
	static const char none[] = "[kernel] [kernel] [kernel] [kernel] [kernel] [kernel]";

	CHECK_TEXT(kernel_names(text, LOOKUPS_TO_WAIT),
	           "[kernel] read write [kernel] probe [kernel]");
	CHECK_TEXT(kernel_names(text, 0), none);
	CHECK_TEXT(kernel_names("0000 T read\n0000 t write\n", LOOKUPS_TO_WAIT), none);
}

TEST(a_frame_can_depend_on_the_size_of_sve_vectors)
{
	/* DW_OP_bregx VG 0, as a compiler writes it. */
	static const uint8_t code[] = {3, 0x92, 46, 0};
	struct frame frame = {0};
	uint64_t doublewords = 0, found;

#ifdef __aarch64__
	if (getauxval(AT_HWCAP) & HWCAP_SVE)
		__asm__(".inst 0x04e0e3e0; mov %0, x0" : "=r"(doublewords) : : "x0"); /* cntd x0 */
#endif
	const bool is_known = evaluate_expression(
		cursor_at((struct elf_range){code, sizeof code, 0}, 0), &frame, NULL, &found);

	CHECK_EQUAL(is_known ? found : 0, doublewords);
}

/* No process has these IDs. */
enum { PARENT = 0x7000001, CHILD };

static void apply_task(struct processes *processes, uint32_t type, uint32_t id, uint32_t parent)
{
	const struct {
		struct perf_event_header header;
		uint32_t id, parent;
	} record = {{type, PERF_RECORD_MISC_COMM_EXEC, sizeof record}, id, parent};

	processes_apply(processes, &record.header);
}

static void apply_mapping(struct processes *processes, uint32_t id, struct code_mapping mapping)
{
	struct {
		struct perf_event_header header;
		uint32_t id, thread;
		uint64_t start, length, offset, device, inode, generation, flags;
		char path[4096];
	} record = {.header = {PERF_RECORD_MMAP2, 0, sizeof record},
	            .id = id,
	            .start = mapping.start,
	            .length = mapping.end - mapping.start,
	            .offset = mapping.offset,
	            .inode = mapping.inode};

	snprintf(record.path, sizeof record.path, "%s", mapping.path);
	processes_apply(processes, &record.header);
}

#define OWN_ADDRESS ((uintptr_t)processes_apply)

static struct code_mapping own_mapping(void)
{
	char *lines = sys_read(&test_arena, LIVE_ROOT, "/proc/self/maps");
	struct code_mapping mapping;

	while (lines)
		if (parse_code_mapping(strsep(&lines, "\n"), &mapping) &&
		    OWN_ADDRESS - mapping.start < mapping.end - mapping.start)
			return mapping;
	test_skip("needs /proc");
}

static const char *name_in(struct processes *processes, pid_t id)
{
	return function_name(processes, processes_user_function(processes, id, OWN_ADDRESS));
}

/* Returns a mapping of a copy of this program. The caller deletes the copy. */
static struct code_mapping map_copy(void)
{
	struct code_mapping mapping = own_mapping();
	struct mapped_file own = mapped_file_open("/proc/self/exe");
	struct stat status;
	struct elf elf;

	if (elf_parse(own.bytes, own.size, NATIVE_MACHINE, &elf) < 0 || elf.is_stripped)
		test_skip("needs a build with symbols, for x86-64 or arm64");
	mapping.path = temporary_file(own.bytes, own.size);
	mapped_file_close(&own);
	CHECK(!stat(mapping.path, &status));
	mapping.inode = status.st_ino;
	return mapping;
}

TEST(mappings_follow_fork_exec_and_exit)
{
	const struct code_mapping mapping = map_copy();
	struct processes *processes = processes_new(NULL);

	apply_mapping(processes, PARENT, mapping);
	unlink(mapping.path);
	apply_task(processes, PERF_RECORD_FORK, CHILD, PARENT);
	CHECK_TEXT(name_in(processes, CHILD), "processes_apply");
	CHECK(processes_user_function(processes, PARENT, OWN_ADDRESS + 4) ==
	      processes_user_function(processes, CHILD, OWN_ADDRESS));
	apply_task(processes, PERF_RECORD_COMM, CHILD, CHILD);
	CHECK_TEXT(name_in(processes, CHILD), "[unknown]");
	apply_task(processes, PERF_RECORD_FORK, PARENT, PARENT);
	apply_task(processes, PERF_RECORD_EXIT, PARENT, 1);
	CHECK_TEXT(name_in(processes, PARENT), "processes_apply");
	apply_task(processes, PERF_RECORD_EXIT, PARENT, 1);
	CHECK_TEXT(name_in(processes, PARENT), "[unknown]");
	processes_free(processes);
}

TEST(a_replaced_file_gives_no_names_and_a_new_one_is_copied)
{
	/* The run starts first, since only a file that is newer than that is copied. */
	struct processes *processes = processes_new(NULL);
	struct code_mapping mapping = map_copy();
	const char *nameless = arena_format(&test_arena, "[%s]", file_name_of(mapping.path));

	apply_mapping(processes, PARENT, mapping);
	mapping.inode++;
	apply_mapping(processes, CHILD, mapping);
	CHECK_TEXT(name_in(processes, CHILD), nameless);
	CHECK(!truncate(mapping.path, 0) && !unlink(mapping.path));
	CHECK_TEXT(name_in(processes, PARENT), "processes_apply");
	processes_free(processes);
}
