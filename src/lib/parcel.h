/* A plan in one block of bytes, for another process of the same version to open. */
#pragma once

#include "counter/plan.h"

enum { PARCEL_BYTES = 1 << 20 };

struct parcel {
	size_t size;          /* of the objects, which begin with the plan */
	size_t pointer_count; /* the places of their pointers follow them */
	_Alignas(max_align_t) char bytes[PARCEL_BYTES];
};

/* Takes what counters_open() and meter_make() need: no catalog, metrics or texts but names. */
int parcel_pack(const struct plan *plan, struct parcel *parcel);
struct plan *parcel_unpack(struct arena *arena, const struct parcel *parcel);
