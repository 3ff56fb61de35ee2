/* The collectors for --timeout. perf stat's ends a run, and pcount's own fails it. */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>

#include "collect/collector.h"
#include "sys/clock.h"
#include "sys/files.h"

struct timeout {
	struct collector collector;
	uint64_t timeout_ns;
	bool has_expired;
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

static void expire(struct collector *self)
{
	close(self->fd);
	self->fd = -1;
	((struct timeout *)self)->has_expired = self->pass->is_over = true;
	if (self->pass->command.pid)
		kill(self->pass->command.pid, SIGTERM);
}

/* Reports the command as successful if it ended by the signal that the user asked for. */
static void finish(struct collector *self)
{
	struct result *result = self->pass->result;

	if (((struct timeout *)self)->has_expired && result->exit_signal == SIGTERM)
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

static void kill_command(struct collector *self)
{
	close(self->fd);
	self->fd = -1;
	assert(self->pass->command.pid > 0);
	self->pass->command.timed_out = true;
	kill_tree(self->pass->arena, self->pass->command.pid);
}

static void add(struct pass *pass, uint64_t timeout_ns, void (*on_expiry)(struct collector *))
{
	struct timeout *timeout = collector_add(pass, sizeof *timeout,
	                                        (struct collector){.open = open_timer,
	                                                           .start = start,
	                                                           .ready = on_expiry,
	                                                           .finish = finish,
	                                                           .close = collector_close_fd});

	timeout->timeout_ns = timeout_ns;
}

void timeout_add(struct pass *pass, uint64_t timeout_ns)
{
	add(pass, timeout_ns, expire);
}

void time_limit_add(struct pass *pass, uint64_t timeout_ns)
{
	add(pass, timeout_ns, kill_command);
}
