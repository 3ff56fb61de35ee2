#include "run/loop.h"

#include <poll.h>

#include "base/error.h"
#include "collect/source.h"
#include "sys/clock.h"
#include "translate/translator.h"

/* What the loop polls. The collectors' descriptors follow. */
enum { POLL_SIGNALS, POLL_EXEC, POLL_COLLECTORS };

int loop_open(struct loop *loop, const struct strings *command)
{
	const struct pass *pass = &loop->pass;

	if (command->count)
		TRY(child_fork(loop, command));
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->open)
			TRY(pass->collectors[i]->open(pass->collectors[i]));
	if (pass->sources)
		sources_choose(&loop->pass);
	return 0;
}

static void start_collectors(const struct pass *pass, uint64_t start_ns)
{
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->start)
			pass->collectors[i]->start(pass->collectors[i], start_ns);
}

static int confirm_start(struct loop *loop)
{
	if (loop->child.exec_socket < 0)
		return 0;
	TRY(child_confirm_start(loop));
	start_collectors(&loop->pass, loop->pass.command.start_ns);
	return 0;
}

/* Waits for something to happen, and deals with it. Returns 1 if the pass goes on. */
static int serve(struct loop *loop, struct pollfd *fds)
{
	const struct pass *pass = &loop->pass;
	struct pending_signals pending = {0};

	fds[POLL_SIGNALS] = (struct pollfd){loop->signals->fd, POLLIN, 0};
	fds[POLL_EXEC] = (struct pollfd){loop->child.exec_socket, 0, 0};
	for (size_t i = 0; i < pass->collector_count; i++)
		fds[POLL_COLLECTORS + i] =
			(struct pollfd){pass->collectors[i]->fd,
		                        pass->collectors[i]->waits_to_write ? POLLOUT : POLLIN, 0};
	if (poll(fds, POLL_COLLECTORS + pass->collector_count, -1) < 0)
		return errno == EINTR ? 1 : FAIL_ERRNO("cannot wait");
	if (fds[POLL_SIGNALS].revents)
		pending = signals_take(loop->signals, pass->command.pid, false);
	loop->child.signalled = pending.sender;
	if (pending.child && pass->command.pid)
		TRY(child_reap(loop));
	if (fds[POLL_EXEC].revents)
		TRY(confirm_start(loop));
	if (loop->child.ended)
		return 0;
	for (size_t i = 0; i < pass->collector_count; i++)
		if (fds[POLL_COLLECTORS + i].revents)
			pass->collectors[i]->ready(pass->collectors[i]);
	return pass->command.pid || !(pending.end || pass->is_over);
}

static int start(struct loop *loop)
{
	const struct pass *pass = &loop->pass;

	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->enable)
			TRY(pass->collectors[i]->enable(pass->collectors[i]));
	if (!pass->command.pid) {
		start_collectors(pass, monotonic_ns());
		return 0;
	}
	signals_take(loop->signals, pass->command.pid, true);
	loop->child.launch.translator =
		pass->translator ? translator_descriptor(pass->translator) : -1;
	launch_send(pass->arena, loop->child.exec_socket, &loop->child.launch);
	/* If the child died while it waited, its SIGCHLD has just been taken. */
	return child_reap(loop);
}

int loop_run(struct loop *loop)
{
	const struct pass *pass = &loop->pass;
	struct pollfd *fds =
		ARENA_NEW(pass->arena, struct pollfd, POLL_COLLECTORS + pass->collector_count);
	int outcome;

	TRY(start(loop));
	while (!loop->child.ended && (outcome = serve(loop, fds)))
		TRY(outcome);
	TRY(confirm_start(loop));
	for (size_t i = pass->collector_count; i--;)
		if (pass->collectors[i]->stop)
			pass->collectors[i]->stop(pass->collectors[i]);
	return pass->failure ? FAIL(EIO, "%s", pass->failure) : 0;
}

void loop_finish(struct loop *loop)
{
	const struct pass *pass = &loop->pass;

	sources_finish(pass);
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->finish)
			pass->collectors[i]->finish(pass->collectors[i]);
}

void loop_close(struct loop *loop)
{
	const struct pass *pass = &loop->pass;

	child_close(loop);
	for (size_t i = pass->collector_count; i--;)
		if (pass->collectors[i]->close)
			pass->collectors[i]->close(pass->collectors[i]);
}
