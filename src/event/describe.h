/* The words that go with an event's encodings. */
#pragma once

#include "event/catalog.h"

/* Fills in the code, the generic name, a clock's unit, and the description if no table gave one. */
void describe_event(struct catalog *catalog, const struct spec *spec, struct event *event);
