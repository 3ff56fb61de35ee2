#!/bin/sh
# Agreement with others' definitions, and imports of vendors' lists that run at the same time.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

test_imports_at_the_same_time_all_survive() {
	make_model skylakex skylakex
	for list in 1 2 3 4; do
		awk -v list=$list 'BEGIN { for (i = 0; i < 2000; i++)
			printf "%s{\"EventName\": \"list%d.e%d\", \"EventCode\": \"0x1%d\"}\n", i ? "," : "[", list, i, list
			print "]" }' >$list.json
	done
	for list in 1 2 3 4; do
		pcount --sysroot skylakex --import $list.json >$list.out &
	done
	wait
	succeeds pcount --sysroot skylakex --explain -e list1.e0,list2.e10,list3.e100,list4.e1999
	expect_equal "$(sed 's/.* config=\([^ ]*\) .*/\1/' out | xargs)" '0x11 0x12 0x13 0x14'
}

test_a_list_is_read_under_instrument_too() {
	make_model skylakex skylakex
	echo '[{"EventName": "OWN.EVENT", "EventCode": "0x11"},
		{"MetricName": "own_share", "MetricExpr": "branches / instructions"}]' >list.json
	succeeds pcount --sysroot skylakex --instrument --event-file list.json --list own
	expect_match '^OWN.EVENT +vendor +not-supported' out
	expect_match '^own_share +metric +available' out
}

test_presets_count_what_papis_do() {
	need python3
	for table in /usr/share/papi/7.*/papi_events.csv; do
		[ -r "$table" ] || skip "needs libpapi7.0"
		BUILD=$BUILD "$TOP/tests/check-presets" "$table"
	done
}

run_tests
