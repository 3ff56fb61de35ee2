#!/bin/sh
# Repeats and comparisons: their cost beside the peers', and how often a verdict is wrong.
. "$(dirname "$0")/lib.sh"

need perf hyperfine
need_perf
events=task-clock,context-switches,cpu-migrations,page-faults

race 9 "pcount -e $events -r 200 true" "perf stat -e $events -r 200 true" \
	'hyperfine -N -r 200 true' | cut -d' ' -f1 | tr '\n' ' ' >times.txt
read -r ours perfs hyperfines <times.txt || true
figure '-r 200 true: time per run' "$(calc "$ours / 200")" ms
target '-r 200 true: time against perf stat -r' "$(calc "$ours / $perfs")" '<=' 1 times
target '-r 200 true: time against hyperfine -N' "$(calc "$ours / $hyperfines")" '<=' 1 times

# Each point runs a program of its own, since race splits a command at every space.
for n in $(seq 100); do ln -s /bin/true "true$n"; done
race 5 "pcount -e $events -r 2 --sweep n=1..100 ./true{n}" \
	'hyperfine -N -r 2 -P n 1 100 ./true{n}' >raced
target 'a sweep of 100 points: time against hyperfine -P' "$(calc "$(cell 1 1) / $(cell 2 1)")" '<=' 1 times

# verdicts TIMES PAGES: "measure verdict" for comparisons of 2000 pages with that many.
verdicts() {
	for _ in $(seq "$1"); do
		pcount -o - --vs "work pages $2" work pages 2000 |
			awk '/^comparison/ { inside = 1 } inside && NF >= 6 { print $1, $6 }'
	done
}

alarms=$(verdicts 200 2000 |
	awk '$2 ~ /lower|higher/ && ++n[$1] > most { most++ } END { print most + 0 }')
target 'a command against itself: false verdicts, worst measure' "$alarms" '<=' 10 'of 200'
target '3% more page faults: caught' "$(verdicts 50 2062 | grep -c '^page-faults: higher')" '>=' 50 'of 50'
