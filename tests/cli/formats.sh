#!/bin/sh
# What each format says, through the real command.
. "$(dirname "$0")/../lib.sh"

# shape FILE: the lines with every number and rate prefix made alike.
shape() {
	sed -E '/^(#|$)/d; s/:u//; s/ *[0-9]+/0/g; s/[KMG]\/sec/\/sec/' "$1"
}

# like_perf ARGUMENT...: both tools give the same fields, in CSV and in JSON.
like_perf() {
	for format in '-x,' -j; do
		perf stat "$format" -o perf.out -e task-clock,page-faults "$@" >out 2>&1 ||
			skip "perf stat cannot do $format $*"
		succeeds pcount "$format" -o our.out -e task-clock,page-faults "$@"
		shape perf.out >perf.shape
		shape our.out | diff perf.shape -
	done
}

need_perf_6_1() {
	need perf
	perf --version | grep -q ' 6\.1\.' || skip "needs perf 6.1, whose fields these are"
}

test_statistics_can_be_recomputed_from_the_raw_data() {
	need_perf
	succeeds pcount -e page-faults,task-clock -Stats 2 -sample 200 -output raw \
		work pages 3000 sleep 40 spin 30 pages 500
	cmp err raw/report.txt
	cycles=$(awk -F, '{ print NF; exit }' raw/intervals.csv)
	expect_equal "$(awk -v period=0.005 -v cycles="$cycles" -f "$TOP/tests/cli/recompute.awk" \
		raw/intervals.csv raw/report.txt)" "37 agreed"
}

test_a_saved_run_gives_the_same_reports() {
	run pcount -g 0 -e cycles,cs --metric 'faults per ms=page-faults*1e6/task-clock' -Stats 3 \
		-sample 500 -output raw sh -c 'work pages 2000 spin 20; exit 3' "$(printf 'a\n\377')"
	run pcount --from raw/run.json -output again
	diff raw/report.txt again/report.txt
	diff raw/report.txt err
	cmp raw/report.html again/report.html
	[ ! -e again/intervals.csv ]
}

test_only_the_totals_row_begins_with_an_events_name() {
	pcount -e task-clock -Stats 3 -r 2 --vs true -C N:0 -o report true
	expect_equal "$(awk '$1 == "task-clock" { print NF }' report)" 3
	expect_equal "$(grep -v '^note' report | awk '/task-clock/ { print $1; exit }')" task-clock
	expect_match '^  Events per cycle' report
}

test_one_script_gets_the_same_counts_from_perf() {
	need perf
	need_breakpoints
	event=mem:0x10000000/8:w
	perf stat -x, -o perf.csv -e $event:u work stores 1234 || skip "needs a perf that runs"
	succeeds pcount -x, -o our.csv -e $event:u work stores 1234
	for file in perf.csv our.csv; do
		expect_equal "$(awk -F, '$3 ~ /^mem:/ { print $1, $5, NF }' $file)" "1234 100.00 7"
	done
}

test_fields_are_perfs() {
	need_perf_6_1
	need_perf
	like_perf work pages 10
	like_perf -r 2 work pages 10
	# perf prints no interval if the command has ended before perf first waits.
	like_perf -I 5000 work pages 10 sleep 300
}

test_breakdown_fields_are_perfs() {
	need_perf_6_1
	need_cpu_counting
	for option in -A --per-core --per-socket --per-node; do
		like_perf -a $option work pages 10
	done
}

test_perf_formats_keep_notes_out_of_the_file() {
	need_no_pmu
	succeeds pcount -x ';' -o counts -e cycles,page-faults true
	expect_equal "$(head -n 1 counts)" "<not supported>;;cycles;0;100.00;;"
	expect_no_match '^#' counts
	expect_match '^# note: '
}

test_a_sleeping_command_counts_zero() {
	need_perf
	succeeds pcount -x, -I 20 -o counts -e page-faults sleep 0.3
	expect_match '^ +0\.[0-9]{9},0,,page-faults' counts
	expect_no_match 'not counted' counts
}

test_intervals_add_up_and_have_metrics_in_every_format() {
	need_perf
	set -- -I 10 -e page-faults --metric 'twice=2*page-faults' -o file work pages 2000 sleep 50
	succeeds pcount "$@"
	expect_match '^ +time_s +page-faults +twice' file
	expect_equal "$(awk '$1 + 0 > 0 && $3 == 2 * $2 { sum += $2 } END { print sum }' file)" \
		"$(total page-faults file)"
	succeeds pcount -x, "$@"
	expect_between "$(awk -F, '$4 ~ /^page-faults/ { sum += $2 } END { print sum }' file)" 2000 2500
	expect_between "$(awk -F, '$8 == "twice" { sum += $7 } END { print sum }' file)" 4000 5000
	need jq
	succeeds pcount -j "$@"
	expect_between "$(jq -s 'map(select(."metric-unit" == "twice")."metric-value") | add' file)" \
		4000 5000
	succeeds pcount --json "$@"
	jq -es '(.[:-1] | map(.metrics[0].value) | add) == 2 * .[-1].events[0].value' file
}

test_live_breakdown_has_a_line_for_each_cpu() {
	need_cpu_counting
	succeeds pcount -a -A -I 20 -e cpu-clock sleep 0.05
	expect_match '^ +0\.[0-9]+  CPU[0-9]+ +[0-9]+'
	awk '$2 ~ /^CPU[0-9]/ { sum += $3 } $2 == "all" && $1 + 0 { if (sum != $3) exit 1; sum = 0 }' err
}

test_a_german_locale_changes_only_the_command() {
	need localedef
	localedef -i de_DE -f ISO-8859-1 "$PWD/de_DE" 2>/dev/null || skip "needs the locale sources"
	german() { env LOCPATH="$PWD" LC_ALL=de_DE "$@"; }
	succeeds german pcount -Stats 3 -output raw env printf %.1f 1
	expect_equal "$(cat out)" 1,0
	succeeds pcount --from raw/run.json -output plain
	diff raw/report.txt plain/report.txt
	cmp raw/report.html plain/report.html
	expect_equal "$(awk -F, '{ print NF }' raw/intervals.csv | uniq | wc -l)" 1
	for format in '-x;' -j; do
		german pcount --from raw/run.json "$format" -o german.out
		pcount --from raw/run.json "$format" -o - | cmp - german.out
	done
}

hostile_run() {
	text=$(printf '=1+1,"q"\n<script>alert(1)</script>\033[2J\377')
	succeeds pcount -e page-faults --json -o plain.json true "$text"
	# No kernel has such an event, but a saved run can.
	sed 's|"page-faults"|"=a,\\"b\\"\\n<script>\\u001b"|' plain.json >run.json
}

test_hostile_text_stays_text() {
	hostile_run
	succeeds pcount --from run.json -Stats 3 --html page.html
	expect_match "^Command executed: true '=1\+1,\"q\"\\\\x0a<script>.*\\\\x1b\[2J"
	expect_between "$(awk '$1 ~ /^=a/ { print $2; exit }' err)" 1 1000
	expect_equal "$(grep -c '<script' page.html)" 1
	expect_match '&lt;script&gt;alert' page.html
	pcount --from run.json -x, -o counts.csv
	expect_match "^[0-9]+,,\"'=a,\"\"b\"\"\\\\x0a<script>\\\\x1b(:u)?\",[0-9]" counts.csv
	expect_equal "$(cat err page.html counts.csv | tr -cd '\033\377')" ""
}

test_a_control_character_of_two_bytes_is_spelt_whole() {
	succeeds pcount true "$(printf 'a\302\233b')"
	expect_match 'a\\xc2\\x9bb'
}

test_hostile_text_stays_text_in_the_raw_data() {
	need_perf
	succeeds pcount -e "software/config=2,name='=a,\"b\"$(printf '\377')'/" -output raw true
	expect_match "^time_s,duration_s,\"'=a,\"\"b\"\"$(printf '\357\277\275')\"(,|\$)" \
		raw/intervals.csv
}

test_hostile_text_stays_json() {
	need jq
	hostile_run
	expect_equal "$(jq -r '.command[1]' plain.json)" "${text%?}$(printf '\357\277\275')"
	pcount --from run.json -j -o - | jq -es '.[0].event | startswith("=a,\"b\"\n<script>")'
}

test_the_page_needs_nothing_from_outside() {
	need_perf
	succeeds pcount -e page-faults --html page.html work pages 2000 sleep 50
	expect_no_match '(src|href) *=|url\(|@import|https?:' page.html
	expect_match "<td>$(total page-faults | sed 's/...$/,&/')<" page.html
	expect_match '<path class=mean d="M0 ' page.html
	expect_no_match '[ ">,=:-](nan|inf)[^a-z]' page.html
	sed 's/"peak_kib": .*/"peak_kib": null/' "$TOP/tests/fuzz/saved.seeds/series.json" >run.json
	succeeds pcount --from run.json --html page.html
	expect_no_match '[ ">,=:-](nan|inf)[^a-z]' page.html
}

test_a_file_gets_no_colour_and_only_ascii() {
	succeeds env LC_ALL=C.UTF-8 TERM=xterm pcount -Stats 3 work spin 30
	expect_equal "$(grep -v '^Host' err | tr -d '\n -~')" ""
}

test_a_terminal_gets_colour_unless_it_is_declined() {
	need script
	need_perf
	on_terminal() { script -qec "env TERM=xterm $1 pcount -Stats 3 work spin 30" /dev/null >out; }
	on_terminal LC_ALL=C.UTF-8
	expect_match "$(printf '\033')\[1m" out
	expect_match █ out
	on_terminal NO_COLOR=1
	expect_equal "$(grep -v '^Host' out | tr -d '\r\n -~')" ""
	expect_match '^  task-clock +[0-9.]+ ms' out
	on_terminal TERM=dumb
	expect_equal "$(grep -v '^Host' out | tr -d '\r\n -~')" ""
	expect_between "$(total task-clock out)" 2e7 1e10
}

test_the_manuals_awk_example() {
	need_perf
	example pcount-formats.5 awk | sed 's|\./app|work pages 5000 sleep 30|' >example.sh
	succeeds sh -e example.sh
	expect_between "$(awk 'NR == 1 { print $1 }' out)" 5000 5500
	expect_match '^most in one interval: [1-9][0-9]*, ending at [0-9.]+ s$' out
}

test_the_manuals_jq_example() {
	need jq
	example pcount-formats.5 jq | sed 's|\./app|work pages 5000|' >example.sh
	succeeds sh -e example.sh
	expect_between "$(total page-faults out)" 5000 5500
}

run_tests
