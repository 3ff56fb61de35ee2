/* Where a run was made: the machine, and the process's place in an MPI or Slurm job. */
#pragma once

#include "machine/machine.h"

struct host {
	const char *name, *cpu, *kernel;
	double mhz;       /* 0 if unknown */
	long rank, ranks; /* from the job's launcher; -1 if unknown */
	const char *job;  /* NULL if unknown */
	bool lacks_pmu;   /* hardware events were looked for, and the machine has none */
};

struct host host_describe(struct machine *machine);
