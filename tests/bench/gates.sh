#!/bin/sh
# How often a gate on wall time is wrong or unjudged, on real runs and on made-up times.
. "$(dirname "$0")/lib.sh"

need_perf

# outcomes BOUND PAGES: passed, failed and unjudged of 200, for that many pages against 300.
outcomes() {
	for _ in $(seq 200); do
		pcount -x, --fail-if "wall-time > +$1%" --vs "work pages $2" work pages 300 2>/dev/null &&
			echo 0 || echo $?
	done | awk '{ n[$1]++ } END { print n[0] + 0, n[1] + 0, n[125] + 0 }'
}

pcount -o report -r 500 --vs 'work pages 900' work pages 300
noise=$(awk '$1 == "time_s:" { print 100 * $3 / $2; exit }' report)
change=$(awk '$1 == "time_s:" { change = $4 + 0 } END { print change }' report)
figure 'real runs: noise' "$noise" %
outcomes "$(calc "3 * $noise")" 300 >counts
read -r passed failed unjudged <counts
target "unchanged, bound 3 times the noise: passed ($failed failed, $unjudged unjudged)" \
	"$passed" '>=' 190 'of 200'
outcomes "$(calc "$change / 2")" 900 >counts
read -r passed failed unjudged <counts
target "$change% slower, bound half that: passed ($failed failed, $unjudged unjudged)" \
	"$passed" '<=' 0 'of 200'

for shape in normal lognormal spikes; do
	for case in '5 15 0' '10 5 0' '10 5 10' '30 5 10'; do
		# shellcheck disable=SC2086 # three arguments
		figure "$shape; noise, bound, change $case: passed/failed/unjudged" \
			"$(gate-rates 2000 $shape $case | awk '{ print $1 "/" $2 "/" $3 }')"
	done
done
