#include "translate/exec.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "translate/message.h"
#include "translate/system_call.h"

#define HANDOVER_NAME "PCOUNT_HANDOVER="

enum { SCRIPT_LINE_BYTES = 256 };

/* The file that really runs, and the words that "#!" lines put before the arguments. */
struct program {
	int fd;
	char lines[MOST_SCRIPTS + 1][SCRIPT_LINE_BYTES];
	const char *words[2 * MOST_SCRIPTS + 1]; /* the last comes first */
	size_t word_count;
};

bool read_elf_headers(int fd, struct elf_headers *headers)
{
	const Elf64_Ehdr *file = &headers->file;

	*headers = (struct elf_headers){.start = UINT64_MAX};
	SYSTEM_CALL(pread64, fd, file, sizeof *file, 0);

	const long size = file->e_phnum * (long)sizeof(Elf64_Phdr);

	if (memcmp(file->e_ident, ELFMAG, SELFMAG) || file->e_ident[EI_CLASS] != ELFCLASS64 ||
	    file->e_machine != EM_X86_64 || (file->e_type != ET_EXEC && file->e_type != ET_DYN) ||
	    file->e_phentsize != sizeof(Elf64_Phdr) || file->e_phnum > MOST_SEGMENTS ||
	    SYSTEM_CALL(pread64, fd, headers->segments, size, file->e_phoff) != size)
		return false;
	for (size_t i = 0; i < file->e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];
		const uint64_t end = segment->p_vaddr + segment->p_memsz + PAGE_BYTES - 1;

		if (segment->p_type == PT_LOAD) {
			headers->start =
				MIN(headers->start, segment->p_vaddr & -(uint64_t)PAGE_BYTES);
			headers->end = MAX(headers->end, end & -(uint64_t)PAGE_BYTES);
		} else if (segment->p_type == PT_INTERP) {
			if (segment->p_filesz >= sizeof headers->interpreter)
				return false;
			SYSTEM_CALL(pread64, fd, headers->interpreter, segment->p_filesz,
			            segment->p_offset);
		}
	}
	return headers->start < headers->end;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Splits a "#!" line as the kernel does: the interpreter, and all the rest as one argument. */
static const char *add_script_words(struct program *program, char *line)
{
	char *name = line + 2, *end = name;

	while (*end && *end != '\n')
		end++;
	while (is_blank(end[-1]))
		end--;
	*end = '\0';
	while (is_blank(*name))
		name++;

	char *argument = name;

	while (*argument && !is_blank(*argument))
		argument++;
	while (is_blank(*argument))
		*argument++ = '\0';
	if (*argument)
		program->words[program->word_count++] = argument;
	return program->words[program->word_count++] = name;
}

static bool gains_privilege(int fd, const struct stat *file)
{
	const mode_t set_group = S_ISGID | S_IXGRP;
	const long user = SYSTEM_CALL(geteuid);

	return (file->st_mode & S_ISUID && file->st_uid != user) ||
	       ((file->st_mode & set_group) == set_group && file->st_gid != SYSTEM_CALL(getegid)) ||
	       (user && SYSTEM_CALL(fgetxattr, fd, "security.capability") > 0);
}

static const char *refusal_of_binary(int fd, const struct stat *file)
{
	struct elf_headers headers;

	if (!read_elf_headers(fd, &headers))
		return "not an x86-64 program";
	if (gains_privilege(fd, file))
		return "setuid";
	if (headers.file.e_type == ET_EXEC && headers.start < RESERVED_END &&
	    headers.end > RESERVED_START)
		return "its fixed addresses overlap the translator's";
	if (*headers.interpreter && SYSTEM_CALL(access, headers.interpreter, R_OK | X_OK))
		return "its loader is unreadable";
	return NULL;
}

/* Opens the file, or its interpreter. Returns why it cannot be translated, or NULL. */
static const char *open_program(struct program *program, const char *path, int flags)
{
	program->words[program->word_count++] = path;
	for (size_t depth = 0;; depth++, flags = 0) {
		char *line = program->lines[depth];
		struct stat file = {0};

		if (SYSTEM_CALL(access, path, X_OK) || SYSTEM_CALL(stat, path, &file) ||
		    !S_ISREG(file.st_mode))
			return "not executable";
		program->fd = (int)SYSTEM_CALL(open, path, O_RDONLY | flags);
		if (program->fd < 0)
			return "unreadable";
		SYSTEM_CALL(pread64, program->fd, line, SCRIPT_LINE_BYTES - 1, 0);
		if (line[0] != '#' || line[1] != '!' || depth == MOST_SCRIPTS)
			return refusal_of_binary(program->fd, &file);
		SYSTEM_CALL(close, program->fd);
		program->fd = -1;
		path = add_script_words(program, line);
	}
}

static const char *file_of(const struct exec_call *call)
{
	return call->own_program ? call->own_program : call->handover.path;
}

/* The kernel decides whether the file runs at all, so the record is taken back if exec returns. */
static long exec_natively(const struct exec_call *call, const char *refusal)
{
	struct shared_header *shared = call->shared;
	const struct handover *handover = &call->handover;
	size_t i = 0;

	shared->untranslated_count++;
	while (i < MOST_UNTRANSLATED && atomic_exchange(&shared->untranslated[i].is_used, true))
		i++;
	if (i < MOST_UNTRANSLATED) {
		struct message text = message_begin(shared->untranslated[i].text, MESSAGE_BYTES);

		message_append(&text, handover->path);
		message_append(&text, " (");
		message_append(&text, refusal);
		message_append(&text, ")");
	}
	SYSTEM_CALL(fcntl, handover->shared_fd, F_SETFD, FD_CLOEXEC);
	SYSTEM_CALL(rt_sigprocmask, SIG_UNBLOCK, &handover->unblocked, 0, sizeof(uint64_t));

	const long error = SYSTEM_CALL(execve, file_of(call), call->arguments, call->environment);

	SYSTEM_CALL(fcntl, handover->shared_fd, F_SETFD, 0);
	if (i < MOST_UNTRANSLATED)
		shared->untranslated[i].is_used = false;
	shared->untranslated_count--;
	return error;
}

static void write_handover(struct message *text, const struct handover *handover)
{
	const uint64_t numbers[] = {(uint64_t)handover->shared_fd, (uint64_t)handover->program_fd,
	                            handover->slot, handover->unblocked};

	message_append(text, HANDOVER_NAME);
	for (size_t i = 0; i < LENGTH(numbers); i++) {
		message_append_number(text, numbers[i], 16);
		message_append(text, " ");
	}
	message_append(text, handover->path);
}

struct handover read_handover(const char *variable)
{
	struct handover handover = {.path = variable + sizeof HANDOVER_NAME - 1};

	handover.shared_fd = (int)take_number(&handover.path, 16);
	handover.program_fd = (int)take_number(&handover.path, 16);
	handover.slot = (uint32_t)take_number(&handover.path, 16);
	handover.unblocked = take_number(&handover.path, 16);
	return handover;
}

/* The runtime gets the program's own arguments, so /proc/PID/cmdline looks as usual. */
static long exec_runtime(struct exec_call *call, const struct program *program)
{
	const bool is_script = program->word_count > 1;
	const char **next = call->room;
	char variable[PATH_MAX + 128];
	struct message text = message_begin(variable, sizeof variable);

	for (size_t i = program->word_count; is_script && i--;)
		*next++ = program->words[i];
	for (size_t i = is_script; i < call->argument_count; i++)
		*next++ = call->arguments[i];
	*next++ = NULL;

	const char *const *environment = next;

	for (size_t i = 0; i < call->environment_count; i++)
		*next++ = call->environment[i];
	call->handover.program_fd = program->fd;
	write_handover(&text, &call->handover);
	*next++ = variable;
	*next = NULL;
	return SYSTEM_CALL(execveat, call->handover.shared_fd, "", call->room, environment,
	                   AT_EMPTY_PATH);
}

long exec_translated(struct exec_call *call)
{
	struct program program = {.fd = -1};
	const char *refusal = call->refusal;
	long error = 0;

	if (!refusal)
		refusal = open_program(&program, file_of(call), call->open_flags);
	if (!refusal)
		error = exec_runtime(call, &program);
	if (program.fd >= 0)
		SYSTEM_CALL(close, program.fd);
	if (program.fd == -ELOOP)
		return -ELOOP;
	if (error == -EACCES || error == -EPERM || error == -ENOSYS)
		refusal = "the system forbids executing a memfd";
	return refusal ? exec_natively(call, refusal) : error;
}
