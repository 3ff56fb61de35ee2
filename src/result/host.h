#pragma once

#include "result/result.h"

/* This machine, and this process's place in an MPI or Slurm job. */
struct host host_describe(struct machine *machine);
