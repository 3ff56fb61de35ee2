#!/bin/sh
# The page in Chromium, worked by mouse and keyboard at the widths of a desktop and a phone.
# shellcheck disable=SC2016 # the dollars are JavaScript's
. "$(dirname "$0")/../lib.sh"

need_browser() {
	need chromium node
	need_perf
}
browse() { succeeds timeout 120 node "$TOP/tests/cli/browser.js" page.html "$@"; }
line() { sed -n "$1p" out; }

test_the_search_agrees_with_the_table_and_leads_to_the_frame() {
	need_browser
	succeeds pcount --profile -F 8000 -e task-clock --html page.html --json -o run.json \
		sh -c 'ledger work 10000000 & work spin 1500; wait'
	expect_between "$(awk '$1 == "\"samples\":" { n += $2 } END { print n }' run.json)" 10000 1e9
	browse 1280 'click input' 'type digest' 'print $(".found button").textContent' \
		'print $$("tr").filter(row => row.cells[0].textContent == "digest").map(row =>
			`${row.cells[2].textContent} own, ${row.cells[4].textContent} with callees`)[0]' \
		'key Enter' 'print $(".flames output").value' \
		'key ArrowUp' 'print $(".flames output").value' \
		'key ArrowDown' 'key ArrowDown' 'print $(".flames output").value' \
		'key Escape' 'print $(".flames output").value' \
		'click .frames [title*="post (ledger)"]' 'print $(".flames output").value' \
		'print $("[aria-label=direction]").focus()' 'key ArrowDown' \
		'click .frames [title*="digest (ledger)"]' 'key ArrowDown' 'print $(".flames output").value'
	expect_equal "$(line 1)" "$(line 2): digest (ledger)"
	expect_equal "$(sed '1,2d; /^undefined/d; s/.*: //' out | xargs)" \
		'digest (ledger) audit (ledger) mix (inlined) all post (ledger) audit (ledger)'
}

test_both_sides_and_each_thread_can_be_chosen() {
	need_browser
	succeeds pcount --profile -e task-clock -r 2 --html page.html --vs 'ledger new 5000000' \
		ledger lock 5000000
	browse 390 'click input' 'type reconcile' 'print $(".found").innerText' \
		'print $("select").focus()' 'key ArrowDown' 'print $(".found").firstChild.data' \
		'key ArrowDown' 'print $(".found").firstChild.data' \
		'print $$("h2").map(title => title.textContent).join("\n")' \
		'print "overflow " + (document.documentElement.scrollWidth > innerWidth)'
	expect_match '^0 found.* of task-clock \(before\)' out
	expect_match '^1 found, with [3-8][0-9]\.[0-9]% of task-clock \(after\)' out
	expect_match '^0 found.*\(before: ledger-[0-9]+ in the first run\)' out
	expect_match '^functions, by task-clock \(after\)' out
	expect_match '^overflow false' out
}

test_a_phone_shows_every_plots_values_and_a_long_name_gives_way() {
	need_browser
	name=$(printf 'long%.0s' $(seq 40))
	succeeds pcount -e "software/config=2,name=$name/" --per-process --html page.html \
		sh -c 'sleep 0.1; work pages 500'
	browse 390 'click .timelines .plot' 'key ArrowRight' 'print $(".tip").textContent' \
		'click .spans span' 'print $(".spans output").value' \
		'print $(".histograms .plot").focus()' 'key ArrowRight' 'print $(".histograms output").value' \
		'print "in view " + ($("td:not(.text)").getBoundingClientRect().right < innerWidth)'
	expect_match '^0 to 0\.[0-9]+ s$' out
	expect_match '^[0-9]+.* from 0\.[0-9]+ s for .*: sh -c' out
	expect_match ': about [0-9]+ intervals$' out
	expect_match '^in view true' out
}

test_a_sweeps_labels_stay_apart() {
	need_browser
	succeeds pcount -e page-faults -r 2 --html page.html \
		--sweep "file=$(seq -s, -f 'the-input-with-number-%g' 6)" true '{file}'
	browse 390 'print $$(".x")[0].children.length' \
		'print [...$(".x").querySelectorAll("b")].map(label => label.getBoundingClientRect()).every(
			(box, i, all) => !i || box.left >= all[i - 1].right)' \
		'print $(".plot").focus()' 'key ArrowRight' 'print $("output").value'
	expect_equal "$(line 1,2 | xargs)" '6 true'
	expect_match '^file=the-input-with-number-1: ' out
}

run_tests
