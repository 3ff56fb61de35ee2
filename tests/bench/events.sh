#!/bin/sh
# Start-up with a built-in group and with a vendor's list, beside perf.
. "$(dirname "$0")/lib.sh"
need perf
need_perf

# As large as Intel's list for a core, and as wordy.
awk 'BEGIN {
	for (i = 0; i < 400; i++) {
		printf "%s{\"EventName\": \"EVENT.NUMBER_%d\", \"EventCode\": \"0x%x\", \"UMask\": \"0x01\"", i ? ",\n" : "[", i, i % 256
		for (j = 0; j < 20; j++)
			printf ",\n  \"Field%d\": \"0\"", j
		printf ",\n  \"BriefDescription\": \"%120s\",\n  \"PublicDescription\": \"%450s\"}", "brief", "long"
	}
	print "]"
}' >list.json

events=task-clock,page-faults,major-faults,context-switches,cpu-migrations
race 200 true "perf stat -o /dev/null -e $events true" 'pcount -o /dev/null -g 0 true' \
	'pcount -o /dev/null -g OS true' "pcount -o /dev/null --event-file list.json -e $events true" >medians

# share ROW: the wall time that it adds to true, over what perf adds.
share() { awk -v row="$1" '{ ms[NR] = $1 } END { printf "%.3f\n", (ms[row] - ms[1]) / (ms[2] - ms[1]) }' medians; }

target "wall time added to true by -g 0, over perf's" "$(share 3)" '<=' 0.167
target "wall time added to true by -g OS, over perf's" "$(share 4)" '<=' 0.167
target "the same with a vendor's list of $(($(wc -c <list.json) / 1000)) KB" "$(share 5)" '<=' 1

# In the x86 guest, a nanosecond of CPU time is one instruction.
"$TOP/tests/x86-guest" sapphirerapids "PATH=$BUILD:\$PATH XDG_CONFIG_HOME=/tmp/config
	export XDG_CONFIG_HOME
	cost() { \"\$@\" -o /dev/null true && pcount -x, -o - -e task-clock \"\$@\" -o /dev/null true | cut -d, -f1; }
	perf list --json 2>/dev/null | pcount --import - >/dev/null &&
	XDG_CONFIG_HOME=/tmp/config/empty cost pcount -g 0,TMA,L2 &&
	cost pcount -g 0,TMA,L2 && cost pcount -M TopdownL3 && cost perf stat -M TopdownL3" >raced ||
	skip "needs the x86 guest"
target "instructions of -g 0,TMA,L2 with an import, over those without" "$(calc "$(cell 2 1) / $(cell 1 1)")" '<=' 1.02
target "instructions of -M TopdownL3 true, over perf's" "$(calc "$(cell 3 1) / $(cell 4 1)")" '<=' 0.25
