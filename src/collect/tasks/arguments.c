/*
 * The collector that reads the arguments of each process from /proc, since no record has them. The
 * kernel reports an exec before it has set them up, so an empty file is tried again.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "collect/tasks/tasks.h"
#include "sys/clock.h"

enum { MOST_ARGUMENT_BYTES = 32 << 10 };
/* The tries are further and further apart, between these times after the exec. */
enum { FIRST_TRY_US = 100, LAST_TRY_MS = 1000 };

struct recent_exec {
	const struct task *task;
	struct strings *arguments; /* to be filled in */
	uint64_t time_ns;
};

struct argument_reader {
	struct collector collector;
	struct recent_exec *waiting;
	size_t waiting_count;
};

/* False if there are none yet. A last argument that is cut off is left out. */
static bool read_arguments(struct arena *arena, pid_t process, struct strings *arguments)
{
	char path[32], bytes[MOST_ARGUMENT_BYTES];

	snprintf(path, sizeof path, "/proc/%d/cmdline", process);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return true;

	const ssize_t got = read(fd, bytes, sizeof bytes);
	const char *const end = bytes + MAX(got, 0);

	close(fd);
	for (const char *word = bytes, *nul; (nul = memchr(word, 0, (size_t)(end - word)));
	     word = nul + 1)
		strings_add(arena, arguments, arena_strdup(arena, word));
	return got != 0;
}

static void try_waiting(struct collector *self)
{
	struct argument_reader *reader = (struct argument_reader *)self;
	const uint64_t now_ns = monotonic_ns();
	uint64_t pause_ns = UINT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < reader->waiting_count; i++) {
		const struct recent_exec exec = reader->waiting[i];
		const uint64_t age_ns = now_ns - MIN(exec.time_ns, now_ns);

		if (exec.task->arguments != exec.arguments ||
		    read_arguments(self->pass->result->arena, exec.task->id, exec.arguments) ||
		    age_ns > LAST_TRY_MS * NS_PER_MS)
			continue;
		reader->waiting[kept++] = exec;
		pause_ns = MIN(pause_ns, MAX(age_ns / 2, FIRST_TRY_US * NS_PER_US));
	}
	reader->waiting_count = kept;
	timer_set(self->fd, kept ? monotonic_ns() + pause_ns : 0, 0);
}

/* The loop reads them after the whole batch of records, which may hold a later exec. */
static void on_exec(struct collector *self, struct task *task, uint64_t time_ns)
{
	struct argument_reader *reader = (struct argument_reader *)self;
	const struct pass *pass = self->pass;
	const bool is_command = task->id == pass->command.pid && !task->arguments;

	task->arguments = ARENA_NEW(pass->arena, struct strings, 1);
	if (is_command) {
		*task->arguments = pass->result->command;
		return;
	}
	*ARENA_PUSH(pass->arena, reader->waiting, reader->waiting_count) =
		(struct recent_exec){task, task->arguments, time_ns};
	timer_set(self->fd, monotonic_ns(), 0);
}

static int open_reader(struct collector *self)
{
	const struct pass *pass = self->pass;

	for (size_t i = 0; pass->target->kind == TARGET_TASKS && i < pass->tasks->root_count; i++) {
		struct task *root = pass->tasks->all[i];

		if (root->leader != root)
			continue;
		root->arguments = ARENA_NEW(pass->arena, struct strings, 1);
		read_arguments(pass->result->arena, root->id, root->arguments);
	}
	self->fd = timer_open();
	return MIN(self->fd, 0);
}

void arguments_add(struct pass *pass)
{
	pass->tasks->records->wakeup_bytes = 1;
	pass->tasks->on_exec = on_exec;
	pass->tasks->exec_collector = collector_add(
		pass, sizeof(struct argument_reader),
		(struct collector){
			.open = open_reader, .ready = try_waiting, .close = collector_close_fd});
}
