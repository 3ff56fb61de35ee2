/* Questions about the machine, answered on stdout. */
#pragma once

#include "run/request.h"

/* pattern may be NULL. With a NULL trial nothing is opened. */
int inspect_events(struct machine *machine, const struct choice *choice, const char *pattern,
                   event_probe *probe, bool json);
int inspect_groups(struct machine *machine, const struct choice *choice, const char *pattern,
                   event_probe *probe, bool json);
int inspect_request(struct machine *machine, const struct request *request);
int inspect_topology(struct machine *machine, bool json);
int inspect_doctor(struct machine *machine);
