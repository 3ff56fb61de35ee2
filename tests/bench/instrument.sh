#!/bin/sh
# What --instrument costs, beside a plain run and valgrind's tools, and how steady its counts are.
# shellcheck disable=SC2016 # for inner shells
. "$(dirname "$0")/lib.sh"
# shellcheck source=../translated/programs.sh
. "$TOP/tests/translated/programs.sh"
[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
need valgrind

# The translator was designed on the first seven.
PROGRAMS=${PROGRAMS:-matrix gzip xz perl python sqlite cc1 bzip2 awk lua jq bc}
COUNT='pcount --instrument -e instructions -o report'
CACHEGRIND='valgrind -q --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null'
CALLGRIND='valgrind -q --tool=callgrind --callgrind-out-file=/dev/null'

have() {
	for tool; do
		command -v "$tool" >/dev/null || ! echo "skip   $name: needs $tool" || return
	done
}

cpu_ratio() { calc "$(cell "$1" 2) / $(cell "$2" 2)"; }
geometric_mean() { awk '{ sum += log($1) } END { printf "%.3g\n", exp(sum / NR) }' "$1"; }

measure() {
	race 3 "$*" "$COUNT $*" "$COUNT --profile $*" >raced </dev/null
	race 1 "$CACHEGRIND $*" "$CALLGRIND $*" >>raced </dev/null
	figure "$name: CPU time over a plain run's" "$(cpu_ratio 2 1 | tee -a over-plain)" times
	cpu_ratio 2 4 >>over-cachegrind
	if [ "$(calc "($(cpu_ratio 2 1) <= 1.2)")" = 1 ]; then
		figure "$name: over cachegrind's" "$(cpu_ratio 2 4)" times
	else
		target "$name: over cachegrind's" "$(cpu_ratio 2 4)" '<=' 0.25 times
	fi
	target "$name: an exact profile, over callgrind's" "$(cpu_ratio 3 5 | tee -a over-callgrind)" '<=' 1 times
}

for name in $PROGRAMS; do
	"program_$name"
done
target "geometric mean of CPU time, over a plain run's" "$(geometric_mean over-plain)" '<=' 1.5 times
target "the same, over cachegrind's" "$(geometric_mean over-cachegrind)" '<=' 0.1 times
target "the same for an exact profile, over callgrind's" "$(geometric_mean over-callgrind)" '<=' 0.2 times

race 50 "$COUNT true" >raced
target 'wall time of true' "$(cell 1 1)" '<=' 15 ms

if [ "$(nproc)" -ge 2 ]; then
	race 3 "$COUNT work -t 2 loop 500000000" >raced
	target 'CPUs that two busy threads use' "$(calc "$(cell 1 2) / $(cell 1 1)")" '>=' 1.8
fi

race 1 "$COUNT work threads 1000" "$COUNT work threads 20000" "$COUNT work loop 1000" \
	"$COUNT work loop 2000000000" >raced
target 'peak memory added by 19,000 more dead threads' "$(calc "$(cell 2 3) - $(cell 1 3)")" '<=' 1000 KiB
target 'peak memory added by a long run' "$(calc "$(cell 4 3) - $(cell 3 3)")" '<=' 1000 KiB

${CC:-cc} -O2 -I"$TOP/include" -o pairs -x c - -x none "$BUILD/libpcount.a" -pthread -lm <<'END'
#include <pcount.h>
int main(void) { for (int i = 0; i < 1000000; i++) pcount_region_begin("empty"), pcount_region_end("empty"); }
END
race 3 "$COUNT -m ./pairs" "$COUNT --function tiny calls tiny 1000000" >raced
target 'a pair of markers' "$(calc "$(cell 1 2) / 1000")" '<=' 1 us
target 'a call under --function' "$(calc "$(cell 2 2) / 1000")" '<=' 1 us

# spread FILE: of its numbers, in parts per million.
spread() { sort -g "$1" | awk 'NR == 1 { low = $1 } END { print 1e6 * ($1 - low) / low }'; }

make_text
head -n 3000 text >short
for _ in $(seq 10); do
	$COUNT sort -k2 short >/dev/null
	total instructions report
done >repeated
target 'spread of ten counts' "$(spread repeated)" '<=' 1 ppm

# gates_ending ROUNDS STATUS: how many of 20 gates end so, against 10,000,000 rounds.
gates_ending() {
	for _ in $(seq 20); do
		run $COUNT --fail-if 'instructions > +0.1%' --vs "work loop $1" work loop 10000000
		echo "$status"
	done | grep -c "^$2\$" || true
}
target 'gates that catch a change of 0.2%, of 20' "$(gates_ending 10020200 1)" '>=' 20
target 'gates that pass an unchanged program, of 20' "$(gates_ending 10000000 0)" '>=' 20

# The guests see this machine's files. Their kernel's vDSO costs libc a few instructions more or less.
loop='BEGIN { for (i = 0; i < 500000; i++) n += length(sprintf("%d", i)) }'
fixed="cd / && env -i $BUILD/pcount --instrument=x86-64-v2 -e instructions $(command -v awk) '$loop' 2>&1"
{
	sh -c "$fixed"
	"$TOP/tests/x86-guest" skylake "$fixed"
	"$TOP/tests/x86-guest" zen3 "$fixed"
} </dev/null | awk '$1 == "instructions" { print $2 }' >machines
expect_equal "$(wc -l <machines)" 3
target 'spread with a fixed CPU, between here and an Intel and an AMD guest' "$(spread machines)" '<=' 1 ppm
