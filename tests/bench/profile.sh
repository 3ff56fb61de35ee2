#!/bin/sh
# --profile beside perf record with DWARF stacks and perf report.
. "$(dirname "$0")/lib.sh"

need_perf
PROFILE='pcount --profile -F 1000'

race 21 true "$PROFILE true" >raced
target '--profile: time added to true' "$(added 2)" '<=' 10 ms

# memory_of 'PROFILER' 'COMMAND': its peak in KiB. It attaches to a shell that then runs the command,
# since the peak of a parent would include the command's.
mkfifo go finished
echo 'echo >go; cat finished' >release
memory_of() {
	sh -c "read -r _ <go; exec $2 >finished" &
	race 1 "$1 -p $! sh release" | awk '{ print $3 }'
}

# Ten times the rate for RECURSION_S seconds stands for a run that is ten times as long.
peak=$(memory_of 'pcount --profile -F 10000 --html page.html' "splits recursion ${RECURSION_S:-6}000")
target '--profile: memory for deep, varied recursion' "$peak" '<=' 200000 KiB
target '  its page' "$(wc -c <page.html)" '<=' 5000000 bytes

perf --version >/dev/null 2>&1 || skip "the rest needs perf"
cat >perf-profile <<'END'
perf record -q --no-bpf-event -N -B -F 1000 --call-graph dwarf -o perf.data "$@"
perf report -i perf.data --no-inline --stdio
rm perf.data
END

# against_perf NAME 'COMMAND'
against_perf() {
	ours=$(memory_of "$PROFILE" "$2") perfs=$(memory_of 'sh perf-profile' "$2")
	race 5 "$2" "$PROFILE $2" "sh perf-profile $2" >raced
	figure "--profile: time added to $1 of $(cell 1 1) ms" "$(added 2)" ms
	figure '  perf' "$(added 3)" ms
	target '  over perf' "$(calc "$(added 2) / $(added 3)")" '<=' 0.25 times
	figure '  CPU time added, over perf' \
		"$(calc "($(cell 2 2) - $(cell 1 2)) / ($(cell 3 2) - $(cell 1 2))")" times
	figure "--profile: memory for $1" "$ours" KiB
	figure '  perf' "$perfs" KiB
	target '  over perf' "$(calc "$ours / $perfs")" '<=' 0.334 times
}

# cost_beside_perf 'WORKLOAD' ['LAUNCHER']: the time added, and the command's own CPU time as its shell sees it.
cat >timed <<'END'
"$@" >/dev/null
times >used
awk -F '[ms ]' 'NR == 2 { print 1000 * (60 * ($1 + $4) + $2 + $5) }' used >>"$LOG"
END
cost_beside_perf() {
	rm -f ours perfs perfs-of-all
	command="${2:+$2 }splits $1 2000000"
	race 9 "$command" "env LOG=ours $PROFILE bash timed $command" \
		"env LOG=perfs sh perf-profile bash timed $command" \
		"env LOG=perfs-of-all sh perf-profile -e task-clock,cs,migrations,faults bash timed $command" >raced
	target "--profile: time added to $1${2:+ on one CPU}, over perf" "$(calc "$(added 2) / $(added 3)")" '<=' 0.25 times
	target "  the command's CPU time, over perf" "$(calc "$(median <ours) / $(median <perfs)")" '<=' 1.02 times
	target "  over perf with pcount's four events" "$(calc "$(median <ours) / $(median <perfs-of-all)")" '<=' 1.02 times
}

need bash
for workload in 'processes 300' 'threads 300' 'forking 400' 'pool 400' 'sleepy 500' 'bursts 100'; do
	cost_beside_perf "$workload"
done
# Across CPUs, the cost of waking an idle one would hide that of the profiler.
for workload in 'switching 10000' 'pipes 100000'; do
	cost_beside_perf "$workload" 'taskset -c 0'
done

cat >work.py <<'END'
import json, re
rows = [{"id": i, "name": str(i) * 3} for i in range(100000)]
for _ in range(5):
    text = json.dumps(rows)
    re.findall(r"\d+", text)
    sorted(json.loads(text), key=lambda row: row["name"])
END
cat >work.cc <<'END'
#include <regex>
bool is_number(const char *text)
{
	static const std::regex digits("[0-9]+");
	return std::regex_match(text, digits);
}
END
need python3 clang++
against_perf Python 'python3 work.py'
against_perf clang++ 'clang++ -O0 -c work.cc'
