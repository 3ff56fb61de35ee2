/* Finds what a name's markers cost, by calling them around nothing. */
#pragma once

#include "lib/recorder.h"

/* Also touches all the memory that later calls will. The mark must not be open. */
void calibrate(struct recorder *recorder, struct mark *mark, const char *name);
/* Whether the costs have changed, or a group that was waiting at the last try has run since. */
bool calibration_is_due(const struct recorder *recorder, const struct mark *mark);
