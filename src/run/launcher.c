/*
 * Both sides of the launcher: what pcount asks of it, and what it and its children do. The launcher
 * calls few parts of libc, because after the fork each part costs a page fault.
 */
#include "run/launcher.h"

#include <assert.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "run/request.h"
#include "translate/translator.h"

/* execvpe() may copy the pointers to all arguments onto the stack. */
enum { STACK_BYTES = 8 << 20 };

/* For functions that never return. AddressSanitizer does not know the stack that they run on. */
#define ON_CHILDS_STACK __attribute__((no_sanitize_address))

/*
 * The words and the variables follow it, each ended by a NUL. In an instrumented run, one more byte
 * then brings the translator's descriptor.
 */
struct launch_header {
	size_t word_count, variable_count, bytes;
	int error_tail;
	int16_t is_instrumented, is_path; /* not bools, which would leave padding to be sent */
};

/* The launcher's own state, which its children may share until their exec. */
struct launcher_state {
	int socket;
	bool shares_memory;
	sigset_t mask; /* as pcount was started */
	char **strings;
	size_t mapped_bytes; /* of the strings */
};

/* A message with room for one descriptor. */
struct fd_message {
	struct msghdr header;
	struct iovec data;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void fd_message_init(struct fd_message *message, void *data, size_t size)
{
	*message = (struct fd_message){.header = {.msg_iov = &message->data,
	                                          .msg_iovlen = 1,
	                                          .msg_control = message->control,
	                                          .msg_controllen = sizeof message->control},
	                               .data = {data, size}};
}

/* `fd` is -1 if there is none to send. */
static void send_with_fd(int socket, void *data, size_t size, int fd)
{
	struct fd_message message;

	fd_message_init(&message, data, size);
	*(struct cmsghdr *)message.control = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(message.control + CMSG_LEN(0), &fd, sizeof fd);
	if (fd < 0)
		message.header.msg_controllen = 0;
	sendmsg(socket, &message.header, MSG_NOSIGNAL);
}

static bool receive_with_fd(int socket, void *data, size_t size, int *fd)
{
	struct fd_message message;

	fd_message_init(&message, data, size);
	*fd = -1;
	if (recvmsg(socket, &message.header, MSG_WAITALL | MSG_CMSG_CLOEXEC) != (ssize_t)size)
		return false;
	if (message.header.msg_controllen)
		memcpy(fd, message.control + CMSG_LEN(0), sizeof *fd);
	return true;
}

/* These two go on until all has been moved, since a stop signal can cut a transfer short. */
static void send_all(int socket, const char *bytes, size_t size)
{
	for (ssize_t sent; size && (sent = send(socket, bytes, size, MSG_NOSIGNAL)) > 0;
	     size -= (size_t)sent)
		bytes += sent;
}

static bool receive_all(int socket, char *bytes, size_t size)
{
	for (ssize_t got; size && (got = read(socket, bytes, size)) > 0; size -= (size_t)got)
		bytes += got;
	return !size;
}

/* Leaves the words and then the variables in state->strings, each list ended by NULL. */
static bool receive_strings(struct launcher_state *state, int socket,
                            const struct launch_header *header)
{
	const size_t count = header->word_count + header->variable_count + 2;
	const size_t bytes = count * sizeof(char *) + header->bytes;

	/* A series mostly repeats one command, which then gets the pages of the run before. */
	if (state->mapped_bytes != bytes) {
		if (state->mapped_bytes)
			munmap(state->strings, state->mapped_bytes);
		state->strings = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		state->mapped_bytes = state->strings == MAP_FAILED ? 0 : bytes;
	}
	if (!state->mapped_bytes)
		return false;

	char *text = (char *)(state->strings + count);

	if (!receive_all(socket, text, header->bytes))
		return false;
	state->strings[header->word_count] = state->strings[count - 1] = NULL;
	/* This loop avoids strlen(), which would cost two page faults. */
	for (size_t at = 0, i = 0; at < header->bytes; at++) {
		if (at && text[at - 1])
			continue;
		state->strings[i + (i >= header->word_count)] = text + at;
		i++;
	}
	return true;
}

static void set_signal_mask(const sigset_t *mask, sigset_t *old)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, old, _NSIG / 8);
}

static uint64_t monotonic_ns_without_vdso(void)
{
	struct {
		long seconds, nanoseconds;
	} now = {0};

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.seconds * NS_PER_S + (uint64_t)now.nanoseconds;
}

static bool discard_output(int error_tail)
{
	const int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	return null >= 0 && dup2(null, STDOUT_FILENO) >= 0 && dup2(error_tail, STDERR_FILENO) >= 0;
}

ON_CHILDS_STACK static _Noreturn void become_command(struct launcher_state *state, int exec_socket)
{
	struct launch_header header;
	struct exec_report report = {0};
	int input, translator = -1;
	char byte;

	if (!receive_with_fd(exec_socket, &header, sizeof header, &input) ||
	    !receive_strings(state, exec_socket, &header) ||
	    (header.is_instrumented &&
	     (!receive_with_fd(exec_socket, &byte, 1, &translator) || translator < 0)) ||
	    (header.error_tail && !discard_output(header.error_tail)))
		_exit(EXIT_PCOUNT);
	if (input >= 0)
		dup2(input, STDIN_FILENO);
	getrusage(RUSAGE_SELF, &report.usage);
	report.now_ns = monotonic_ns_without_vdso();
	send(exec_socket, &report, sizeof report, MSG_NOSIGNAL);
	set_signal_mask(&state->mask, NULL);

	char **environment =
		header.variable_count ? state->strings + header.word_count + 1 : environ;

	/* This spares the page faults of execvpe(), which is still needed if it fails. */
	if (header.is_path && !header.is_instrumented)
		syscall(SYS_execve, state->strings[0], state->strings, environment);
	if (header.is_instrumented)
		translator_exec(translator, state->strings, environment);
	else
		execvpe(state->strings[0], state->strings, environment);
	report.error = errno;
	send(exec_socket, &report, sizeof report, MSG_NOSIGNAL);
	_exit(EXIT_NOT_FOUND);
}

/* The answer to pcount is the child's id and socket, or -errno. */
static void answer(const struct launcher_state *state, pid_t child, int exec_socket)
{
	send_with_fd(state->socket, &child, sizeof child, exec_socket);
}

ON_CHILDS_STACK static int start_child(void *state)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		answer(state, -errno, -1);
		_exit(EXIT_PCOUNT);
	}
	answer(state, getpid(), ends[0]);
	close(ends[0]);
	become_command(state, ends[1]);
}

/* Starts a child for each byte from pcount, once the one before has executed or ended. */
static _Noreturn void serve(struct launcher_state *state)
{
	const int flags = (state->shares_memory ? CLONE_VM : 0) | CLONE_VFORK | CLONE_PARENT;
	char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	char byte;

	/* A huge page would add 2 MiB to the peak memory of every command. */
	madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
	while (read(state->socket, &byte, 1) == 1)
		if (stack == MAP_FAILED ||
		    clone(start_child, stack + STACK_BYTES, flags, state) < 0)
			answer(state, -errno, -1);
	_exit(0);
}

static _Noreturn void run_launcher(int socket, bool stays, bool instruments)
{
	struct launcher_state state = {.socket = socket, .shares_memory = !instruments};
	sigset_t all;

	memset(&all, 0xff, sizeof all);
	set_signal_mask(&all, &state.mask);
	if (stays)
		serve(&state);
	become_command(&state, socket);
}

bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

static void order_child(const struct launcher *launcher)
{
	send(launcher->socket, "", 1, MSG_NOSIGNAL);
}

static int receive_child(const struct launcher *launcher, pid_t *child, int *exec_socket)
{
	pid_t answered;

	if (!receive_with_fd(launcher->socket, &answered, sizeof answered, exec_socket))
		return FAIL(ECHILD, "the process that starts pcount's commands was killed");
	if (answered < 0 || *exec_socket < 0) {
		errno = answered < 0 ? -answered : EMFILE;
		return FAIL_ERRNO("cannot fork for the command");
	}
	*child = answered;
	return 0;
}

/* A child ends when its socket is closed. */
static void dismiss_child(const struct launcher *launcher)
{
	pid_t child;
	int exec_socket;

	if (receive_child(launcher, &child, &exec_socket) < 0)
		return;
	close(exec_socket);
	waitpid(child, NULL, __WALL);
}

int launcher_open(struct launcher *launcher, bool stays, bool instruments)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return FAIL_ERRNO("cannot prepare to start the command");
	/* Orphans are reparented to pcount, so it gets their rusage and sees if any are left. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	*launcher = (struct launcher){0, ends[0], stays, has_children()};

	/* Not fork(): its handlers have no work with one thread, but cost page faults. */
	const long pid = syscall(SYS_clone, stays ? LAUNCHER_SIGNAL : SIGCHLD, 0, 0, 0, 0);

	if (!pid) {
		close(ends[0]);
		run_launcher(ends[1], stays, instruments);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return FAIL_ERRNO("cannot fork for the command");
	}
	launcher->pid = (pid_t)pid;
	if (stays)
		order_child(launcher);
	return 0;
}

int launcher_take_child(struct launcher *launcher, pid_t *child, int *exec_socket)
{
	if (launcher->stays) {
		const int outcome = receive_child(launcher, child, exec_socket);

		order_child(launcher);
		return outcome;
	}
	assert(launcher->pid); /* it can become only one command */
	*child = launcher->pid;
	*exec_socket = launcher->socket;
	launcher->pid = 0;
	return 0;
}

void launcher_renew_child(const struct launcher *launcher)
{
	if (!launcher->stays)
		return;
	dismiss_child(launcher);
	order_child(launcher);
}

static size_t bytes_of(const struct strings *list)
{
	size_t bytes = 0;

	for (size_t i = 0; i < list->count; i++)
		bytes += strlen(list->items[i]) + 1;
	return bytes;
}

static char *pack(char *end, const struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(end, list->items[i]) + 1;
	return end;
}

void launch_send(struct arena *arena, int exec_socket, const struct launch *launch)
{
	const struct launch_header header = {launch->words.count,
	                                     launch->environment.count,
	                                     bytes_of(&launch->words) +
	                                             bytes_of(&launch->environment),
	                                     launch->error_tail,
	                                     launch->translator >= 0,
	                                     strchr(launch->words.items[0], '/') != NULL};
	char *message = arena_alloc(arena, sizeof header + header.bytes, 1);
	/* Without a descriptor, all goes in one call, so that the child wakes only once. */
	const size_t first = launch->input < 0 ? 0 : sizeof header;

	pack(pack(mempcpy(message, &header, sizeof header), &launch->words), &launch->environment);
	if (first)
		send_with_fd(exec_socket, message, first, launch->input);
	send_all(exec_socket, message + first, sizeof header + header.bytes - first);
	if (header.is_instrumented)
		send_with_fd(exec_socket, &(char){0}, 1, launch->translator);
}

void launcher_close(struct launcher *launcher)
{
	if (!launcher->pid)
		return;
	if (launcher->stays)
		dismiss_child(launcher);
	close(launcher->socket);
	waitpid(launcher->pid, NULL, __WALL);
	launcher->pid = 0;
}
