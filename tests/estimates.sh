#!/bin/sh
# For the tests and the benchmark of error bounds.

# Arm's event for instructions, under eight names.
EIGHT=r08:u,r008:u,r0008:u,r00008:u,r000008:u,r0000008:u,r00000008:u,r8:u

# coverage RUNS TRUTH EVENT ARGUMENT...: measures that often, and prints how many of the event's
# bounds cover the truth, then the median bound as a share of it.
coverage() {
	runs=$1 truth=$2 event=$3
	shift 3
	for _ in $(seq "$runs"); do
		pcount --json -o run.json "$@"
		awk -v name="\"$event\"," -v truth="$truth" '
			$1 == "\"name\":" { inside = $2 == name }
			inside && $1 == "\"value\":" { error = $2 - truth }
			inside && $1 == "\"error95\":" {
				printf "%f %d\n", $2 / truth, ($2 + 0 > 0 && error * error <= $2 * $2)
				exit
			}' run.json
	done | sort -n | awk '{ bound[NR] = $1; covered += $2 } END { print covered, bound[int((NR + 1) / 2)] }'
}

# exact_count EVENT COMMAND...
exact_count() {
	event=$1
	shift
	pcount -x, -o - -e "$event" "$@" | cut -d, -f1
}

# steps N WORD...: the words, N times over.
steps() {
	count=$1
	shift
	for _ in $(seq "$count"); do echo "$@"; done
}

# On the host: page faults have one turn in two.
rotated_faults() {
	runs=$1
	shift
	coverage "$runs" "$(exact_count page-faults work "$@")" page-faults \
		-sample 1000 -rotate 1 -e '{cs},{page-faults}' work "$@"
}

# In the guest: eight events share six counters. At 1000 Hz on its one CPU, pcount can fall into
# step with the kernel's timer, which then never finds the command running and rotates nothing.
shared_instructions() {
	runs=$1
	shift
	coverage "$runs" "$(exact_count r8:u "$@")" r8:u -sample 900 -e "$EIGHT" "$@"
}
