/* Keeps each process's mappings up to date. */
#include "symbol/processes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "counter/record.h"
#include "symbol/followed_process.h"
#include "sys/files.h"

/* About ten samples' worth of frames. Fewer are not worth the time that kallsyms takes. */
enum { LEAST_KERNEL_LOOKUPS = 100 };

struct known_file {
	struct named key;
	struct module *module;
};

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct processes *processes_new(struct kallsyms *shared)
{
	struct processes *processes = allocate_zeroed(1, sizeof *processes);

	processes->files = names_make(&processes->pool.arena);
	processes->kernel =
		(struct kernel_functions){.pool = &processes->pool,
	                                  .kallsyms = shared ?: &processes->own_kallsyms,
	                                  .lookups_to_wait = shared ? 0 : LEAST_KERNEL_LOOKUPS};
	clock_gettime(CLOCK_REALTIME_COARSE, &processes->pool.started);
	processes->unknown = function_add(&processes->pool, "[unknown]", NULL, 0);
	return processes;
}

static void free_process(struct followed_process *process)
{
	if (!process)
		return;
	if (process->jit)
		jit_finish(process->jit);
	number_map_free(&process->jit_functions);
	module_map_clear(&process->modules);
	free(process);
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	for (size_t i = 0; i < processes->by_id.capacity; i++)
		free_process(processes->by_id.entries[i].value);
	for (size_t i = 0; i < processes->module_count; i++)
		module_close(processes->modules[i]);
	for (size_t i = 0; i < processes->jit_count; i++)
		jit_close(processes->jits[i]);
	number_map_free(&processes->by_id);
	kernel_functions_free(&processes->kernel);
	kallsyms_close(&processes->own_kallsyms);
	arena_free(&processes->pool.arena);
	free(processes);
}

struct followed_process *find_process(const struct processes *processes, pid_t id)
{
	return number_map_get(&processes->by_id, (uint32_t)id);
}

static bool is_mapped(const struct processes *processes, const struct module *module)
{
	for (size_t i = 0; i < processes->by_id.capacity; i++) {
		const struct followed_process *process = processes->by_id.entries[i].value;

		for (size_t k = 0; process && k < process->modules.count; k++)
			if (process->modules.items[k].module == module)
				return true;
	}
	return false;
}

/* Accepts NULL. The command may now want to unmount or remove the files that it mapped. */
static void end_process(struct processes *processes, struct followed_process *process)
{
	if (!process)
		return;
	number_map_remove(&processes->by_id, (uint32_t)process->id);
	for (size_t i = 0; i < process->modules.count; i++) {
		struct module *module = process->modules.items[i].module;

		if (module && module->keeps_file_busy && !is_mapped(processes, module))
			module_release_file(module);
	}
	free_process(process);
}

/* Starts an empty address space, in place of any that has this ID. */
static struct followed_process *start_process(struct processes *processes, pid_t id)
{
	struct followed_process *process = allocate_zeroed(1, sizeof *process);

	/* Some file systems round their times down by up to 2 seconds. */
	*process = (struct followed_process){.id = id,
	                                     .live_thread = id,
	                                     .thread_count = 1,
	                                     .not_before = processes->pool.started.tv_sec - 2};
	end_process(processes, find_process(processes, id));
	number_map_put(&processes->by_id, (uint32_t)id, process);
	return process;
}

/* A file that could not be opened is tried again, since this process may still be running. */
static struct module *module_of(struct processes *processes, pid_t process,
                                const struct code_mapping *mapping)
{
	struct arena *arena = &processes->pool.arena;
	SCRATCH_ARENA(scratch);
	/* The vDSO of a 32-bit process differs from the usual one only by its low address. */
	const char *key = arena_format(
		&scratch, "%jx %" PRIx64 " %d %s", (uintmax_t)mapping->device, mapping->inode,
		!mapping->inode && mapping->start > UINT32_MAX, mapping->path);
	struct known_file *file = names_get(arena, &processes->files, key, sizeof *file);

	if (file->module && file->module->elf.bytes && !module_is_outdated(file->module))
		return file->module;
	/* Reuse the module only if it has never had a file, and no address has been looked up. */
	if (!file->module || file->module->elf.bytes || file->module->tables ||
	    file->module->is_released) {
		file->module = module_new(&processes->pool, mapping->path);
		*ARENA_PUSH(arena, processes->modules, processes->module_count) = file->module;
	}
	module_open_file(file->module, process, mapping);
	return file->module;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon",    "[anon",          "[heap]", "[stack",
	                                       "/dev/zero", "/anon_hugepage", "/SYSV"};

	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

struct jit *jit_of(struct processes *processes, struct followed_process *process)
{
	if (!process->jit)
		*ARENA_PUSH(&processes->pool.arena, processes->jits, processes->jit_count) =
			process->jit = jit_open(process->id, process->not_before);
	return process->jit;
}

/*
 * Gives an anonymous mapping to the program if it replaces a part of the program's code, as for
 * huge pages. Libraries are left out, since one may have been unloaded and its addresses reused.
 */
static bool add_moved_code(struct module_map *map, const struct code_mapping *mapping)
{
	const struct mapped_module *near = module_map_find(map, mapping->start) ?:
		module_map_find(map, mapping->start - 1) ?: module_map_find(map, mapping->end);
	const struct elf *elf = near && near->module ? &near->module->elf : NULL;
	uint64_t bias;

	if (!elf || (elf_segment(elf, PT_DYNAMIC).size && !elf_segment(elf, PT_INTERP).size))
		return false;

	const struct mapped_module moved = {mapping->start, mapping->end,
	                                    near->offset + mapping->start - near->start,
	                                    near->module};

	if (elf_load_bias(elf, moved.start, moved.offset, moved.end - moved.start, &bias) < 0)
		return false;
	module_map_insert(map, moved);
	return true;
}

static void add_mapping(struct processes *processes, struct followed_process *process,
                        const struct code_mapping *mapping)
{
	if (is_jitdump_path(mapping->path)) {
		jit_add_dump(jit_of(processes, process), mapping->path);
		return;
	}
	if (is_anonymous(mapping->path) && add_moved_code(&process->modules, mapping))
		return;

	struct module *module = is_anonymous(mapping->path)
	                                ? NULL
	                                : module_of(processes, process->live_thread, mapping);

	/* A memfd holds either a whole ELF file or a JIT compiler's code. */
	if (module && !module->elf.segment_count && starts_with(mapping->path, "/memfd:"))
		module = NULL;
	module_map_insert(&process->modules, (struct mapped_module){mapping->start, mapping->end,
	                                                            mapping->offset, module});
}

static void apply_mmap(struct processes *processes, const struct mmap2_record *record)
{
	const pid_t id = (pid_t)record->pid;
	const struct code_mapping mapping = {.start = record->address,
	                                     .end = record->address + record->length,
	                                     .offset = record->offset,
	                                     .inode = record->inode,
	                                     .generation = (uint32_t)record->generation,
	                                     .device = makedev(record->major, record->minor),
	                                     .path = record->path};

	add_mapping(processes, find_process(processes, id) ?: start_process(processes, id),
	            &mapping);
}

static void apply_fork(struct processes *processes, const struct record *record)
{
	struct followed_process *parent = find_process(processes, record->parent.process);

	if (record->task.process != record->parent.process)
		start_process(processes, record->task.process)->modules =
			parent ? module_map_copy(&parent->modules) : (struct module_map){0};
	else if (parent)
		parent->thread_count++;
}

void processes_apply(struct processes *processes, const struct perf_event_header *header)
{
	const struct record record = record_decode(header);
	struct followed_process *process = find_process(processes, record.task.process);

	if (record.type == PERF_RECORD_MMAP2 && !(header->misc & PERF_RECORD_MISC_MMAP_DATA))
		apply_mmap(processes, (const struct mmap2_record *)header);
	else if (record.is_exec)
		start_process(processes, record.task.process);
	else if (record.type == PERF_RECORD_FORK)
		apply_fork(processes, &record);
	else if (record.type == PERF_RECORD_EXIT && process && !--process->thread_count)
		end_process(processes, process);
}

void processes_read_maps(struct processes *processes, pid_t id)
{
	struct followed_process *process = start_process(processes, id);
	SCRATCH_ARENA(scratch);
	const char *maps = sys_read(&scratch, LIVE_ROOT, "/proc/%d/maps", id);
	/* Once the main thread has exited, only the other threads show the mappings. */
	const struct strings threads = maps && !*maps
	                                       ? sys_list(&scratch, LIVE_ROOT, "/proc/%d/task", id)
	                                       : (struct strings){0};

	for (size_t i = 0; i < threads.count && !(maps && *maps); i++) {
		process->live_thread = (pid_t)strtol(threads.items[i], NULL, 10);
		maps = sys_read(&scratch, LIVE_ROOT, "/proc/%d/maps", process->live_thread);
	}

	const struct strings lines = strings_split(&scratch, maps ?: "", '\n');
	struct code_mapping mapping;

	/* Its threads cannot be counted without a race, so it is kept until its ID is reused. */
	process->thread_count = SIZE_MAX / 2;
	process->not_before = 0;
	/* Files come first, since anonymous code may be a part of one. */
	for (int anonymous = 0; anonymous <= 1; anonymous++)
		for (size_t i = 0; i < lines.count; i++)
			if (parse_code_mapping(lines.items[i], &mapping) &&
			    is_anonymous(mapping.path) == anonymous)
				add_mapping(processes, process, &mapping);
}

struct code_address processes_file_address(struct processes *processes, const char *path,
                                           uint64_t offset)
{
	struct known_file *file =
		names_get(&processes->pool.arena, &processes->files, path, sizeof *file);

	if (!file->module) {
		struct stat status = {0};

		stat(path, &status);
		/* The high address stands for a 64-bit process, should this be its vDSO. */
		file->module = module_of(processes, 0,
		                         &(struct code_mapping){.start = UINT64_MAX,
		                                                .inode = status.st_ino,
		                                                .path = *path ? path : "[jit]"});
	}

	const struct code_site *site = module_site(file->module, offset);

	return (struct code_address){site->function, site};
}
