#include "translate/runtime/syscalls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "translate/exec.h"
#include "translate/runtime/code_writes.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/files.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

/* Two results that no system call has. */
#define PASS_ON INT64_MIN
#define REPEAT (INT64_MIN + 1) /* after a signal has been delivered */

enum { ENABLE_SHADOW_STACK = 0x5001 };

/* Returns -1 if the list cannot be read. */
static long count_pointers(uint64_t list)
{
	long count = 0;

	for (uint64_t pointer = 0; list; list += sizeof pointer, count++) {
		if (!copy_safely(&pointer, (const void *)list, sizeof pointer))
			return -1;
		if (!pointer)
			break;
	}
	return count;
}

/* For exec and exit. Returns false if a deferred signal must be delivered first. */
static bool block_signals_to_leave(struct thread *thread)
{
	defer_signals(thread);
	if (!thread->has_deferred_signal)
		return true;
	thread->has_deferred_signal = false;
	return false;
}

static long exec(struct thread *thread, int folder, const long *a, long flags)
{
	const long argument_count = count_pointers((uint64_t)a[1]);
	const long environment_count = count_pointers((uint64_t)a[2]);
	char name[PAGE_BYTES], path[PAGE_BYTES];
	struct message text = message_begin(path, sizeof path);

	/* The kernel knows the right error for these. */
	if (argument_count < 0 || environment_count < 0 ||
	    !copy_string(name, (uint64_t)a[0], sizeof name) ||
	    (!*name && !(flags & AT_EMPTY_PATH)) || flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
		return PASS_ON;
	if (folder != AT_FDCWD && *name != '/') {
		add_descriptor_path(&text, folder);
		message_append(&text, *name ? "/" : "");
	}
	message_append(&text, name);
	if (!block_signals_to_leave(thread))
		return REPEAT;

	struct exec_call call = {
		.shared = shared,
		.handover = {.shared_fd = thread->process->shared_fd,
	                     .slot = thread->slot_index,
	                     .unblocked = thread->deferred,
	                     .path = path},
		.own_program = resolve_exe_link(thread, folder, name) ? name : NULL,
		.open_flags = flags & AT_SYMLINK_NOFOLLOW && *name ? O_NOFOLLOW : 0,
		.refusal = thread->process->is_traced ? "under a debugger" : NULL,
		.arguments = (char *const *)a[1],
		.environment = (char *const *)a[2],
		.argument_count = (size_t)argument_count,
		.environment_count = (size_t)environment_count,
	};

	thread->exec_room_size = exec_room(&call) * sizeof(char *);
	call.room = thread->exec_room = reserve_memory(thread->exec_room_size);

	const long error = exec_translated(&call);

	free_exec_room(thread);
	return error;
}

/* For a call that takes a path, and perhaps a folder before it. */
static long follow_exe_link(const struct thread *thread, long number, const long *a,
                            bool has_folder)
{
	char path[PAGE_BYTES];
	const long *rest = a + has_folder;

	if (!copy_string(path, (uint64_t)rest[0], sizeof path) ||
	    !resolve_exe_link(thread, has_folder ? (int)a[0] : AT_FDCWD, path))
		return PASS_ON;
	if (number != SYS_readlink && number != SYS_readlinkat)
		return system_call(number, has_folder ? a[0] : (long)path,
		                   has_folder ? (long)path : a[1], a[2], a[3], a[4], a[5]);

	const long size = MIN((long)strlen(path), (int)rest[2]);

	if (size <= 0)
		return -EINVAL;
	return copy_safely((void *)rest[1], path, (size_t)size) ? size : -EFAULT;
}

static long arch_prctl(const struct thread *thread, int code, void *result)
{
	const uint64_t no_base = 0;

	if (code == ARCH_SET_GS)
		fail_at("the command sets the gs segment, which the translator needs,", thread->pc);
	if (code == ARCH_GET_GS)
		return copy_safely(result, &no_base, sizeof no_base) ? 0 : -EFAULT;
	return code == ENABLE_SHADOW_STACK ? -EINVAL : PASS_ON;
}

static long handle_file_call(struct thread *thread, long number, const long *a)
{
	const int shared_fd = thread->process->shared_fd;

	switch (number) {
	case SYS_dup2:
	case SYS_dup3:
		if ((int)a[0] == shared_fd)
			return -EBADF;
		forget_descriptors((uint32_t)a[1], (uint32_t)a[1]);
		return (int)a[1] == shared_fd && move_shared_descriptor(thread->process) ? -EMFILE
		                                                                         : PASS_ON;
	case SYS_close:
		forget_descriptors((uint32_t)a[0], (uint32_t)a[0]);
		/* fall through */
	case SYS_dup:
	case SYS_fcntl:
	case SYS_fstat:
	case SYS_ioctl:
	case SYS_read:
		return (int)a[0] == shared_fd ? -EBADF : PASS_ON;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
		if ((int)a[0] == shared_fd)
			return -EBADF;
		return prepare_for_write(thread, (uint32_t)a[0]) ? write_to_memory(number, a)
		                                                 : PASS_ON;
	case SYS_sendfile:
	case SYS_ftruncate:
	case SYS_fallocate:
		prepare_for_write(thread, (uint32_t)a[0]);
		return PASS_ON;
	case SYS_splice:
	case SYS_copy_file_range:
		prepare_for_write(thread, (uint32_t)a[2]);
		return PASS_ON;
	case SYS_close_range:
		forget_descriptors((uint32_t)a[0], (uint32_t)a[1]);
		return close_range_but_shared(thread, (uint32_t)a[0], (uint32_t)a[1], a[2]);
	case SYS_getdents64:
		return getdents_but_shared(thread, (int)a[0], (char *)a[1], (size_t)a[2]);
	case SYS_open:
	case SYS_stat:
	case SYS_readlink:
		return follow_exe_link(thread, number, a, false);
	case SYS_newfstatat:
	case SYS_statx:
		if ((int)a[0] == shared_fd)
			return -EBADF;
		if (a[number == SYS_statx ? 2 : 3] & AT_SYMLINK_NOFOLLOW)
			return PASS_ON;
		/* fall through */
	case SYS_openat:
	case SYS_openat2:
	case SYS_readlinkat:
		return follow_exe_link(thread, number, a, true);
	default:
		return PASS_ON;
	}
}

static long handle(struct thread *thread, long number, long *a)
{
	switch (number) {
	case SYS_madvise:
		return a[2] == MADV_DONTNEED ? mappings_syscall(thread->pc, number, a) : PASS_ON;
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_shmat:
		return mappings_syscall(thread->pc, number, a);
	case SYS_rt_sigaction:
		if (a[3] != sizeof(uint64_t))
			return -EINVAL;
		return signals_sigaction(thread, (int)a[0], (uint64_t)a[1], (uint64_t)a[2]);
	case SYS_rt_sigreturn:
		signals_sigreturn(thread);
	case SYS_fork:
	case SYS_vfork:
	case SYS_clone:
	case SYS_clone3:
		return thread_clone(thread);
	case SYS_execve:
		return exec(thread, AT_FDCWD, a, 0);
	case SYS_execveat:
		return exec(thread, (int)a[0], a + 1, (int)a[4]);
	case SYS_exit:
		if (block_signals_to_leave(thread))
			thread_exit(thread, a[0]);
		return REPEAT;
	case SYS_exit_group:
		process_exit(thread, a[0]);
	case SYS_prctl:
		if ((int)a[0] == PR_SET_NAME)
			copy_string(thread->slot.task.name, (uint64_t)a[1],
			            sizeof thread->slot.task.name - 1);
		return PASS_ON;
	case SYS_arch_prctl:
		return arch_prctl(thread, (int)a[0], (void *)a[1]);
	case SYS_ptrace:
		thread->process->is_traced |= a[0] == PTRACE_TRACEME;
		return PASS_ON;
	case SYS_rseq: /* the kernel would restart a sequence only at its own address */
		return -ENOSYS;
	default:
		return handle_file_call(thread, number, a);
	}
}

bool handle_syscall(struct thread *thread)
{
	uint64_t *r = thread->registers;
	long a[] = {(long)r[RDI], (long)r[RSI], (long)r[RDX],
	            (long)r[R10], (long)r[R8],  (long)r[R9]};

	r[RCX] = thread->pc;
	r[R11] = thread->flags;

	const long result = handle(thread, (int)r[RAX], a);

	if (result == REPEAT) {
		uncount_syscall(thread);
		thread->pc -= SYSCALL_BYTES;
	} else if (result != PASS_ON) {
		r[RAX] = (uint64_t)result;
	}
	return result != PASS_ON;
}
