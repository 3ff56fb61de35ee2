#!/bin/sh
# What wrapping and sampling cost, beside perf stat with the same events.
# shellcheck disable=SC2086 # commands are split on purpose
. "$(dirname "$0")/lib.sh"
need perf taskset
need_kernel_counting

EVENTS=task-clock,page-faults,context-switches,cpu-migrations
TRUE=/bin/true

race 300 $TRUE "perf stat -e $EVENTS $TRUE" "pcount -e $EVENTS $TRUE" "pcount -g 0 -Stats 2 $TRUE" \
	"pcount --json $TRUE" "pcount-stat -e $EVENTS $TRUE" >raced
figure 'wall time added to true: perf stat' "$(added 2)" ms
target 'wall time added to true: pcount' "$(added 3)" '<=' "$(calc "$(added 2) / 6")" ms
target 'wall time added to true: pcount -g 0 -Stats 2' "$(added 4)" '<=' "$(calc "$(added 2) / 6")" ms
figure 'wall time added to true: pcount --json' "$(added 5)" ms
target 'wall time added to true: pcount-stat' "$(added 6)" '<=' "$(calc "$(added 2) / 6")" ms
figure 'peak memory: perf stat' "$(cell 2 3)" KiB
target 'peak memory: pcount' "$(cell 3 3)" '<=' "$(calc "$(cell 2 3) / 5")" KiB

# shellcheck disable=SC2016 # for the guest's shell
in_guest 'for tool in "" "perf stat -e cycles,instructions" "build/pcount -e cycles,instructions" \
	build/pcount build/pcount-stat; do
	perf stat -r 20 -x, -o counts -e instructions $tool /bin/true 2>/dev/null
	awk -F, "/instr/ { print \$1 / 1e6 }" counts
done' >raced
figure 'guest, instructions added to true: perf stat' "$(added 2)" M
target 'guest, instructions added to true: pcount' "$(added 3)" '<=' "$(calc "$(added 2) / 10")" M
figure 'guest, the same with the default events: pcount' "$(added 4)" M
target 'guest, the same with the default events: pcount-stat' "$(added 5)" '<=' "$(added 4)" M

# The profiler has one CPU and the command the other. Each round prints the loss per sample.
need_cpus 2
spinner='taskset -c 1 stolen 1'
for _ in 1 2 3 4 5 6 7; do
	alone=$($spinner)
	stolen=$(taskset -c 0 perf stat -I 1 -x, -o intervals -e $EVENTS $spinner)
	taken=$(grep -c task-clock intervals)
	calc "($stolen - $alone) / $taken" >>perf.stolen
	calc "$taken / 10" >>perf.taken
	stolen=$(taskset -c 0 pcount -sample 1000 -Stats 2 -o report -e $EVENTS $spinner)
	taken=$(field Sampling: 7 report)
	calc "($stolen - $alone) / $taken" >>pcount.stolen
	awk '/^Sampling/ { print 100 * $7 / ($7 + $9) }' report >>pcount.taken
done
figure 'ticks taken at 1 kHz: perf stat -I 1' "$(median <perf.taken)" %
target 'ticks taken at 1 kHz: pcount' "$(median <pcount.taken)" '>=' 99 %
figure 'taken from a spinning command per sample: perf stat' "$(median <perf.stolen)" us
target 'taken from a spinning command per sample: pcount' "$(median <pcount.stolen)" '<=' \
	"$(calc "$(median <perf.stolen) / 2")" us

# pcount's own peak, read as the command ends.
peak_after() {
	pcount -sample 10000 -Stats 3 -o report -e $EVENTS \
		sh -c "sleep $1; awk '/^VmHWM/ { print \$2 }' /proc/\$PPID/status"
}
short=$(peak_after 1)
long=$(peak_after 110)
figure 'peak memory at -Stats 3, after 10,000 intervals' "$short" KiB
target "peak memory at -Stats 3, after $(field Sampling: 7 report) intervals" "$long" '<=' \
	"$(calc "$short + 128")" KiB
