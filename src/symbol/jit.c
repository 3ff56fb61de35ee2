/*
 * Reads /tmp/perf-PID.map and jitdump files (tools/perf/Documentation/jitdump-specification.txt) as
 * they grow. A perf map has no times, so its lines count from when the file was last read. Some
 * compilers write late, or only as they exit, so sites are named at the end.
 */
#include "symbol/jit.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number_map.h"
#include "symbol/demangle/demangle.h"
#include "symbol/mapped_file.h"
#include "symbol/unwind/eh_frame.h"
#include "sys/clock.h"
#include "sys/files.h"

#define V8_PADDING 0xdeadbeef

enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO, JIT_CODE_UNWINDING_INFO = 4 };
enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_FLAGS_ARCH_TIMESTAMP = 1, MAX_RECORD_BYTES = 1 << 20 };
/* Code is listed under each block of addresses that it touches. The limit bounds the memory. */
enum { BLOCK_BYTES = 1 << 10, MAX_CODE_BYTES = 64 << 20, MAX_LINKS = 1 << 21 };

struct jit_line {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

struct jit_code {
	uint64_t start, size, time_ns;
	const char *name;
	struct elf_range eh_frame;
	struct jit_line *lines;
	size_t line_count;
};

struct code_link {
	const struct jit_code *code;
	const struct code_link *older;
};

struct sampled_address {
	uint64_t address, time_ns;
};

struct jit {
	struct arena arena;
	pid_t process;
	long own_id;       /* its ID in its own PID namespace */
	uid_t owner;       /* of the process */
	time_t not_before; /* an older map was left by another process with the same ID */
	int folder;        /* the process's own /tmp, which may outlast it only through this */
	FILE *dump;
	off_t map_offset, dump_offset; /* how far each has been read */
	uint64_t read_ns;
	char last_line[MAX_PLAIN_NAME]; /* of the map, to tell whether it was rewritten */
	off_t last_line_offset;
	bool has_own_clock;
	uint8_t line_shift;
	struct jit_code next; /* what the dump has said about code that it has yet to load */
	struct number_map blocks, latest_sites;
	size_t link_count, site_count;
	struct sampled_address *sites; /* by offset */
	struct frame_rules rules;
};

static void add_code(struct jit *jit, struct jit_code code)
{
	if (!code.size || code.size > MAX_CODE_BYTES || jit->link_count > MAX_LINKS)
		return;
	code.name = arena_strndup(&jit->arena, code.name, strnlen(code.name, MAX_PLAIN_NAME - 1));

	const struct jit_code *kept = arena_copy(&jit->arena, &code, 1, sizeof code);
	const size_t count = (code.start % BLOCK_BYTES + code.size - 1) / BLOCK_BYTES + 1;
	struct code_link *links = ARENA_NEW(&jit->arena, struct code_link, count);

	for (size_t i = 0; i < count; i++) {
		const uint64_t block = code.start / BLOCK_BYTES + i;

		links[i] = (struct code_link){kept, number_map_get(&jit->blocks, block)};
		number_map_put(&jit->blocks, block, &links[i]);
	}
	jit->link_count += count;
}

/* Returns the newest code at an address that is older than the time, or NULL. */
static const struct jit_code *find_code(const struct jit *jit, uint64_t address, uint64_t time_ns)
{
	const struct code_link *link = number_map_get(&jit->blocks, address / BLOCK_BYTES);

	for (; link; link = link->older)
		if (address - link->code->start < link->code->size && link->code->time_ns < time_ns)
			return link->code;
	return NULL;
}

/* Opens the map only if the process's user, this user or root owns it: anyone can write to /tmp. */
static FILE *open_map(const struct jit *jit)
{
	char name[40];
	struct stat status;

	snprintf(name, sizeof name, "perf-%ld.map", jit->own_id);

	const int fd = openat(jit->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return NULL;

	const bool is_trusted =
		!fstat(fd, &status) && S_ISREG(status.st_mode) &&
		status.st_mtime >= jit->not_before &&
		(!status.st_uid || status.st_uid == jit->owner || status.st_uid == geteuid());
	FILE *file = is_trusted ? fdopen(fd, "r") : NULL;

	if (!file)
		close(fd);
	return file;
}

/* Keeps the start of a line that is too long. Returns its whole size, or 0 if it has no end yet. */
static off_t read_line(FILE *file, char line[MAX_PLAIN_NAME], bool is_finished)
{
	size_t length = 0;
	off_t size = 0;
	int byte;

	for (; (byte = getc_unlocked(file)) != EOF && byte != '\n'; size++)
		if (length < MAX_PLAIN_NAME - 1)
			line[length++] = (char)byte;
	line[length] = '\0';
	return byte != EOF ? size + 1 : is_finished ? size : 0;
}

/* Reads the new lines: "start size name", in hexadecimal. */
static void read_map(struct jit *jit, bool is_finished)
{
	FILE *file = open_map(jit);
	char line[MAX_PLAIN_NAME], *rest;

	if (!file)
		return;
	if (fseeko(file, jit->last_line_offset, SEEK_SET) || !read_line(file, line, false) ||
	    strcmp(line, jit->last_line) != 0) {
		jit->map_offset = 0;
		rewind(file);
	}
	for (off_t size; (size = read_line(file, line, is_finished)); jit->map_offset += size) {
		struct jit_code code = {.start = strtoull(line, &rest, 16),
		                        .time_ns = jit->read_ns};

		memcpy(jit->last_line, line, strlen(line) + 1);
		jit->last_line_offset = jit->map_offset;
		code.size = strtoull(rest, &rest, 16);
		if ((*rest == ' ' || *rest == '\t') && *(code.name = trim(rest)))
			add_code(jit, code);
	}
	fclose(file);
}

static void read_debug_info(struct jit *jit, struct cursor *record)
{
	struct jit_code *code = &jit->next;
	const char *file = "";

	code->start = cursor_unsigned(record, 8);
	code->line_count = 0;
	for (uint64_t count = cursor_unsigned(record, 8); count--;) {
		const uint64_t offset = cursor_unsigned(record, 8) - code->start - jit->line_shift;
		const uint32_t line = (uint32_t)cursor_unsigned(record, 8); /* and a column */
		const char *name = cursor_string(record);

		if (record->failed)
			break;
		/* This byte stands for the same file as before. */
		if (strcmp(name, "\xff") != 0 && strcmp(name, file) != 0)
			file = arena_strdup(&jit->arena, name);
		*ARENA_PUSH(&jit->arena, code->lines, code->line_count) =
			(struct jit_line){offset, file, line};
	}
}

static void read_load(struct jit *jit, struct cursor *record, uint64_t time_ns)
{
	struct jit_code code = jit->next;

	cursor_skip(record, 16); /* the process, the thread and the mapping */
	code.start = cursor_unsigned(record, 8);
	code.size = cursor_unsigned(record, 8);
	cursor_skip(record, 8); /* a serial number */
	code.name = cursor_string(record);
	code.time_ns = time_ns;
	if (code.start != jit->next.start)
		code.line_count = 0;
	if (*code.name)
		add_code(jit, code);
	jit->next = (struct jit_code){0};
}

static void read_move(struct jit *jit, struct cursor *record, uint64_t time_ns)
{
	cursor_skip(record, 16);

	const struct jit_code *old = find_code(jit, cursor_unsigned(record, 8), UINT64_MAX);
	struct jit_code code = old ? *old : (struct jit_code){0};

	code.start = cursor_unsigned(record, 8);
	code.time_ns = time_ns;
	add_code(jit, code);
}

static void read_unwinding_info(struct jit *jit, struct cursor *record)
{
	const uint64_t size = cursor_unsigned(record, 8), header_size = cursor_unsigned(record, 8);

	cursor_skip(record, 8); /* how much of it is mapped */

	const uint8_t *bytes = record->range.bytes + record->at;

	/* The .eh_frame comes first, and its header last. */
	if (size > header_size && cursor_skip(record, size))
		jit->next.eh_frame = (struct elf_range){arena_copy(&jit->arena, bytes, size, 1),
		                                        size - header_size, 0};
}

/* Returns false if the file does not yet hold the whole of its next record. */
static bool read_record(struct jit *jit, off_t file_size, uint8_t *buffer)
{
	struct {
		uint32_t id, size;
		uint64_t time_ns;
	} header;

	if (fseeko(jit->dump, jit->dump_offset, SEEK_SET) ||
	    !fread(&header, sizeof header, 1, jit->dump) || header.size < sizeof header ||
	    header.size > file_size - jit->dump_offset)
		return false;

	const size_t size = MIN(header.size - sizeof header, MAX_RECORD_BYTES);
	struct cursor record =
		cursor_at((struct elf_range){buffer, fread(buffer, 1, size, jit->dump), 0}, 0);
	const uint64_t time_ns = jit->has_own_clock ? jit->read_ns : header.time_ns;

	if (header.id == JIT_CODE_LOAD)
		read_load(jit, &record, time_ns);
	else if (header.id == JIT_CODE_MOVE)
		read_move(jit, &record, time_ns);
	else if (header.id == JIT_CODE_DEBUG_INFO)
		read_debug_info(jit, &record);
	else if (header.id == JIT_CODE_UNWINDING_INFO)
		read_unwinding_info(jit, &record);
	jit->dump_offset += header.size;
	return true;
}

static void read_dump(struct jit *jit)
{
	struct {
		uint32_t magic, version, size, machine, padding, process;
		uint64_t time, flags;
	} header;
	struct stat status;

	if (fstat(fileno(jit->dump), &status) || status.st_size <= jit->dump_offset)
		return;
	if (!jit->dump_offset) {
		rewind(jit->dump);
		if (!fread(&header, sizeof header, 1, jit->dump) || header.magic != JITDUMP_MAGIC)
			return;
		jit->dump_offset = header.size;
		jit->has_own_clock = header.flags & JITDUMP_FLAGS_ARCH_TIMESTAMP;
		/* For `perf inject`, V8 adds the size of an ELF header to each line's address. */
		jit->line_shift = header.padding == V8_PADDING ? sizeof(Elf64_Ehdr) : 0;
	}

	uint8_t *buffer = reallocate(NULL, 1, MAX_RECORD_BYTES);

	while (read_record(jit, status.st_size, buffer))
		continue;
	free(buffer);
}

static void read_files(struct jit *jit, bool is_finished)
{
	const uint64_t now_ns = monotonic_ns();

	if (jit->dump)
		read_dump(jit);
	if (!jit->dump_offset)
		read_map(jit, is_finished);
	jit->read_ns = now_ns;
}

/* Takes the last number of the line "NSpid: 4321 7", which is the ID that the process sees. */
static long innermost_id(struct arena *arena, pid_t process)
{
	char *status = sys_read(arena, LIVE_ROOT, "/proc/%d/status", process);
	char *at = status ? strstr(status, "\nNSpid:\t") : NULL;
	long id = process;

	for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t';)
		id = strtol(at + 1, &at, 10);
	return id;
}

struct jit *jit_open(pid_t process, time_t not_before)
{
	enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC };
	SCRATCH_ARENA(scratch);
	struct jit *jit = allocate_zeroed(1, sizeof *jit);
	struct stat status;

	*jit = (struct jit){.process = process, .own_id = process, .not_before = not_before};
	jit->folder = open(arena_format(&scratch, "/proc/%d/root/tmp", process), FOLDER_FLAGS);
	if (jit->folder >= 0)
		jit->own_id = innermost_id(&scratch, process);
	else
		jit->folder = open("/tmp", FOLDER_FLAGS);
	if (!stat(arena_format(&scratch, "/proc/%d", process), &status))
		jit->owner = status.st_uid;
	return jit;
}

bool is_jitdump_path(const char *path)
{
	const char *name = file_name_of(path);

	return starts_with(name, "jit-") && same_text(strrchr(name, '.'), ".dump");
}

void jit_add_dump(struct jit *jit, const char *path)
{
	struct stat status;

	if (jit->dump)
		return;

	int fd = open_regular_file(arena_format(&jit->arena, "/proc/%d/root%s", jit->process, path),
	                           &status);

	if (fd < 0)
		fd = open_regular_file(path, &status);
	if (fd >= 0 && !(jit->dump = fdopen(fd, "r")))
		close(fd);
}

/*
 * Up to Python 3.13, the x86-64 code that stands for a function sets no frame pointer. It is
 * "sub $8, %rsp; call *%rcx; add $8, %rsp; ret", perhaps after endbr64.
 */
static bool rules_of_python(const struct jit_code *code, uint64_t offset, struct frame_rules *rules)
{
	const uint64_t left = code->size - offset;

	if (IS_ARM64 || !starts_with(code->name, "py::") || (code->size != 11 && code->size != 15))
		return false;
	*rules = rules_at_entry();
	rules->cfa.offset += left > 1 && left <= 7 ? STACK_WORD : 0;
	return true;
}

static bool rules_of_code(const struct jit_code *code, uint64_t address, struct frame_rules *rules)
{
	struct fde fde;

	if (rules_of_python(code, address - code->start, rules))
		return true;
	if (!eh_frame_first(code->eh_frame, &fde))
		return false;
	/* The FDE's own address assumes the layout of a file that `perf inject` would write. */
	fde.start = code->start;
	return rules_of_fde(&fde, address, rules);
}

struct jit_site jit_locate(struct jit *jit, uint64_t address, uint64_t time_ns)
{
	if (time_ns > jit->read_ns)
		read_files(jit, false);

	const struct jit_code *code = find_code(jit, address, time_ns);
	size_t number = (uintptr_t)number_map_get(&jit->latest_sites, address);

	if (!number || find_code(jit, address, jit->sites[number - 1].time_ns) != code) {
		*ARENA_PUSH(&jit->arena, jit->sites, jit->site_count) =
			(struct sampled_address){address, time_ns};
		number = jit->site_count;
		number_map_put(&jit->latest_sites, address, (void *)number);
	}
	if (!code || !rules_of_code(code, address, &jit->rules))
		jit->rules = (struct frame_rules){.method = UNWIND_BY_FRAME_POINTER};
	return (struct jit_site){number - 1, &jit->rules,
	                         code ? code->eh_frame : (struct elf_range){0}};
}

static void close_files(struct jit *jit)
{
	if (jit->dump)
		fclose(jit->dump);
	if (jit->folder >= 0)
		close(jit->folder);
	jit->dump = NULL;
	jit->folder = -1;
}

void jit_finish(struct jit *jit)
{
	if (jit->site_count && (jit->folder >= 0 || jit->dump))
		read_files(jit, true);
	close_files(jit);
}

struct source_frame jit_describe(const struct jit *jit, uint64_t offset)
{
	assert(offset < jit->site_count);

	const struct sampled_address site = jit->sites[offset];
	const struct jit_code *code = find_code(jit, site.address, site.time_ns)
	                                      ?: find_code(jit, site.address, UINT64_MAX);
	struct source_frame frame = {.symbol = code ? code->name : NULL};

	for (size_t i = 0;
	     code && i < code->line_count && code->lines[i].offset <= site.address - code->start;
	     i++) {
		frame.file = code->lines[i].file;
		frame.line = code->lines[i].line;
	}
	return frame;
}

void jit_close(struct jit *jit)
{
	close_files(jit);
	number_map_free(&jit->blocks);
	number_map_free(&jit->latest_sites);
	arena_free(&jit->arena);
	free(jit);
}

const char *jit_flags_for(const char *module_name)
{
	if (!strcmp(module_name, "libjvm.so"))
		return "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit";
	if (!strcmp(module_name, "node") || starts_with(module_name, "libnode.so"))
		return "--perf-basic-prof --interpreted-frames-native-stack";
	if (starts_with(module_name, "python3") || starts_with(module_name, "libpython3"))
		return "-X perf, from Python 3.12 on";
	return NULL;
}
