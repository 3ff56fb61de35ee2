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

/* From image.S. */
extern const char runtime_image[], runtime_image_end[];

/* Whether the real CPU can run all the code that a level of the x86-64 psABI allows. */
static bool cpu_has_level(enum cpu_level level)
{
	enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6 };
	/* What each level adds: to leaves 1, 7 and 0x80000001 of cpuid, and to XCR0. */
	static const struct {
		unsigned basic, structured, extended, state;
	} added[] = {
		[CPU_X86_64_V2] = {bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 |
	                                   bit_POPCNT,
	                           0, bit_LAHF_LM, 0},
		[CPU_X86_64_V3] = {bit_FMA | bit_MOVBE | bit_OSXSAVE | bit_AVX | bit_F16C,
	                           bit_BMI | bit_AVX2 | bit_BMI2, bit_LZCNT, AVX_STATE},
		[CPU_X86_64_V4] = {0,
	                           bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW |
	                                   (unsigned)bit_AVX512VL,
	                           0, AVX512_STATE},
	};
	unsigned basic = 0, structured = 0, extended = 0, state = 0, unused;

	__get_cpuid(1, &unused, &unused, &basic, &unused);
	__get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);
	__get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
	if (basic & bit_OSXSAVE)
		__asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
	for (unsigned i = CPU_X86_64_V2; i <= level; i++)
		if (added[i].basic & ~basic || added[i].structured & ~structured ||
		    added[i].extended & ~extended || added[i].state & ~state)
			return false;
	return true;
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
