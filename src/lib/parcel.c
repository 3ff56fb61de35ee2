#include "lib/parcel.h"

#include <string.h>

#include "base/error.h"

enum { ALIGNMENT = _Alignof(max_align_t) };

struct packed {
	uintptr_t origin;
	size_t size, place;
};

struct packer {
	struct arena arena;
	struct parcel *parcel;
	struct packed *objects;
	size_t object_count;
	size_t *pointers;
	bool full;
};

/* The copy, or NULL if there is no room. */
static void *append(struct packer *packer, const void *object, size_t size)
{
	struct parcel *parcel = packer->parcel;
	const size_t padded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	char *copy = parcel->bytes + parcel->size;

	packer->full |= padded > PARCEL_BYTES - parcel->size;
	if (packer->full)
		return NULL;
	*ARENA_PUSH(&packer->arena, packer->objects, packer->object_count) =
		(struct packed){(uintptr_t)object, size, parcel->size};
	parcel->size += padded;
	return memcpy(copy, object, size);
}

static size_t place_of(const struct packer *packer, const void *object, size_t size)
{
	for (size_t i = 0; i < packer->object_count; i++) {
		const struct packed *packed = &packer->objects[i];
		const size_t offset = (uintptr_t)object - packed->origin;

		if (offset < packed->size && size <= packed->size - offset)
			return packed->place + offset;
	}
	return NO_INDEX;
}

/*
 * Packs what a pointer in the parcel points at, and turns the pointer into its place. Gives the
 * copy if it is new, since its own pointers must then be followed.
 */
static void *follow(struct packer *packer, void *pointer, size_t size)
{
	const void *object;

	memcpy(&object, pointer, sizeof object);
	if (!object)
		return NULL;

	size_t place = place_of(packer, object, size);
	void *copy = NULL;

	if (place == NO_INDEX) {
		place = packer->parcel->size;
		copy = append(packer, object, size);
	}
	memcpy(pointer, &place, sizeof place);
	*ARENA_PUSH(&packer->arena, packer->pointers, packer->parcel->pointer_count) =
		(size_t)((char *)pointer - packer->parcel->bytes);
	return copy;
}

#define FOLLOW(packer, pointer, count) \
	follow(packer, (void *)&(pointer), (count) * sizeof *(pointer))

static void follow_text(struct packer *packer, const char **text)
{
	if (*text)
		FOLLOW(packer, *text, strlen(*text) + 1);
}

static void pack_pmu(struct packer *packer, struct pmu *pmu)
{
	if (!pmu)
		return;
	follow_text(packer, &pmu->name);
	FOLLOW(packer, pmu->cpus.ids, pmu->cpus.count);
}

static void pack_encodings(struct packer *packer, struct encoding *encodings, size_t count)
{
	for (size_t i = 0; encodings && i < count; i++) {
		pack_pmu(packer, FOLLOW(packer, encodings[i].pmu, 1));
		pack_encodings(packer, FOLLOW(packer, encodings[i].leader, 1), 1);
	}
}

static void pack_selection(struct packer *packer, struct selection *selection)
{
	*selection = (struct selection){.events = selection->events,
	                                .event_count = selection->event_count};

	struct event *events = FOLLOW(packer, selection->events, selection->event_count);

	for (size_t i = 0; events && i < selection->event_count; i++) {
		struct event *event = &events[i];

		event->description = event->code = event->unit = event->absent = NULL;
		follow_text(packer, &event->name);
		pack_encodings(packer, FOLLOW(packer, event->encodings, event->encoding_count),
		               event->encoding_count);
	}
}

static void pack_group(struct packer *packer, struct counter_group *group)
{
	struct member *members = FOLLOW(packer, group->members, group->member_count);

	pack_pmu(packer, FOLLOW(packer, group->pmu, 1));
	for (size_t i = 0; members && i < group->member_count; i++)
		pack_encodings(packer, FOLLOW(packer, members[i].encoding, 1), 1);
}

static void pack_plan(struct packer *packer, struct plan *plan)
{
	const size_t event_count = plan->selection->event_count;

	pack_selection(packer, FOLLOW(packer, plan->selection, 1));

	struct access *access = FOLLOW(packer, plan->access, event_count);
	struct counter_group *groups = FOLLOW(packer, plan->groups, plan->group_count);

	for (size_t i = 0; access && i < event_count; i++)
		access[i].reason = NULL;
	for (size_t i = 0; groups && i < plan->group_count; i++)
		pack_group(packer, &groups[i]);
}

int parcel_pack(const struct plan *plan, struct parcel *parcel)
{
	struct packer packer = {.parcel = parcel};

	pack_plan(&packer, append(&packer, plan, sizeof *plan));

	const size_t size = parcel->size;

	append(&packer, packer.pointers, parcel->pointer_count * sizeof *packer.pointers);
	parcel->size = size;
	arena_free(&packer.arena);
	return packer.full ? FAIL(E2BIG, "too many events for regions") : 0;
}

struct plan *parcel_unpack(struct arena *arena, const struct parcel *parcel)
{
	char *bytes = arena_copy(arena, parcel->bytes, parcel->size, 1);
	const size_t *pointers = (const void *)(parcel->bytes + parcel->size);
	struct plan *plan = (void *)bytes;

	for (size_t i = 0; i < parcel->pointer_count; i++) {
		uintptr_t pointer;

		memcpy(&pointer, bytes + pointers[i], sizeof pointer);
		pointer += (uintptr_t)bytes;
		memcpy(bytes + pointers[i], &pointer, sizeof pointer);
	}
	plan->selection->arena = arena;
	return plan;
}
