#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "check.h"
#include "collect/ptrace/isa.h"
#include "symbol/demangle/demangle.h"
#include "symbol/image.h"

TEST(symbols_have_plain_names)
{
	static const char *const cases[][2] = {
		{"solve", "solve"},
		{"solve.constprop.0.isra.0", "solve"},
		{"solve._omp_fn.1", "solve"},
		{"memcpy@@GLIBC_2.14", "memcpy"},
		{"main.partition", "main.partition"},
		{"_Z5solvePdi", "solve"},
		{"_ZL5solvev.part.0", "solve"},
		{"_Z5solveIdEvPT_", "solve"},
		{"_ZSt4sortIPiEvT_S1_", "std::sort"},
		{"_ZNK3app4Grid5solveEv", "app::Grid::solve"},
		{"_ZN3app4GridC2Ei", "app::Grid::Grid"},
		{"_ZN3app4GridD0Ev", "app::Grid::~Grid"},
		{"_ZN4GridIdLi3EE4nameB5cxx11Ev", "Grid::name[abi:cxx11]"},
		{"_ZN4GridIL5Color1EA10_NS_3BoxIiEEEclEv", "Grid::operator()"},
		{"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
		{"_ZN12_GLOBAL__N_15solveEv", "(anonymous namespace)::solve"},
		{"_ZN3app5solve17h0123456789abcdefE", "app::solve"},
		{"_ZN3app99cut", "_ZN3app99cut"},
	};
	char plain[MAX_PLAIN_NAME];

	for (size_t i = 0; i < LENGTH(cases); i++) {
		CHECK(plain_name(cases[i][0], plain));
		CHECK_TEXT(plain, cases[i][1]);
	}
	CHECK(!plain_name("solve.part.0.cold", plain));
}

TEST(a_name_matches_whole_or_in_a_scope)
{
	static const char method[] = "_ZNK3app4Grid5solveEv";

	CHECK_EQUAL(match_name("app::Grid::solve", method), NAME_WHOLE);
	CHECK_EQUAL(match_name(method, method), NAME_WHOLE);
	CHECK_EQUAL(match_name("_Z1fv", "_Z1fv.isra.0"), NAME_WHOLE);
	CHECK_EQUAL(match_name("::solve", "_Z5solvev"), NAME_WHOLE);
	CHECK_EQUAL(match_name("Grid::solve", method), NAME_IN_SCOPE);
	CHECK_EQUAL(match_name("solve", method), NAME_IN_SCOPE);
	CHECK_EQUAL(match_name("::solve", method), NAME_DIFFERS);
	CHECK_EQUAL(match_name("olve", method), NAME_DIFFERS);
	CHECK_EQUAL(match_name("Grid", method), NAME_DIFFERS);
	CHECK_EQUAL(match_name("solve", "solve.cold"), NAME_DIFFERS);
	CHECK_EQUAL(match_name("main", "main.main"), NAME_DIFFERS);
}

TEST(any_text_has_a_plain_name)
{
	static const char letters[] = "NIELSCDTXZ_BAt0129ab.";
	char symbol[40] = "_Z", plain[MAX_PLAIN_NAME];

	for (int round = 0; round < 20000; round++) {
		const size_t length = 2 + random_below(sizeof symbol - 2);

		for (size_t i = 2; i < length; i++)
			symbol[i] = letters[random_below(sizeof letters - 1)];
		symbol[length] = '\0';
		plain_name(arena_strdup(&test_arena, symbol), plain);
		CHECK(strlen(plain) < MAX_PLAIN_NAME);
	}
}

TEST(a_function_is_found_where_it_is_loaded)
{
	struct image image;

	CHECK_OK(image_open(getpid(), getauxval(AT_ENTRY), ISA.elf_machine, &image));

	const struct matches matches = image_find(&image, "image_close");
	const bool is_stripped = image.program->elf.is_stripped;
	const uint64_t address = matches.count ? matches.items[0].symbol.address : 0;

	if (!is_stripped)
		CHECK_FAILS(image_explain_absence(&image, "image_clos"), "mean image_close");
	image_close(&image);
	if (is_stripped)
		test_skip("needs a build with symbols");
	CHECK(address == (uintptr_t)image_close);
}

struct small_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[4];
	Elf64_Sym symbol;
	char names[8];
};

static const struct small_elf small_elf = {
	.header = {.e_ident = ELFMAG "\2",
                   .e_machine = EM_AARCH64,
                   .e_shoff = offsetof(struct small_elf, sections),
                   .e_shnum = 4},
	.sections = {{0},
                     {.sh_flags = SHF_EXECINSTR},
                     {.sh_type = SHT_SYMTAB,
                      .sh_offset = offsetof(struct small_elf, symbol),
                      .sh_size = sizeof(Elf64_Sym),
                      .sh_link = 3},
                     {.sh_offset = offsetof(struct small_elf, names), .sh_size = 8}},
	.symbol = {.st_name = 1, .st_info = STT_FUNC, .st_shndx = 1, .st_value = 0x1234},
	.names = "\0solve",
};

TEST(a_small_elf_file_is_read_and_a_cut_one_refused)
{
	const uint8_t *bytes = (const uint8_t *)&small_elf;
	struct symbol symbol;
	struct elf elf;

	CHECK_OK(elf_parse(bytes, sizeof small_elf, EM_AARCH64, &elf));
	CHECK(elf.symbols.count == 1 && elf_symbol(&elf, 0, &symbol));
	CHECK_TEXT(symbol.name, "solve");
	CHECK_EQUAL(symbol.address, 0x1234);
	CHECK_FAILS(elf_parse(bytes, sizeof small_elf, EM_X86_64, &elf), "another kind");
	for (size_t size = 0; size < sizeof small_elf; size++)
		CHECK(elf_parse(arena_copy(&test_arena, bytes, size, 1), size, EM_AARCH64, &elf) <
		      0);
}

TEST(a_damaged_elf_file_is_never_read_past_its_end)
{
	for (int round = 0; round < 20000; round++) {
		uint8_t *bytes = arena_copy(&test_arena, &small_elf, 1, sizeof small_elf);
		struct symbol symbol;
		struct elf elf;

		for (int flips = 0; flips < 3; flips++)
			bytes[random_below(sizeof small_elf)] = (uint8_t)random_below(256);
		if (elf_parse(bytes, sizeof small_elf, EM_AARCH64, &elf) < 0)
			continue;
		for (size_t i = 0; i < elf.symbols.count; i++)
			if (elf_symbol(&elf, i, &symbol))
				CHECK(strchr(symbol.name, '\0') < (char *)bytes + sizeof small_elf);
	}
}

enum { HOME = 0x10000 };

static struct displaced_insn displace_x86(const char *code)
{
	uint8_t padded[SLOT_BYTES] = {0};

	memcpy(padded, code, strlen(code) + 1);
	return isa_x86_64.displace(padded, HOME);
}

/* Each has an offset of 0x11111111 from the instruction's end. */
TEST(x86_operands_near_the_code_get_a_base_register)
{
#define OFFSET "\x11\x11\x11\x11"
	static const char *const cases[][2] = {
		{"\x48\x8b\x05" OFFSET, "\x48\x8b\x86" OFFSET},       /* mov to rax, by rsi */
		{"\x48\x8b\x35" OFFSET, "\x48\x8b\xb7" OFFSET},       /* mov to rsi, by rdi */
		{"\x49\x8b\x35" OFFSET, "\x49\x8b\xb7" OFFSET},       /* with REX.B: by r15 */
		{"\x80\x3d" OFFSET "\x01", "\x80\xbe" OFFSET "\x01"}, /* cmpb $1 */
		{"\x66\xc7\x05" OFFSET "\x01\x01", "\x66\xc7\x86" OFFSET "\x01\x01"}, /* movw */
		{"\xf7\x05" OFFSET OFFSET, "\xf7\x86" OFFSET OFFSET},                 /* testl */
		{"\xf7\x15" OFFSET, "\xf7\x96" OFFSET},                               /* notl */
		{"\xf2\x0f\x10\x05" OFFSET, "\xf2\x0f\x10\x86" OFFSET},               /* movsd */
		{"\xc4\xe2\x40\xf2\x35" OFFSET,
	         "\xc4\xe2\x40\xf2\xb5" OFFSET}, /* andn edi, esi: rbp */
		{"\xc4\xe3\x79\x04\x05" OFFSET "\x01", "\xc4\xe3\x79\x04\x86" OFFSET "\x01"},
		{"\x62\xf1\x7c\x48\x10\x05" OFFSET,
	         "\x62\xf1\x7c\x48\x10\x86" OFFSET}, /* vmovups */
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct displaced_insn insn = displace_x86(cases[i][0]);

		CHECK_TEXT((const char *)insn.code, cases[i][1]);
		CHECK_EQUAL(insn.borrowed_value, HOME + strlen(cases[i][0]));
	}
	CHECK_EQUAL(displace_x86("\x41\x55\x05").borrowed, ISA_NO_REGISTER); /* push r13 */
	CHECK_EQUAL(displace_x86("\x41\x55").code[0], 0x41);
	CHECK_EQUAL(displace_x86("\x49\x8b\x35" OFFSET).borrowed, 0); /* r15 */
	CHECK(displace_x86("\xd5\x48\x8b\x05" OFFSET).is_unknown);    /* APX: mov to r16 */
	CHECK(!displace_x86("\xd5\x08\x55\x48").is_unknown);          /* APX: pushp rbp */
}

TEST(arm_addresses_and_literals_come_from_a_register)
{
	static const struct {
		uint32_t word, rewritten;
		uint64_t value;
	} cases[] = {
		{0x30ffffe0, 0xaa1003e0, HOME - 3},      /* adr x0 */
		{0xd0000010, 0xaa1103f0, HOME + 0x2000}, /* adrp x16 */
		{0x58ffffc1, 0xf9400201, HOME - 8},      /* ldr x1 */
		{0x9c000042, 0x3dc00202, HOME + 8},      /* ldr q2 */
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const uint32_t code[SLOT_BYTES / 4] = {cases[i].word};
		const struct displaced_insn insn = isa_arm64.displace((const uint8_t *)code, HOME);

		CHECK(!memcmp(insn.code, &cases[i].rewritten, sizeof *code));
		CHECK_EQUAL(insn.borrowed_value, cases[i].value);
	}
}
