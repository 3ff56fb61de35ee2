/* Walks a sample's stack through the modules of its process, and names its addresses afterwards. */
#include "base/text.h"
#include "symbol/followed_process.h"
#include "sys/clock.h"

#define HOT_MODULE 0.25

struct located_code {
	const struct function *function; /* NULL if no code is mapped there */
	const struct frame_rules *rules;
	struct elf_range eh_frame;
	const struct code_site *site; /* NULL unless the code is in a file */
};

static struct located_code locate_generated(struct processes *processes,
                                            struct followed_process *process, uint64_t address)
{
	const struct jit_site site = jit_locate(jit_of(processes, process), address,
	                                        processes->time_ns ?: monotonic_ns());
	struct function *function = number_map_get(&process->jit_functions, site.offset);

	if (!function) {
		function = function_add(&processes->pool, "[jit]", NULL, site.offset);
		function->jit = process->jit;
		number_map_put(&process->jit_functions, site.offset, function);
	}
	return (struct located_code){function, site.rules, site.expressions, NULL};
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

	return (struct located_code){site->function, &site->rules, site->expressions, site};
}

const struct function *processes_user_function(struct processes *processes, pid_t process,
                                               uint64_t address)
{
	return locate(processes, find_process(processes, process), address).function
	               ?: processes->unknown;
}

const struct function *processes_kernel_function(struct processes *processes, uint64_t address)
{
	return kernel_function(&processes->kernel, address);
}

const char *function_name(struct processes *processes, const struct function *seen)
{
	struct function *function = (struct function *)seen;

	if (function->awaits_kallsyms)
		kernel_function_resolve(&processes->kernel, function);
	if (function->jit)
		jit_finish(function->jit);
	return function_short_name(&processes->pool, function);
}

/* The shortest end of the module's path that no module with another path ends with. */
static const char *distinct_name(const struct processes *processes, const struct module *module)
{
	const char *name = module->name;

	for (size_t i = 0; i < processes->module_count; i++) {
		const char *other = processes->modules[i]->path;
		const size_t length = strlen(other);

		while (name > module->path && strcmp(other, module->path) &&
		       length > strlen(name) &&
		       !strcmp(other + length - strlen(name) - 1, name - 1))
			for (name--; name > module->path && name[-1] != '/';)
				name--;
	}
	return name;
}

static bool is_system_file(const char *path)
{
	return *path != '/' || starts_with(path, "/lib") || starts_with(path, "/bin/") ||
	       starts_with(path, "/sbin/") ||
	       (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/"));
}

bool processes_file_has_lines(struct processes *processes, const char *path)
{
	struct module *module = processes_file_address(processes, path, 0).function->module;

	module_open_lines(module);
	return module->dwarf;
}

bool is_function_entry(struct code_address address)
{
	const struct function *function = address.function;

	return address.site && function->start && address.site->address == function->start &&
	       !(function->symbol &&
	         (strstr(function->symbol, ".cold") || strstr(function->symbol, ".part.")));
}

void weigh_address(struct code_address address, double share)
{
	struct module *module = address.function->module;

	if (module) {
		module->is_weighed = true;
		module->share += share;
	}
}

void processes_describe(struct processes *processes, struct code_address address,
                        struct code_names *names)
{
	struct function *function = (struct function *)address.function;
	struct module *module = function->module;

	if (module && !module->distinct_name) {
		module->distinct_name = distinct_name(processes, module);
		if (!module->is_weighed || module->share >= HOT_MODULE ||
		    !is_system_file(module->path))
			module_open_lines(module);
		module_find_namesakes(module);
	}
	names->name = function_name(processes, address.function);
	names->symbol = module ? function_identity(&processes->pool, function) : NULL;
	names->module = module ? module->distinct_name : function->module_name;
	names->built_at = module ? module->modified.tv_sec : 0;
	names->lacks_lines =
		module && module->elf.bytes && !module->dwarf && !is_system_file(module->path);
	names->frame_count = 0;
	if (function->jit) {
		names->frames[0] = jit_describe(function->jit, function->start);
		names->frames[0].symbol = NULL;
		names->frame_count = 1;
	} else if (module && address.site) {
		names->frame_count =
			dwarf_frames(module->dwarf, address.site->address, names->frames);
	}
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

	if (code.rules->method != UNWIND_BY_FRAME_POINTER ||
	    (code.function && code.function->jit) || !frame_link_register(frame, &link))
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
		if (stack->sites)
			stack->sites[stack->count] = code.site;
		stack->functions[stack->count++] = code.function ?: processes->unknown;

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
