#!/bin/sh
# --sweep.
. "$(dirname "$0")/../lib.sh"

# values LIST: what the command gets, in order.
values() { pcount -r 1 -o /dev/null --sweep "v=$1" printf '%s ' '{v}'; }

# in_column HEADING: its cells in the sweep's table.
in_column() {
	awk -v name="$1" '/^sweep:/ { inside = 1 } !NF { at = 0 } at { printf "%s ", $at }
		inside && !at { for (i = 1; i <= NF; i++) if ($i == name) at = i }' err
}

test_lists_and_ranges() {
	expect_equal "$(values 'a,../b,0-3,c\,d,,{v}')" 'a ../b 0-3 c,d  {v} '
	expect_equal "$(values 1..3,10..4..3)" '1 2 3 10 7 4 '
	expect_equal "$(values 08..10)" '08 09 10 '
	expect_equal "$(values 1..20..x2)" '1 2 4 8 16 '
	expect_equal "$(values 1000..10..x10)" '1000 100 10 '
	expect_equal "$(values -0.2..0.1..0.1)" '-0.2 -0.1 0.0 0.1 '
}

test_sweeps_are_crossed_and_interleaved() {
	succeeds pcount -r 2 --sweep a=1,2 --sweep b=x,y --pre 'printf "<{a}"' --post 'printf "{b}> "' \
		printf '%s' '{a}{b}{c}'
	expect_equal "$(cat out)" \
		'<11x{c}x> <11y{c}y> <22x{c}x> <22y{c}y> <22y{c}y> <22x{c}x> <11y{c}y> <11x{c}x> '
}

test_each_point_has_its_own_counts() {
	need_perf
	succeeds pcount -e page-faults --metric 'twice=2*page-faults' --sweep n=1000,3000 --json \
		-o run.json --html page work pages '{n}'
	succeeds pcount --from run.json --html again
	cmp page again
	# shellcheck disable=SC2046 # the cells are numbers
	set -- $(in_column page-faults) $(in_column twice) $(in_column speed-up) $(in_column time_s)
	expect_between "$1" 1000 1200
	expect_between "$2" 3000 3200
	expect_between "$4" 6000 6400
	expect_equal "$5" 1.00
	expect_between "$(awk "BEGIN { print $6 * $8 / $7 }")" 0.9 1.1
	expect_match '^Runs: 10'
	expect_no_match '^page-faults|resource usage'
	expect_match '<figcaption>speed-up' page
	expect_match '<title>n=3000: 3[01][0-9][0-9]' page
	succeeds pcount --from run.json -x,
	expect_match '^3[01][0-9][0-9][.0-9]*,,page-faults(:u)?@n=3000,'
	expect_no_match 'calls@|not counted'
	succeeds pcount --from run.json --markdown
	expect_match '^\| 3000 \| '
	succeeds pcount --from run.json --json -o -
	cmp run.json out
	need jq
	expect_equal "$(jq -r '.sweep[] | .parameters.n, .command[2], .metrics[0].name' run.json | xargs)" \
		'1000 1000 twice 3000 3000 twice'
}

test_the_cpus_can_be_swept() {
	need_cpus 2
	taskset -c 0,1 true || skip "needs CPUs 0 and 1"
	# shellcheck disable=SC2016 # the script expands it
	succeeds pcount -r 2 --sweep c=0,1,0-1 -C '{c}' \
		sh -c 'echo $OMP_NUM_THREADS $(grep Cpus_allowed_list /proc/self/status | cut -f2)'
	expect_equal "$(xargs <out)" '1 0 1 1 2 0-1 2 0-1 1 1 1 0'
	expect_no_match '[0-9][?]'
	refused 99999 pcount --sweep c=0,99999 -C '{c}' touch ran
	[ ! -e ran ]
}

test_a_gate_holds_for_every_point() {
	need_kernel_counting
	set -- pcount -e page-faults -r 3 --sweep n=1000,3000
	run "$@" --fail-if 'page-faults > 2000' --json -o old.json work pages '{n}'
	expect_status 1
	expect_match 'gate failed: .* for n=3000'
	succeeds "$@" --strict --fail-if 'page-faults@n=1000 > 2000' work pages '{n}'
	succeeds "$@" --baseline old.json --fail-if 'page-faults > +5%' work pages '{n}'
	run "$@" --baseline old.json --fail-if 'page-faults > +5%' work pages '{n}' pages 100
	expect_status 1
	expect_match 'gate failed: .* for n=1000'
}

test_a_failed_point_ends_the_sweep() {
	run pcount --sweep s=0,3 sh -c 'exit {s}'
	expect_status 3
	expect_match "stopped by the failure of a run of sh -c 'exit 3'"
	succeeds pcount -e page-faults --ignore-failure -r 2 --sweep s=3,0 sh -c 'exit {s}'
	expect_equal "$(in_column s)" '3 0 '
}

test_a_bad_sweep_is_refused_before_anything_runs() {
	set -- touch ran '{n}'
	refused 'write a name' pcount --sweep 1,2 "$@"
	refused 'no range' pcount --sweep n=1..x "$@"
	refused 'above 0' pcount --sweep n=1..5..0 "$@"
	refused 'there twice' pcount --sweep n=1..3,2 "$@"
	refused 'swept twice' pcount --sweep n=1 --sweep n=2 "$@"
	refused '\{m\} is not in the command' pcount --sweep n=1 --sweep m=2 "$@"
	refused 'at most 1000' pcount --sweep n=1..999999999999 "$@"
	refused 'at most 1000' pcount --sweep n=1..100 --sweep m=1..100 "$@" '{m}'
	[ ! -e ran ]
	succeeds pcount -r 1 --sweep n=1 --json -o run.json true '{n}'
	refused 'is a sweep' pcount --from run.json run.json
}

run_tests
