/* Describes the host from uname(2) and the environment that job launchers set. */
#include "machine/host.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/text.h"

/* MPI launchers come first: under one, Slurm's variables count its daemons and not the ranks. */
static const struct {
	const char *rank, *size;
} launchers[] = {
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"PMIX_RANK", "SLURM_NTASKS"},
	{"SLURM_PROCID", "SLURM_NTASKS"},
};

static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                            "PMIX_NAMESPACE"};

/* The whole number in an environment variable, or -1. */
static long number_in(const char *variable)
{
	const char *text = getenv(variable);
	char *end;

	if (!text)
		return -1;

	const long number = strtol(text, &end, 10);

	return end == text || *end || number < 0 || number > INT_MAX ? -1 : number;
}

/* Slurm gives a batch script a rank too, though it is one process and no step of the job. */
static bool is_batch_script(const char *rank_variable)
{
	return starts_with(rank_variable, "SLURM") && getenv("SLURM_SUBMIT_DIR") &&
	       !getenv("SLURM_STEP_ID");
}

struct host host_describe(struct machine *machine)
{
	const struct cpu_identity *identity = machine_identity(machine);
	struct utsname system;

	uname(&system);

	struct host host = {.name = arena_strdup(machine->arena, system.nodename),
	                    .cpu = identity->name,
	                    .kernel = arena_strdup(machine->arena, system.release),
	                    .mhz = identity->mhz,
	                    .rank = -1};

	for (size_t i = 0; host.rank < 0 && i < LENGTH(launchers); i++) {
		host.rank = is_batch_script(launchers[i].rank) ? -1 : number_in(launchers[i].rank);
		host.ranks = host.rank < 0 ? -1 : number_in(launchers[i].size);
	}
	for (size_t i = 0; !host.job && i < LENGTH(job_variables); i++)
		host.job = getenv(job_variables[i]);
	return host;
}
