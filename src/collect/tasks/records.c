#include "collect/tasks/records.h"

#include "base/error.h"
#include "counter/attr.h"
#include "sys/files.h"

/* The task rings are sized as if each CPU had this many, to leave room for others. */
enum { FIRST_RINGS_PER_CPU = 8 };

pid_t tgid_of(pid_t thread)
{
	return (pid_t)sys_read_labelled(0, "\nTgid:", LIVE_ROOT, "/proc/%d/status", thread);
}

int records_add_ring(struct records *records, const struct ring_use *use, size_t bytes)
{
	int outcome;

	while ((outcome = rings_add(&records->rings, use, bytes)) == -ENOMEM &&
	       bytes > (size_t)getpagesize())
		bytes /= 2;
	return outcome;
}

void records_close_rings(struct records *records, struct cpu_rings *rings)
{
	rings_remove(&records->rings, rings);
	perf_fds_close(&rings->fds);
}

static int open_ring(struct records *records, struct cpu_rings *rings, size_t cpu_index)
{
	struct perf_event_attr attr = dummy_attr();

	rings_prepare(&attr);
	attr.disabled = attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(rings->bytes / 8);
	if (rings == &records->task_rings && records->wakeup_bytes)
		attr.wakeup_watermark = MIN(attr.wakeup_watermark, records->wakeup_bytes);

	const int fd = perf_fds_add(records->collector.pass->arena, &rings->fds,
	                            perf_open(&attr, 0, records->cpus->ids[cpu_index], -1, 0));

	if (fd < 0)
		return FAIL(-fd, "cannot open a ring buffer: %s", strerror(-fd));
	return rings_add(&records->rings, &(struct ring_use){fd, rings, cpu_index, &rings->losses},
	                 rings->bytes);
}

int records_open_rings(struct records *records, struct cpu_rings *rings, size_t bytes)
{
	int outcome = 0;

	if (records->rings.fd < 0)
		TRY(rings_open(&records->rings, records->collector.pass->arena));
	rings->bytes = bytes;
	for (size_t i = 0; i < records->cpus->count && !outcome; i++)
		outcome = open_ring(records, rings, i);
	if (outcome)
		records_close_rings(records, rings);
	return outcome;
}

int records_share_ring(int fd, int ring_fd)
{
	const int error = -perf_redirect(fd, ring_fd);

	return error ? FAIL(error, "cannot share a ring buffer: %s", strerror(error)) : 0;
}

int records_attach(const struct records *records, const struct cpu_rings *rings, int fd, int cpu)
{
	return records_share_ring(fd, rings->fds.items[cpulist_find(records->cpus, cpu)]);
}

int records_open_events(struct records *records, const struct cpu_rings *rings,
                        const struct perf_event_attr *attr, int cpu, bool whole_cpu,
                        struct perf_fds *fds)
{
	const struct pass *pass = records->collector.pass;
	struct perf_event_attr own = *attr;

	whole_cpu |= pass->target->kind == TARGET_CPUS;
	own.inherit = !whole_cpu && records->follows_descendants;
	for (size_t i = 0; i < (whole_cpu ? 1 : pass->sites.pid_count); i++) {
		const int fd = perf_open(&own, whole_cpu ? -1 : pass->sites.pids[i], cpu, -1, 0);

		if (fd == -ESRCH) /* the thread has exited */
			continue;
		if (fd < 0)
			return FAIL(-fd, "cannot follow the threads: %s%s", strerror(-fd),
			            fd == -EMFILE ? "; raise ulimit -n" : "");
		perf_fds_add(pass->arena, fds, fd);
		TRY(records_attach(records, rings, fd, cpu));
	}
	return 0;
}

static int open_task_rings(struct records *records)
{
	size_t bytes = ring_size_for(FIRST_RINGS_PER_CPU * records->cpus->count);
	int outcome;

	while ((outcome = records_open_rings(records, &records->task_rings, bytes)) == -ENOMEM &&
	       bytes > (size_t)getpagesize())
		bytes /= 2;
	return outcome;
}

/* Tasks and mappings must be known when counting begins, so these events run from the start. */
static int open_records(struct collector *self)
{
	struct records *records = (struct records *)self;
	struct perf_event_attr attr = dummy_attr();

	if (!records->task_rings.fds.count)
		TRY(open_task_rings(records));
	self->fd = records->rings.fd;
	records->follows_descendants |= self->pass->sites.inherit;
	rings_prepare(&attr);
	attr.task = attr.comm = attr.comm_exec = 1;
	attr.mmap = attr.mmap2 = records->wants_mappings;
	for (size_t i = 0; i < records->cpus->count; i++)
		TRY(records_open_events(records, &records->task_rings, &attr, records->cpus->ids[i],
		                        false, &records->task_events));
	return 0;
}

static void publish(void *context, const struct record *record)
{
	const struct records *records = context;

	for (size_t i = 0; i < records->subscriber_count; i++)
		records->subscribers[i].on_record(records->subscribers[i].context, record);
}

void records_drain(struct records *records, bool is_last)
{
	rings_drain(&records->rings, is_last, publish, records);
	for (size_t i = 0; i < records->subscriber_count; i++)
		if (records->subscribers[i].on_drained)
			records->subscribers[i].on_drained(records->subscribers[i].context);
}

static void drain(struct collector *self)
{
	records_drain((struct records *)self, false);
}

/* The times of records must be converted before a pause is taken out of the pass's time. */
static void on_switch(struct collector *self, bool on)
{
	if (on)
		drain(self);
}

/* The subscribers have closed their shared rings by now. */
static void close_records(struct collector *self)
{
	struct records *records = (struct records *)self;

	perf_fds_close(&records->task_events);
	records_close_rings(records, &records->task_rings);
	rings_close(&records->rings);
}

struct records *records_of(struct pass *pass)
{
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->open == open_records)
			return (struct records *)pass->collectors[i];

	struct records *records = collector_add(pass, sizeof *records,
	                                        (struct collector){.open = open_records,
	                                                           .on_switch = on_switch,
	                                                           .ready = drain,
	                                                           .close = close_records});

	records->rings.fd = -1;
	records->cpus = pass->target->kind == TARGET_CPUS ? &pass->target->cpus
	                                                  : machine_online(pass->machine);
	return records;
}

void records_subscribe(struct records *records, struct subscriber subscriber)
{
	*ARENA_PUSH(records->collector.pass->arena, records->subscribers,
	            records->subscriber_count) = subscriber;
}
