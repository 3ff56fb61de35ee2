#include "collect/ptrace/debug_registers.h"

#include <elf.h>
#include <sys/uio.h>

#include "base/error.h"

static int set_on_x86(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	enum { DR0 = 848, DR7 = DR0 + 7 * sizeof(uint64_t) }; /* in struct user */
	uint64_t control = 0;

	for (size_t i = 0; i < count; i++) {
		if (!(enabled >> i & 1))
			continue;
		TRY(tracee_request(PTRACE_POKEUSER, thread, DR0 + i * sizeof control,
		                   addresses[i]));
		control |= 1ULL << 2 * i;
	}
	return tracee_request(PTRACE_POKEUSER, thread, DR7, control);
}

static int set_on_arm(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	enum { FOUR_BYTES_IN_USER_MODE = 0xf << 5 | 2 << 1 };
	struct {
		uint64_t info;
		struct {
			uint64_t address, control;
		} at[DEBUG_REGISTERS];
	} state = {0};
	const struct iovec used = {&state, sizeof state.info + count * sizeof *state.at};

	for (size_t i = 0; i < count; i++) {
		state.at[i].address = addresses[i];
		state.at[i].control = FOUR_BYTES_IN_USER_MODE | (enabled >> i & 1);
	}
	return tracee_request(PTRACE_SETREGSET, thread, NT_ARM_HW_BREAK, (uintptr_t)&used);
}

int debug_registers_set(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	return (ISA.elf_machine == EM_X86_64 ? set_on_x86 : set_on_arm)(thread, addresses, count,
	                                                                enabled);
}

bool debug_registers_work(struct remote_thread *remote, uint64_t code)
{
	struct registers registers = remote->registers;

	registers.at[ISA.pc] = code;

	const bool stopped = !debug_registers_set(remote->thread, &code, 1, 1) &&
	                     !remote_run(remote, &registers, false) && registers.at[ISA.pc] == code;

	debug_registers_set(remote->thread, &code, 1, 0);
	return stopped;
}
