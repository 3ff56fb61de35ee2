/* Keeps each process's mappings up to date, and walks a sample's stack through their modules. */
#include "symbol/processes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/names.h"
#include "symbol/jit.h"
#include "symbol/kallsyms.h"
#include "symbol/module.h"
#include "sys/clock.h"
#include "sys/files.h"

/* About ten samples' worth of frames. Fewer are not worth the time that kallsyms takes. */
enum { LEAST_KERNEL_LOOKUPS = 100 };

struct followed_process {
	pid_t id;
	pid_t live_thread; /* through which /proc shows its files */
	size_t thread_count;
	time_t not_before; /* it started after this time */
	struct module_map modules;
	struct jit *jit;                 /* NULL until it is needed */
	struct number_map jit_functions; /* by offset */
};

struct known_file {
	struct named key;
	struct module *module;
};

struct processes {
	struct function_pool pool;
	struct number_map by_id;
	struct names files;
	struct module **modules;
	size_t module_count;
	struct jit **jits;
	size_t jit_count;
	uint64_t time_ns; /* of the sample that is being unwound; 0 stands for now */
	struct kallsyms own_kallsyms;
	struct kernel_functions kernel;
	const struct function *unknown;
	time_t started;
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

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. PERF_RECORD_COMM has the same first field. */
struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent;
};

static void *allocate_zeroed(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		out_of_memory();
	return memory;
}

struct processes *processes_new(struct kallsyms *shared)
{
	struct processes *processes = allocate_zeroed(sizeof *processes);

	processes->files = names_make(&processes->pool.arena);
	processes->kernel =
		(struct kernel_functions){.pool = &processes->pool,
	                                  .kallsyms = shared ?: &processes->own_kallsyms,
	                                  .lookups_to_wait = shared ? 0 : LEAST_KERNEL_LOOKUPS};
	/* Some file systems round their times down by up to 2 seconds. */
	processes->started = time(NULL) - 2;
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

static struct followed_process *find_process(const struct processes *processes, pid_t id)
{
	return number_map_get(&processes->by_id, (uint32_t)id);
}

/* Starts an empty address space, in place of any that has this ID. */
static struct followed_process *start_process(struct processes *processes, pid_t id)
{
	struct followed_process *process = allocate_zeroed(sizeof *process);

	*process = (struct followed_process){
		.id = id, .live_thread = id, .thread_count = 1, .not_before = processes->started};
	free_process(find_process(processes, id));
	number_map_put(&processes->by_id, (uint32_t)id, process);
	return process;
}

/* A file that could not be opened is tried again, since this process may still be running. */
static struct module *module_of(struct processes *processes, pid_t process,
                                const struct code_mapping *mapping)
{
	struct arena *arena = &processes->pool.arena, scratch = {0};
	/* The vDSO of a 32-bit process differs from the usual one only by its low address. */
	const char *key = arena_format(
		&scratch, "%jx %" PRIx64 " %d %s", (uintmax_t)mapping->device, mapping->inode,
		!mapping->inode && mapping->start > UINT32_MAX, mapping->path);
	struct known_file *file = names_find(&processes->files, key);

	if (!file)
		file = names_add(arena, &processes->files, key, sizeof *file);
	arena_free(&scratch);
	if (file->module && file->module->elf.bytes && !module_is_outdated(file->module, mapping))
		return file->module;
	if (!file->module || file->module->elf.bytes || file->module->tables) {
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

static struct jit *jit_of(struct processes *processes, struct followed_process *process)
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
	struct followed_process *process = find_process(processes, (pid_t)record->pid);
	const struct code_mapping mapping = {.start = record->address,
	                                     .end = record->address + record->length,
	                                     .offset = record->offset,
	                                     .inode = record->inode,
	                                     .generation = (uint32_t)record->generation,
	                                     .device = makedev(record->major, record->minor),
	                                     .path = record->path};

	add_mapping(processes, process ? process : start_process(processes, (pid_t)record->pid),
	            &mapping);
}

static void apply_fork(struct processes *processes, const struct task_record *ids)
{
	struct followed_process *parent = find_process(processes, (pid_t)ids->parent);

	if (ids->pid != ids->parent)
		start_process(processes, (pid_t)ids->pid)->modules =
			parent ? module_map_copy(&parent->modules) : (struct module_map){0};
	else if (parent)
		parent->thread_count++;
}

static void apply_exit(struct processes *processes, const struct task_record *ids)
{
	struct followed_process *process = find_process(processes, (pid_t)ids->pid);

	if (process && !--process->thread_count) {
		number_map_remove(&processes->by_id, ids->pid);
		free_process(process);
	}
}

void processes_apply(struct processes *processes, const struct perf_event_header *record)
{
	const struct task_record *ids = (const struct task_record *)record;

	if (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		apply_mmap(processes, (const struct mmap2_record *)record);
	else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		start_process(processes, (pid_t)ids->pid);
	else if (record->type == PERF_RECORD_FORK)
		apply_fork(processes, ids);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(processes, ids);
}

void processes_read_maps(struct processes *processes, pid_t id)
{
	struct followed_process *process = start_process(processes, id);
	struct arena scratch = {0};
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
	arena_free(&scratch);
}

struct located_code {
	const struct function *function; /* NULL if no code is mapped there */
	const struct frame_rules *rules;
	struct elf_range eh_frame;
	bool is_generated;
};

static struct located_code locate_generated(struct processes *processes,
                                            struct followed_process *process, uint64_t address)
{
	const struct jit_site site = jit_locate(jit_of(processes, process), address,
	                                        processes->time_ns ?: monotonic_ns());
	struct function_record *record = number_map_get(&process->jit_functions, site.offset);

	if (!record) {
		record = function_add(&processes->pool, "[jit]", NULL, site.offset);
		record->jit = process->jit;
		number_map_put(&process->jit_functions, site.offset, record);
	}
	return (struct located_code){&record->function, site.rules, site.expressions, true};
}

static struct located_code locate(struct processes *processes, struct followed_process *process,
                                  uint64_t address)
{
	static const struct frame_rules no_rules = {.method = UNWIND_BY_FRAME_POINTER};
	const struct mapped_module *mapped =
		process ? module_map_find(&process->modules, address) : NULL;

	if (!mapped)
		return (struct located_code){.rules = &no_rules};
	if (!mapped->module)
		return locate_generated(processes, process, address);

	const struct code_site *site =
		module_site(mapped->module, address - mapped->start + mapped->offset);

	return (struct located_code){site->function, &site->rules, site->expressions, false};
}

static const struct function *or_unknown(struct processes *processes,
                                         const struct function *function)
{
	if (!function && !processes->unknown)
		processes->unknown =
			&function_add(&processes->pool, "[unknown]", NULL, 0)->function;
	return function ? function : processes->unknown;
}

const struct function *processes_user_function(struct processes *processes, pid_t process,
                                               uint64_t address)
{
	return or_unknown(processes,
	                  locate(processes, find_process(processes, process), address).function);
}

const struct function *processes_kernel_function(struct processes *processes, uint64_t address)
{
	return kernel_function(&processes->kernel, address);
}

const char *function_name(struct processes *processes, const struct function *function)
{
	struct function_record *record = (struct function_record *)function;

	if (record->awaits_kallsyms)
		kernel_function_resolve(&processes->kernel, record);
	if (record->jit)
		jit_finish(record->jit);
	return function_short_name(&processes->pool, record);
}

/*
 * On arm64, a function with no CFI may have made no frame record, as in the vDSO. The link register
 * then leads out of the function, and the frame pointer would skip its caller.
 */
static const struct frame_rules *choose_rules(struct processes *processes,
                                              struct followed_process *process, struct frame *frame,
                                              struct located_code code)
{
	static const struct frame_rules by_link_register = {.method = UNWIND_BY_LINK_REGISTER};
	uint64_t link;

	if (code.rules->method != UNWIND_BY_FRAME_POINTER || code.is_generated ||
	    !frame_link_register(frame, &link))
		return code.rules;

	const struct function *caller = locate(processes, process, link - 1).function;

	return caller && caller != code.function ? &by_link_register : code.rules;
}

static enum stack_end add_frames(struct processes *processes, struct followed_process *process,
                                 struct frame *frame, struct call_stack *stack)
{
	struct located_code code = locate(processes, process, frame->registers[PC_COLUMN]);

	do {
		if (stack->count == stack->capacity)
			return STACK_TOO_DEEP;
		stack->functions[stack->count++] = or_unknown(processes, code.function);

		const enum unwind_step step = frame_unwind(
			frame, choose_rules(processes, process, frame, code), code.eh_frame);

		if (step == STEP_AT_FIRST_FUNCTION)
			return STACK_COMPLETE;
		if (step == STEP_FAILED)
			return frame->is_past_copy ? STACK_TOO_DEEP : STACK_NO_CALLER;
		/* A call can be the last instruction of its function, so look inside the call. */
		code = locate(processes, process,
		              frame->registers[PC_COLUMN] - !frame->was_interrupted);
	} while (code.function);
	return STACK_NO_CALLER;
}

void processes_unwind(struct processes *processes, pid_t process, const struct user_sample *sample,
                      struct call_stack *stack)
{
	stack->end = STACK_NO_CALLER;
	if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || !unwind_register_mask())
		return;

	/* A 32-bit program's frames have another layout, so only its running function is found. */
	const bool is_64_bit = sample->abi == PERF_SAMPLE_REGS_ABI_64;
	struct frame frame = frame_of_sample(sample->registers, sample->stack,
	                                     is_64_bit ? sample->stack_size : 0);

	if (!is_64_bit)
		frame.known = 0;
	frame_set_chain(&frame, sample->chain, sample->chain_length);
	processes->time_ns = sample->time_ns;
	stack->end = add_frames(processes, find_process(processes, process), &frame, stack);
}

void processes_unwind_from(struct processes *processes, pid_t process, uint64_t pc,
                           struct elf_range copy, struct call_stack *stack)
{
	struct frame frame = {.known = 1ULL << SP_COLUMN | 1ULL << PC_COLUMN,
	                      .stack = copy,
	                      .was_interrupted = true};

	frame.registers[SP_COLUMN] = copy.address;
	frame.registers[PC_COLUMN] = pc;
	processes->time_ns = 0;
	stack->end = add_frames(processes, find_process(processes, process), &frame, stack);
}
