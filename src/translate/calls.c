/* Under --function, tells the command's threads where the functions are, and takes their calls. */
#include "translate/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/clock.h"
#include "translate/host.h"
#include "translate/shared_calls.h"

struct call_service {
	struct translator *translator;
	struct call_listener *listener;
	struct slot_calls **slots;
	size_t slot_count;
	int event_fd;
	pthread_t waiter;
	atomic_bool is_open;
};

static void wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

/* The command can only wake a futex, which poll() cannot wait for. So a thread passes it on. */
static void *pass_wakeups_on(void *context)
{
	struct call_service *service = context;
	_Atomic uint32_t *wakeups = &service->translator->shared->wakeups;

	for (uint32_t seen = *wakeups; service->is_open; seen = *wakeups) {
		eventfd_write(service->event_fd, 1);
		syscall(SYS_futex, wakeups, FUTEX_WAIT, seen, NULL);
	}
	return NULL;
}

int call_service_open(struct call_service **opened, struct translator *translator,
                      struct call_listener *listener)
{
	struct call_service *service = *opened =
		ARENA_NEW(translator->arena, struct call_service, 1);
	const struct flock range = {.l_type = F_WRLCK, .l_start = LISTENER_LOCK, .l_len = 1};

	service->translator = translator;
	service->listener = listener;
	service->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (service->event_fd < 0 || fcntl(translator->fd, F_SETLK, &range))
		return FAIL_ERRNO("--function cannot listen to the command");
	service->is_open = true;
	if ((errno = pthread_create(&service->waiter, NULL, pass_wakeups_on, service))) {
		service->is_open = false;
		return FAIL_ERRNO("--function cannot start a thread");
	}
	return service->event_fd;
}

/* The kernel names the holder of the slot's lock, as pcount's PID namespace knows it. */
static pid_t process_of_slot(const struct translator *translator, size_t slot)
{
	struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)slot, .l_len = 1};

	fcntl(translator->fd, F_GETLK, &range);
	return range.l_pid;
}

static void serve_slot(struct call_service *service, size_t slot)
{
	struct slot_calls *calls = service->slots[slot];
	struct call_listener *listener = service->listener;
	const bool is_waiting = calls->is_waiting;
	const uint64_t written = calls->written;

	for (uint64_t i = MAX(calls->read, written - MIN(written, CALL_RING)); i < written; i++)
		if (calls->ring[i % CALL_RING].function < MOST_FUNCTIONS)
			listener->add_call(listener, slot, &calls->ring[i % CALL_RING]);
	calls->read = written;
	if (!is_waiting)
		return;
	if (calls->program_entry)
		calls->hook_count = (uint32_t)listener->find_hooks(
			listener, process_of_slot(service->translator, slot), calls->program_entry,
			calls->hooks, MOST_HOOKS);
	calls->is_waiting = false;
	wake(&calls->is_waiting);
}

void call_service_run(struct call_service *service)
{
	struct translator *translator = service->translator;
	eventfd_t wakeups;

	eventfd_read(service->event_fd, &wakeups);
	map_new_slots(translator);
	while (service->slot_count < translator->slot_count) {
		const uint64_t offset = SHARED_CALLS + service->slot_count * SLOT_SPACING;

		*ARENA_PUSH(translator->arena, service->slots, service->slot_count) =
			map_shared_file(translator->fd, offset, sizeof **service->slots);
	}
	for (size_t i = 0; i < service->slot_count; i++)
		serve_slot(service, i);
}

void call_service_finish(struct call_service *service)
{
	call_service_run(service);
	for (size_t i = 0; i < service->slot_count; i++) {
		const struct slot *slot = &service->translator->slots[i];
		struct translator_call call = {.ending = CALL_NEVER_RETURNED};

		for (uint64_t set = service->slots[i]->inside; set; set &= set - 1) {
			read_call(slot, service->slots[i], (unsigned)__builtin_ctzll(set),
			          slot->task.end_ns ?: monotonic_ns(), &call);
			service->listener->add_call(service->listener, i, &call);
		}
	}
}

void call_service_close(struct call_service *service)
{
	if (!service)
		return;
	if (atomic_exchange(&service->is_open, false)) {
		service->translator->shared->wakeups++;
		wake(&service->translator->shared->wakeups);
		pthread_join(service->waiter, NULL);
	}
	for (size_t i = 0; i < service->slot_count; i++)
		munmap(service->slots[i], sizeof **service->slots);
	if (service->event_fd >= 0)
		close(service->event_fd);
}
