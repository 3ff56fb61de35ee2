/* Repeated and compared runs. */
#pragma once

#include "run/session.h"

/*
 * Makes the runs that request.repeat asks for (one, if it asks for nothing), and folds them into
 * one result with its comparisons and gates. The result's exit is that of the run that ended the
 * series.
 */
int series_run(struct session *session, const struct request *request, struct arena *arena,
               struct result *result);
/* --from: loads the saved runs, and applies request.repeat's baseline and gates. */
int series_load(const struct strings *paths, const struct request *request, struct arena *arena,
                struct result *result);
/* EXIT_PCOUNT if a gate could not be judged, EXIT_GATE if one failed, else 0. */
int series_gate_status(const struct result *result);
