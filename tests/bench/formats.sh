#!/bin/sh
# What output costs: in ticks during a run, and in time, memory and page size after a long one.
. "$(dirname "$0")/lib.sh"

long-run 1000 short.html >short
long-run 1000000 long.html >long
read -r _ short_kib <short
read -r seconds long_kib <long
target "page of a million intervals of 8 events" "$(calc "$(wc -c <long.html) / 1e6")" '<=' 1 MB
target "CPU time to tally them and write it" "$seconds" '<=' 1 s
target "peak memory, against that of a thousand intervals" \
	"$(calc "$long_kib / $short_kib")" '<=' 1.2 times
long-run 1000000 /dev/null raw >written
read -r written_seconds _ <written
figure "CPU time per row of intervals.csv" "$(calc "$written_seconds - $seconds")" us

# ticks OPTION...: the percentage that is taken, of three seconds' worth.
ticks() {
	pcount -o report "$@" work spin 3000
	awk '$1 == "Sampling:" { print 100 * $7 / ($7 + $9) }' report
}

need_perf
target "ticks taken at 1 kHz with -output" "$(ticks -sample 1000 -output raw)" '>=' 99 %
target "ticks taken at 1 kHz with -I" "$(ticks -I 1)" '>=' 99 %
figure "ticks taken at 10 kHz with -output" "$(ticks -sample 10000 -output raw)" %
