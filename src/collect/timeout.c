/* The collector for perf stat's --timeout. */
#include <signal.h>

#include "collect/collector.h"
#include "sys/clock.h"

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

/* The user asked for that signal, so the command has not failed. */
static void finish(struct collector *self)
{
	struct result *result = self->pass->result;

	if (((struct timeout *)self)->has_expired && result->exit_signal == SIGTERM)
		result->exit_code = result->exit_signal = 0;
}

void timeout_add(struct pass *pass, uint64_t timeout_ns)
{
	struct timeout *timeout = collector_add(pass, sizeof *timeout,
	                                        (struct collector){.open = open_timer,
	                                                           .start = start,
	                                                           .ready = expire,
	                                                           .finish = finish,
	                                                           .close = collector_close_fd});

	timeout->timeout_ns = timeout_ns;
}
