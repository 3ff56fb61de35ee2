#!/bin/sh
# What --function costs a program: for each call, and outside the function. What it and -C cost
# for each thread.
. "$(dirname "$0")/lib.sh"

need_perf
can-trace || skip "needs ptrace"
TRACE='pcount -e page-faults --function'

# wall N: the time of the Nth command in the last race, in ms.
wall() { awk -v n="$1" 'NR == n { print $1 }' timings; }

race 5 'pcount -e page-faults calls tiny 0' "$TRACE tiny calls tiny 0" "$TRACE tiny calls tiny 5000" \
	"$TRACE tiny calls -t 2 tiny 2500" >timings
figure '--function: start-up' "$(calc "$(wall 2) - $(wall 1)")" ms
figure '--function: each call' "$(calc "($(wall 3) - $(wall 2)) / 5")" us
figure '--function: each call, from two threads' "$(calc "($(wall 4) - $(wall 2)) / 5")" us

race 7 'calls tiny 200000000' "$TRACE hot calls tiny 200000000" \
	'calls -t 1 tiny 200000000' "$TRACE hot calls -t 1 tiny 200000000" >timings
target '--function: time of other code, over untraced' "$(calc "$(wall 2) / $(wall 1)")" '<=' 1.05 times
target '--function: the same in a second thread' "$(calc "$(wall 4) / $(wall 3)")" '<=' 1.05 times

# Sampling has its own cost for each thread, which is not the tracer's.
for tracing in '--function tick' '-C N'; do
	set -- "pcount -sample 0 -e page-faults $tracing live"
	race 3 "$1 1000" >timings
	race 1 "$1 10000" >>timings
	figure "$tracing: each of 1,000 live threads" "$(wall 1)" us
	target "$tracing: each of 10,000 live threads, over that" \
		"$(calc "$(wall 2) / $(wall 1) / 10")" '<=' 2 times
done
