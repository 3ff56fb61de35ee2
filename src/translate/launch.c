/* Starts the command in the runtime. unsupported.c takes this file's place on other processors. */
#include "translate/host.h"

#include <cpuid.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "translate/exec.h"
#include "translate/runtime/cpuid.h"

/* From image.S. */
extern const char runtime_image[], runtime_image_end[];

/* Whether the real CPU has all the features that the level shows. */
static bool cpu_has_level(enum cpu_level level)
{
	unsigned basic = 0, structured = 0, extended = 0, state = fixed_xcr0(CPU_X86_64_V2), unused;

	__get_cpuid(1, &unused, &unused, &basic, &unused);
	__get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);
	__get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
	if (basic & bit_OSXSAVE)
		__asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
	return !(fixed_cpuid(level, 1, 0).ecx & ~basic ||
	         fixed_cpuid(level, 7, 0).ebx & ~structured ||
	         fixed_cpuid(level, 0x80000001, 0).ecx & ~extended || fixed_xcr0(level) & ~state);
}

int write_runtime(int fd, enum cpu_level level)
{
	const ssize_t size = runtime_image_end - runtime_image;

	if (level != CPU_NATIVE && !cpu_has_level(level))
		return FAIL(ENOTSUP, "this CPU lacks some instructions of x86-64-v%d", level);
	return write(fd, runtime_image, (size_t)size) == size
	               ? 0
	               : FAIL_ERRNO("cannot write to a memfd");
}

static size_t count_words(char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

/* Like execvp(), gives a file that is no program to the shell. */
static long exec_file(struct exec_call call, const char *path)
{
	call.handover.path = path;

	const long error = exec_translated(&call);

	if (error != -ENOEXEC)
		return error;

	/* The shell's arguments are built in place: exec_runtime() copies each onto itself. */
	call.room[0] = call.handover.path = "/bin/sh";
	call.room[1] = path;
	memcpy(call.room + 2, call.arguments + 1, call.argument_count * sizeof(char *));
	call.arguments = (char *const *)call.room;
	call.argument_count++;
	return exec_translated(&call);
}

static long exec_on_path(const struct exec_call *call, const char *name)
{
	const char *folder = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
	long kept = -ENOENT;

	for (const char *end; folder; folder = *end ? end + 1 : NULL) {
		char path[PATH_MAX];

		end = strchrnul(folder, ':');

		const size_t length = (size_t)(end - folder);

		if (length + strlen(name) + 2 > sizeof path)
			continue;
		stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);

		const long error = exec_file(*call, path);

		if (error == -EACCES)
			kept = error;
		else if (error != -ENOENT && error != -ENOTDIR)
			return error;
	}
	return kept;
}

/* Takes the highest of the usual descriptors, which the command is least likely to want. */
static int move_out_of_the_way(int descriptor)
{
	struct rlimit limit = {0};
	int moved = -1;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (int fd = (int)MIN(limit.rlim_cur, 1024) - 1; moved < 0 && fd > STDERR_FILENO; fd--)
		moved = fcntl(descriptor, F_DUPFD, fd);
	return moved;
}

void translator_exec(int descriptor, char *const *arguments, char *const *environment)
{
	struct exec_call call = {
		.shared = map_shared_file(descriptor, SHARED_HEADER, sizeof *call.shared),
		.handover = {.shared_fd = move_out_of_the_way(descriptor), .slot = NO_SLOT},
		.arguments = arguments,
		.environment = environment,
		.argument_count = count_words(arguments),
		.environment_count = count_words(environment),
	};
	const char *name = arguments[0];

	if (call.handover.shared_fd < 0)
		return;
	call.room = alloca((exec_room(&call) + 1) * sizeof(char *));
	call.shared->is_layout_fixed =
		personality((unsigned)personality(~0U) | ADDR_NO_RANDOMIZE) >= 0;
	errno = (int)-(strchr(name, '/') || !*name ? exec_file(call, name)
	                                           : exec_on_path(&call, name));
}
