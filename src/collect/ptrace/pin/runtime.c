/* Recognises runtimes by their libraries, or by their symbols if they are linked statically. */
#include "collect/ptrace/pin/runtime.h"

#include <elf.h>
#include <string.h>

#include "collect/ptrace/tracee.h"
#include "symbol/image.h"
#include "sys/files.h"

/* Code that is generated at run time also looks like a new library. */
enum { MOST_LOOKS = 64 };
/*
 * How far pthread_create() stores the start routine past the new thread's ID (glibc), or above its
 * stack pointer (musl).
 */
enum { DESCRIPTOR_BYTES = 1280, START_ARGUMENT_BYTES = 64 };

static const struct {
	const char *scheduler; /* NULL for OpenMP, whose symbol is its workers' start routine */
	const char *library, *symbol;
} known[] = {
	{NULL, "libgomp", "gomp_thread_start"},
	{NULL, "libomp", "_ZL19__kmp_launch_workerPv"},
	{NULL, "libiomp", NULL},
	{"Java", "libjvm.so", NULL},
	{"node", "libnode.so", "node_module_register"},
	{".NET", "libcoreclr.so", NULL},
};

static bool is_c_library(const char *name)
{
	static const char *const parts[] = {"libc.", "libc-", "libm.", "libpthread", "ld-"};

	for (size_t i = 0; i < LENGTH(parts); i++)
		if (starts_with(name, parts[i]))
			return true;
	return false;
}

/* `name` is that of a symbol or a library that the program needs. */
static bool may_lead_to_affinity(const char *name)
{
	static const char *const calls[] = {"getaffinity", "get_nprocs", "sysconf", "syscall",
	                                    "dlopen"};

	for (size_t i = 0; i < LENGTH(calls); i++)
		if (strstr(name, calls[i]))
			return true;
	return !is_c_library(name) && strstr(name, ".so");
}

/* Whether `matches` is true of a dynamic symbol or a needed library, or they cannot be read. */
static bool may_import(const struct elf *elf, bool (*matches)(const char *name))
{
	const struct elf_range names = elf_section(elf, ".dynstr");
	const char *const end = (const char *)names.bytes + names.size;

	if (!names.size || end[-1])
		return true;
	for (const char *name = (const char *)names.bytes; name < end; name += strlen(name) + 1)
		if (matches(name))
			return true;
	return false;
}

/* Its calls to the C library or the kernel leave no name. */
static bool hides_its_calls(const struct loaded_object *program)
{
	return !elf_segment(&program->elf, PT_INTERP).size || elf_is_go(&program->elf);
}

bool program_may_read_affinity(pid_t process)
{
	struct image image;
	const bool may = image_open(process, tracee_auxval(process, AT_ENTRY), ISA.elf_machine,
	                            &image) < 0 ||
	                 hides_its_calls(image.program) ||
	                 may_import(&image.program->elf, may_lead_to_affinity);

	image_close(&image);
	return may;
}

static void recognise(struct runtime *runtime, const char *scheduler, struct code_range code)
{
	for (size_t i = 0; i < runtime->openmp_count; i++)
		if (runtime->openmp[i].start == code.start)
			return;
	if (scheduler)
		runtime->scheduler = scheduler;
	else if (runtime->openmp_count < MAX_OPENMP_RUNTIMES)
		runtime->openmp[runtime->openmp_count++] = code;
}

/* ptrace reports neither a change of affinity nor the threads that io_uring starts. */
static bool acts_untraced(const char *name)
{
	return strstr(name, "setaffinity") || strstr(name, "io_uring");
}

/*
 * Finds known runtimes, and other libraries that may move threads. The C library only offers those
 * calls, and pinning_prepare() keeps OpenMP from binding.
 */
static void look_at_libraries(struct runtime *runtime, const struct image *image)
{
	for (size_t i = 0; i < image->object_count; i++) {
		const struct loaded_object *object = &image->objects[i];
		bool is_known = is_c_library(object->name);

		for (size_t j = 0; j < LENGTH(known); j++) {
			if (object->is_program || !starts_with(object->name, known[j].library))
				continue;
			recognise(runtime, known[j].scheduler,
			          (struct code_range){object->start, object->end});
			is_known = true;
		}
		if (!is_known && !runtime->needs_inheritance)
			runtime->needs_inheritance =
				(object->is_program && hides_its_calls(object)) ||
				may_import(&object->elf, acts_untraced);
	}
}

static void look_at_program(struct runtime *runtime, const struct loaded_object *program)
{
	struct symbol symbol;

	if (elf_is_go(&program->elf))
		runtime->scheduler = "Go";
	for (size_t i = 0; !runtime->scheduler && i < program->elf.symbols.count; i++) {
		if (!elf_symbol(&program->elf, i, &symbol))
			continue;
		symbol.address += program->bias;
		for (size_t j = 0; j < LENGTH(known); j++)
			if (same_text(symbol.name, known[j].symbol))
				recognise(runtime, known[j].scheduler,
				          (struct code_range){symbol.address, symbol.address + 1});
	}
}

/*
 * Compares two sizes, since reading the mappings would take longer with each new thread's stack.
 * The whole size is much cheaper to read, and stays the same while threads reuse stacks.
 */
static bool libraries_changed(struct runtime *runtime, pid_t thread)
{
	const long pages = sys_read_long(0, LIVE_ROOT, "/proc/%d/statm", thread);
	const long earlier_kib = runtime->library_kib;

	if (pages != runtime->mapped_pages)
		runtime->library_kib =
			sys_read_labelled(0, "VmLib:", LIVE_ROOT, "/proc/%d/status", thread);
	runtime->mapped_pages = pages;
	return !runtime->looks || runtime->library_kib != earlier_kib;
}

void runtime_update(struct runtime *runtime, pid_t thread)
{
	struct image image;

	if (runtime->scheduler || runtime->looks == MOST_LOOKS ||
	    !libraries_changed(runtime, thread))
		return;
	if (!image_open(thread, tracee_auxval(thread, AT_ENTRY), ISA.elf_machine, &image)) {
		look_at_libraries(runtime, &image);
		if (!runtime->looks)
			look_at_program(runtime, image.program);
	} else {
		runtime->needs_inheritance = true;
	}
	runtime->looks++;
	image_close(&image);
}

static bool holds_worker_routine(const struct runtime *runtime, pid_t thread, uint64_t address,
                                 size_t bytes)
{
	uint64_t word;

	for (size_t at = 0; address && at < bytes; at += sizeof word) {
		if (tracee_read_word(thread, address - address % sizeof word + at, &word) < 0)
			return false;
		for (size_t i = 0; i < runtime->openmp_count; i++)
			if (runtime->openmp[i].start <= word && word < runtime->openmp[i].end)
				return true;
	}
	return false;
}

bool runtime_starts_worker(const struct runtime *runtime, pid_t parent)
{
	struct clone_call call;

	return runtime->openmp_count && !tracee_read_clone_call(parent, &call) &&
	       (holds_worker_routine(runtime, parent, call.stack_top, START_ARGUMENT_BYTES) ||
	        holds_worker_routine(runtime, parent, call.parent_tid, DESCRIPTOR_BYTES));
}
