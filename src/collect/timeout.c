/* The collector for --timeout, which either ends a run or fails it. */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>

#include "collect/collector.h"
#include "sys/clock.h"
#include "sys/files.h"

struct timeout {
	struct collector collector;
	uint64_t timeout_ns;
	bool fails, sent_sigterm;
};

static int open_timer(struct collector *self)
{
	self->fd = timer_open();
	return MIN(self->fd, 0);
}

static void start(struct collector *self, uint64_t start_ns)
{
	timer_set(self->fd, start_ns + ((struct timeout *)self)->timeout_ns, 0);
}

/* Reports the command as successful if it ended by the signal that the user asked for. */
static void finish(struct collector *self)
{
	struct result *result = self->pass->result;

	if (((struct timeout *)self)->sent_sigterm && result->exit_signal == SIGTERM)
		result->exit_code = result->exit_signal = 0;
}

/* Each process is stopped first, so that it starts no child after its children were listed. */
static void kill_tree(struct arena *arena, pid_t process)
{
	kill(process, SIGSTOP);

	const struct strings threads = sys_list(arena, LIVE_ROOT, "/proc/%d/task", process);

	for (size_t i = 0; i < threads.count; i++) {
		char *children = sys_read(arena, LIVE_ROOT, "/proc/%d/task/%s/children", process,
		                          threads.items[i]);

		for (pid_t child; children && (child = (pid_t)strtol(children, &children, 10)) > 0;)
			kill_tree(arena, child);
	}
	kill(process, SIGKILL);
}

static void expire(struct collector *self)
{
	struct timeout *timeout = (struct timeout *)self;
	struct pass *pass = self->pass;

	close(self->fd);
	self->fd = -1;
	if (timeout->fails) {
		assert(pass->command.pid > 0);
		pass->command.timed_out = true;
		kill_tree(pass->arena, pass->command.pid);
		return;
	}
	timeout->sent_sigterm = pass->is_over = true;
	if (pass->command.pid)
		kill(pass->command.pid, SIGTERM);
}

void timeout_add(struct pass *pass, uint64_t timeout_ns, bool fails)
{
	struct timeout *timeout = collector_add(pass, sizeof *timeout,
	                                        (struct collector){.open = open_timer,
	                                                           .start = start,
	                                                           .ready = expire,
	                                                           .finish = finish,
	                                                           .close = collector_close_fd});

	timeout->timeout_ns = timeout_ns;
	timeout->fails = fails;
}
