#!/bin/sh
# Every mode with every breakdown, format and privilege: it works and shows what was asked for, or
# it is refused with a reason before anything runs.
. "$(dirname "$0")/../lib.sh"

# y works, - is refused, P is refused in perf's formats only, and R needs the privilege to count whole CPUs.
TABLE='
mode                            none --per-cpu --per-socket --per-thread --per-process -C_0
-sample_200                     y    y         y            y            y             y
-I_50_-p_PID                    y    y         y            y            y             -
-I_50                           y    y         y            P            P             y
-i                              y    y         y            y            y             y
-D_1_--for_1m                   y    y         y            y            y             y
-a                              R    R         R            -            -             -
-c_0                            R    R         R            -            -             -
-p_PID                          y    y         y            y            y             -
-t_PID                          y    y         y            y            y             -
-m                              y    y         y            y            y             y
--function_main                 y    y         y            y            y             y
-i_--every_1ms                  y    y         y            y            y             y
-r_2                            y    y         y            y            y             y
-r_2_--name_a_--ignore-failure_--discard-output y y y y y y
-r_2_--sweep_n=1,2_--pre_:>{n}  y    -         -            -            -             y
-r_2_--vs_true                  y    y         y            y            y             y
-e_{faults},{cs}_-rotate_1      y    y         y            y            y             y
-M_rate_--event-file_list.json  y    y         y            y            y             y
--control_fd:0                  y    y         y            y            y             y
--exact                         y    y         y            -            -             y
--baseline_base_--fail-if_time>1h y  y         y            y            y             y
-r_2_--vs_true_--profile        y    y         y            y            y             y
-p_PID_--profile_--folded_lines y    y         y            y            y             -
-a_--profile                    R    R         R            -            -             -
-m_--profile                    y    y         y            y            y             y
--profile_--pprof_pb_--perf-script_samples y y y y y y
--profile                       y    y         y            y            y             y
--timeout_1m_--discard-output   y    y         y            y            y             y
'

# cells: a line "MODE BREAKDOWN VERDICT" for each.
cells() {
	echo "$TABLE" | awk '$1 == "mode" { split($0, heading) } NF && $1 != "mode" {
		for (i = 2; i <= NF; i++) print $1, heading[i], $i }'
}

# What shows that the breakdown is there, in the text, in perf's formats, and in JSON.
mark_of() {
	case $options in *--sweep*) echo page-faults && return ;; esac
	case $1:$2 in
	none:* | -C_0:-x, | -C_0:-j) echo page-faults ;;
	*:--json) echo '"breakdown"' ;;
	--per-cpu:-j) echo '"cpu" *:' ;;
	--per-socket:-j) echo '"socket" *:' ;;
	*:-j) echo '"(thread|process)" *:' ;;
	--per-cpu:* | -C_0:*) echo 'CPU[0-9]' ;;
	--per-socket:*) echo 'S0' ;;
	*:-x,) echo '^ *([0-9.]+,)?(work|sleep)-[0-9]+,' ;;
	*) echo '^per (thread|process)' ;;
	esac
}

try_cell() {
	options=$(echo "$1 ${2#none}" | sed "s/_/ /g; s/PID/$target/")
	# The command must outlast the delay, even if pcount has to wait for a CPU.
	case $1 in -D*) nap=100 ;; *) nap=3 ;; esac
	for format in '' '-x,' -j --json; do
		rm -f report
		echo "$options $format" >trying
		# shellcheck disable=SC2086 # split on purpose
		run $as pcount -e page-faults $options $format -o report --html page work sleep $nap
		if [ "$3" = y ] || [ "$3${format#--json}" = P ]; then
			[ "$status" -eq 0 ] || fail "$options $format: exit $status"
			expect_match "$(mark_of "$2" "$format")" report
		else
			expect_status 125
			[ ! -e report ] || fail "a refused run left a report"
			expect_match 'cannot be used with .*: |paranoid'
		fi
	done
	[ "$3" = y ] || return 0
	succeeds pcount --from report -Stats 3 -o text
	expect_match "$(mark_of "$2" '')" text
	succeeds pcount --from report --markdown -o text
	expect_match "$(mark_of "$2" '' | tr -d ^)" text
	on_terminal 80 'pcount --from report -Stats 3'
	expect_match "$(mark_of "$2" '')" out
	expect_equal "$(awk 'length > 80' out)" ''
}

# try_table PREFIX VERDICT: what R means for commands run after that prefix.
try_table() {
	need_perf
	need_plain_build
	need script
	taskset -c 0 true || skip "needs CPU 0"
	as=$1
	$as sleep 1000 &
	target=$!
	trap 'kill $target' EXIT
	wait_for grep -qx sleep "/proc/$target/comm"
	echo '[{"MetricName": "rate", "MetricExpr": "faults / duration_time"}]' >list.json
	pcount -e page-faults --json -o base true
	cells >table
	while read -r mode breakdown verdict; do
		try_cell "$mode" "$breakdown" "$(echo "$verdict" | tr R "$2")" </dev/null
	done <table
}

test_with_privilege() {
	need_cpu_counting
	try_table '' y
}

test_without_privilege() {
	need_paranoid 2
	unprivileged true pcount work
	PATH=$PWD/bin:$PATH
	try_table as-nobody -
}

# Each of these goes with --instrument in every format. The second list is refused.
test_instrumenting_with_every_mode() {
	need_plain_build
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	pcount --instrument --json -o base true
	for mode in '' '-sample 200' '-I 50' -i '-D 1 --for 1m' '-C 0' --per-thread '--per-process --show-arguments' \
		'-r 2 --warmup 1 --pre : --timeout 1m --discard-output' '--sweep n=1,2 --pre :>{n}' '--vs true' \
		'--control fd:0' --exact '-g 0' '--baseline base --fail-if instructions>1e12' -m --strict \
		'--function getenv' '--profile --pprof pb --folded lines' '--profile --vs true' '--profile --per-thread'; do
		for format in '' '-x,' -j --markdown --json; do
			echo "$mode $format" >trying
			[ "$mode$format" != '-I 50--markdown' ] || continue
			# shellcheck disable=SC2086 # split on purpose
			succeeds pcount --instrument $mode $format -e instructions -o report --html page work sleep 3 </dev/null
			cat report >>err
			expect_match '[Ii]nstrumented'
		done
		succeeds pcount --from report -Stats 3
		expect_match '[Ii]nstrumented'
	done
	for mode in -a '-c 0' '-G /' '-p 1' '-t 1' --per-cpu --per-socket '-rotate 1' '--every 1ms' \
		'--profile -F 9' '--profile --perf-script s' '--profile -D 1' '--exact -D 1' '--function f --for 1s'; do
		# shellcheck disable=SC2086
		refused 'cannot be used with .*: ' pcount --instrument $mode touch ran
	done
	[ ! -e ran ]
}

test_focus_goes_with_every_mode_of_a_profile() {
	need_perf
	need_plain_build
	instrument=
	[ "$(uname -m)" != x86_64 ] || instrument=--instrument
	for mode in '' '-r 2' '-I 50' '-C 0' -m --per-thread '--per-process' '-r 2 --vs true' '--timeout 1m' "$instrument"; do
		for format in '' --markdown; do
			[ "$mode$format" != '-I 50--markdown' ] || continue
			# shellcheck disable=SC2086 # split on purpose
			succeeds pcount --profile --focus main $mode $format --html page work pages 3000 spin 20
			expect_match 'callers'
			expect_match 'callers' page
		done
	done
}

test_a_name_that_a_profile_lacks_is_refused_before_any_run_or_report() {
	need_perf
	succeeds pcount --profile --json -o run.json work spin 20
	echo kept >report
	refused "no function 'nosuch'" pcount --from run.json --focus nosuch -o report
	refused "has no 'nosuch'" pcount --from run.json --folded nosuch=stacks -o report
	expect_equal "$(cat report)" kept
	refused "has no 'nosuch'" pcount --profile --folded nosuch=stacks touch ran
	if [ "$(uname -m)" = x86_64 ]; then
		for name in blocked faults cycles; do
			refused "has no '$name', only flops;" pcount --instrument --profile -e flops,faults,cycles \
				--folded $name=stacks touch ran
		done
		refused 'only instrumented events' pcount --instrument --profile -e task-clock touch ran
	fi
	[ ! -e ran ]
}

test_an_empty_profile_replaces_an_older_file() {
	need_plain_build
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	succeeds pcount --instrument --profile -e flops --folded stacks work flops 1000
	[ -s stacks ]
	succeeds pcount --instrument --profile -e flops --folded stacks true
	expect_equal "$(cat stacks)" ''
}

test_exact_is_advised_only_where_it_can_be_added() {
	need_plain_build
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	for mode in '' '-r 2' '-C 0' -m '--function getenv' --profile --per-thread '-D 1' '--for 1m'; do
		# shellcheck disable=SC2086 # split on purpose
		set -- pcount --instrument $mode
		run "$@" --exact work sleep 3
		[ "$status" -eq 0 ] && expect=expect_match || expect=expect_no_match
		succeeds "$@" --json -o run.json work sleep 3
		succeeds pcount --from run.json
		$expect '(add|use) --exact'
		refused "the translator's own work" "$@" --fail-if 'time > 1h' true
		$expect '(add|use) --exact'
	done
}

test_hooks_surround_each_run_of_exact() {
	need_plain_build
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	set -- pcount --instrument --exact -e flops --post 'echo post >>log'
	succeeds "$@" --pre 'echo pre >>log; rm -f built' sh -c 'echo run >>log; [ -e built ] || work flops 1000; : >built'
	expect_equal "$(xargs <log) $(total flops)" 'pre run post pre run post 7000'
	rm log
	run "$@" --pre '[ ! -e log ] || exit 3' sh -c 'echo run >>log'
	expect_status 3
	expect_equal "$(xargs <log)" 'run post'
	expect_match '^flops .*not.counted'
}

test_dies_and_types_of_core_are_rows_wherever_sockets_are() {
	need_perf
	for mode in '' '-r 2' '-I 50' -m --profile '--control fd:0' '-C 0'; do
		# shellcheck disable=SC2086
		succeeds pcount -e page-faults $mode --per-die --per-core-type --json -o run.json work pages 1000 </dev/null
		succeeds pcount --from run.json
		expect_equal "$(awk '/^per / { kind = $2 } kind && $2 ~ /^[0-9.]+$/ { sum[kind] += $2 } !NF { kind = "" }
			END { print sum["die:"], sum["core-type:"] }' err)" "$(total page-faults | awk '{ print $1 + 0, $1 + 0 }')"
	done
}

test_modes_that_exclude_each_other_say_why() {
	for pair in '-a -p 1' '-a -i' '-a -m' '-p 1 --function f' '-m -rotate 1' '-m --exact' '-m -D 1' \
		'--every 1ms -a' '--every 1ms -I 1' '--every 1ms -m' '--every 1ms --exact' '-sample 1 -I 1' \
		'-rotate 1 --exact' '--vs true -I 1' '-x, -j' '-j --json' '--sweep n=1 --vs true' '--sweep n=1 -m' '--sweep n=1 -I 1' '--sweep n=1 --profile' \
		'--sweep n=1 --per-die' '--sweep n=1 --per-core-type' \
		'--markdown -j' '--markdown -I 1' '--markdown -Stats 1' \
		'-x, -Stats 1' '-p 1 -t 1' '--profile --focus f -j' '--profile --focus f --json' '--profile --every 1ms'; do
		# shellcheck disable=SC2086
		refused 'cannot be used with .*: ' pcount $pair touch ran
	done
	refused 'use -c' pcount -a -C 0 touch ran
	refused 'needs -C' pcount --skip 1 touch ran
	refused 'needs -o' pcount --append touch ran
	for view in focus folded pprof perf-script; do
		refused 'needs --profile' pcount "--$view" x touch ran
	done
	refused 'needs a command' pcount -a --timeout 1s
	refused 'needs a command' pcount -a -r 2
	refused 'given twice' pcount -o one -o two touch ran
	[ ! -e ran ]
}

test_no_option_is_ignored_by_a_question_or_by_from() {
	succeeds pcount --json -o run.json true
	for action in '--from run.json' --list --list-groups --topology --doctor '--import run.json'; do
		for option in '-e cs' '-M all' -a '-r 2' '-I 10' --per-cpu -m --strict '-C 0'; do
			# shellcheck disable=SC2086
			refused 'cannot be used with' pcount $action $option
		done
	done
	refused 'takes no command' pcount --topology true
}

run_tests
