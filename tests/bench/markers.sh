#!/bin/sh
# What a begin and end pair costs, beside two bare group reads in the same run.
. "$(dirname "$0")/lib.sh"

SOFTWARE=task-clock,context-switches,cpu-migrations,page-faults

# The guest's clock counts instructions, and also waits. The kernel's very first open waits for
# some milliseconds, so an uncounted run comes first.
# shellcheck disable=SC2016 # for the guest's shell
in_guest 'export PCOUNT_EVENTS=cycles,instructions PCOUNT_OUTPUT=/dev/null
	cost() { build/tests/clients/marker-cost hardware 1 100 | sed "s/^/$1-/"; }
	cost warm-up
	cost kernel
	echo 1 >/proc/sys/kernel/perf_user_access
	cost user
	build/tests/clients/papi-sets cost' >guest
figure "markers, guest: two bare group reads" "$(field kernel-bare 2 guest)" instructions
target "markers, guest: a pair, by system calls" "$(field kernel-pair 2 guest)" '<=' 5340 instructions
target "markers, guest: a pair, from user space" "$(field user-pair 2 guest)" '<=' 450 instructions
target "markers, guest: the first pair, with all set-up" "$(field kernel-first 2 guest)" \
	'<=' 1100000 instructions
figure "PAPI_read, guest: from user space" "$(field PAPI_read 2 guest)" instructions
target "PAPI_read, guest: that over pcount_read" \
	"$(calc "$(field PAPI_read 2 guest) / $(field pcount_read 2 guest)")" '<=' 1.1

if [ "$(uname -m)" = x86_64 ]; then
	pcount --instrument -m -g FLOPS_DP -o report marker-cost none 1 1000 >cost
	target "markers: a pair under --instrument" "$(field pair 2 cost)" '<=' 1000 ns
fi

need_kernel_counting
for names in 1 1000; do
	pcount -m -sample 0 -e $SOFTWARE -o report marker-cost software $names 1000 >cost
	figure "markers: two bare group reads" "$(field bare 2 cost)" ns
	figure "markers: a pair, going round $names names" "$(field pair 2 cost)" ns
	target "markers: that pair over the bare reads" \
		"$(calc "$(field pair 2 cost) / $(field bare 2 cost)")" '<=' 1.15
done
marker-cost software 1 20000 >cost
target "markers: a pair when nothing is measuring" "$(field pair 2 cost)" '<=' 5 ns
