/* --topology --json. */
#pragma once

#include "machine/machine.h"

void topology_print_json(struct machine *machine);
