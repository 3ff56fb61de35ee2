#!/bin/sh
# --profile beside perf record with DWARF stacks and perf report, and how often its bounds hold.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/profiles.sh"

need_perf
PROFILE='pcount --profile -F 1000'

race 21 true "$PROFILE true" >raced
target '--profile: time added to true' "$(added 2)" '<=' 10 ms

covered=0
for _ in $(seq 100); do
	pcount --profile -e task-clock phases split 50 30 >truth 2>err
	miss=$(calc "$(of first share) - $(cat truth)")
	covered=$((covered + $(calc "(($miss) ^ 2 <= $(of first +-95%) ^ 2)")))
done
target '--profile: runs of 100 whose bound covers the true share' $covered '>=' 90

# memory_of 'PROFILER' 'COMMAND': its peak in KiB. It attaches to a shell that then runs the command,
# since the peak of a parent would include the command's.
mkfifo go finished
echo 'echo >go; cat finished' >release
memory_of() {
	sh -c "read -r _ <go; exec $2 >finished" &
	race 1 "$1 -p $! sh release" | awk '{ print $3 }'
}

# Both runs begin in the kernel, so that both read its symbols.
cat >steady <<'END'
dd if=/dev/zero of=/dev/null bs=1M count=500 2>/dev/null
phases split "$1" 30
END
short=$(memory_of 'pcount --profile -F 10000' 'sh steady 200')
long=$(memory_of 'pcount --profile -F 10000' 'sh steady 2000')
target '--profile: memory for a run ten times as long' "$(calc "$long / $short")" '<=' 1.25 times

perf --version >/dev/null 2>&1 || skip "the rest needs perf"
cat >perf-profile <<'END'
perf record -q --no-bpf-event -N -B -F 1000 --call-graph dwarf -o perf.data "$@"
perf report -i perf.data --no-inline --stdio
rm perf.data
END

# against_perf NAME 'COMMAND'
against_perf() {
	ours=$(memory_of "$PROFILE" "$2") perfs=$(memory_of 'sh perf-profile' "$2")
	race 15 "$2" "$PROFILE $2" "sh perf-profile $2" >raced
	figure "--profile: time added to $1 of $(cell 1 1) ms" "$(added 2)" ms
	figure '  perf' "$(added 3)" ms
	target '  over perf' "$(calc "$(added 2) / $(added 3)")" '<=' 0.25 times
	figure '  CPU time added, over perf' \
		"$(calc "($(cell 2 2) - $(cell 1 2)) / ($(cell 3 2) - $(cell 1 2))")" times
	figure "--profile: memory for $1" "$ours" KiB
	figure '  perf' "$perfs" KiB
	target '  over perf' "$(calc "$ours / $perfs")" '<=' 0.334 times
}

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
