#!/bin/sh
# Whole CPUs, running processes, breakdowns by task, and --every.
. "$(dirname "$0")/lib.sh"
need perf
need_cpu_counting

EVENTS=task-clock,page-faults,context-switches,cpu-migrations
TRUE=/bin/true

race 200 $TRUE "perf stat -a -e $EVENTS $TRUE" "pcount -a -e $EVENTS $TRUE" \
	"perf stat -p $$ -e $EVENTS $TRUE" "pcount -p $$ -e $EVENTS $TRUE" \
	"pcount --per-process -e $EVENTS $TRUE" "pcount --every 1ms -e $EVENTS $TRUE" \
	"pcount -C 0 -e $EVENTS $TRUE" >raced
figure 'wall time added to true: perf stat -a' "$(added 2)" ms
target 'wall time added to true: pcount -a' "$(added 3)" '<=' "$(calc "$(added 2) / 4")" ms
figure 'wall time added to true: perf stat -p' "$(added 4)" ms
figure 'wall time added to true: pcount -p' "$(added 5)" ms
figure 'wall time added to true: pcount --per-process' "$(added 6)" ms
figure 'wall time added to true: pcount --every 1ms' "$(added 7)" ms
figure 'wall time added to true: pcount -C 0' "$(added 8)" ms

forks='work -c 2 forks 5000'
race 5 "$forks" "perf stat -e $EVENTS $forks" "pcount -e $EVENTS $forks" \
	"pcount --per-process -e $EVENTS $forks" >raced
figure '10,000 forks: alone' "$(cell 1 1)" ms
figure '10,000 forks: perf stat' "$(cell 2 1)" ms
figure '10,000 forks: pcount' "$(cell 3 1)" ms
figure '10,000 forks: pcount --per-process' "$(cell 4 1)" ms
# shellcheck disable=SC2086
pcount --per-process -x, -o rows -e $EVENTS $forks
target '--per-process: of 10,003 processes, those with a row' \
	"$(grep -c '^work-[0-9]*,[0-9]*,,page-faults' rows)" '>=' 10003

pcount --every 100us -o report -e $EVENTS work spin 2000
target '--every 100us: samples delivered' \
	"$(calc "100 * $(field Sampling: 4 report) / 20000")" '>=' 99 %

# own_cpu PROFILER...: its own CPU time in ms, while a command spins for 3 s.
own_cpu() {
	pcount -i -sample 0 -o outer -e task-clock "$@" -o report -e $EVENTS work spin 3000
	calc "$(total task-clock outer) / 1e6"
}
peer=$(own_cpu perf stat -I 1)
figure 'own CPU time in 3 s: perf stat -I 1' "$peer" ms
figure 'own CPU time in 3 s: pcount -sample 1000' "$(own_cpu pcount -sample 1000)" ms
target 'own CPU time in 3 s: pcount --every 1ms' "$(own_cpu pcount --every 1ms)" '<=' \
	"$(calc "$peer / 10")" ms
