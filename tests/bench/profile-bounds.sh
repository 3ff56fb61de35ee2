#!/bin/sh
# How often the bounds of --profile cover the truth, on programs that measure their own split.
# ROUNDS=100 gives finer figures, and takes twenty minutes.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/profiles.sh"

need_perf
ROUNDS=${ROUNDS:-20}
as_is() { "$@"; }

# check WHO 'OPTIONS' EVENT 'WORKLOAD' [ERROR]: ERROR is the most that the mean estimate may be off.
# A single run also has a gate at nine tenths of the last truth, which must not pass if this one is
# past it. A series has none, since an open gate would add runs.
check() {
	: >errors
	passed=0 limit=0
	for _ in $(seq "$ROUNDS"); do
		status=0
		rm -f run.json
		gate=$([ -n "$2" ] || echo "--fail-if=$3@hot>$limit")
		# shellcheck disable=SC2086
		$1 pcount --profile $2 --json -o run.json $gate splits $4 >out 2>err || status=$?
		truth=$(awk '{ sum += $1 } END { printf "%d", sum / NR }' out)
		[ -z "$gate" ] || [ "$status" != 0 ] || [ "$truth" -le "$limit" ] || passed=$((passed + 1))
		limit=$((truth * 9 / 10))
		[ -s run.json ] || fail "pcount failed: $(cat err)"
		# With no row there is no estimate, and the gate is not judged.
		against_truth "$3" >>errors || echo 0 0 >>errors
	done
	user=$(if [ "$1" = as_is ]; then id -un; else echo nobody; fi)
	target "$4 as $user${2:+, $2}: bounds that hold" "$(awk '{ held += $2 <= 1 } END { print 100 * held / NR }' errors)" '>=' 90 %
	[ $passed = 0 ] || target '  gates that passed wrongly' $passed '<=' 0
	error=$(awk '{ sum += $1 } END { printf "%.1f", 100 * (sum / NR - 1) }' errors)
	if [ -n "${5-}" ]; then target '  error of the mean estimate' "${error#-}" '<=' "$5" %; else figure '  error of the mean estimate' "$error" %; fi
}

for who in as_is $([ "$(id -u)" != 0 ] || echo unprivileged); do
	for options in '' '-r 3'; do
		check "$who" "$options" task-clock 'processes 300' 10
		check "$who" "$options" task-clock 'threads 300' 10
		check "$who" "$options" task-clock 'forking 400' 10
		check "$who" "$options" task-clock 'steady 100'
		check "$who" "$options" task-clock 'periodic 100'
		check "$who" "$options" task-clock 'pool 200'
		check "$who" "$options" task-clock 'switching 3000'
		check "$who" "$options" task-clock 'sleepy 300'
		check "$who" "$options" page-faults 'rare 30'
		check "$who" "$options" page-faults 'bursts 40'
	done
done
