#!/bin/sh
# --markdown.
. "$(dirname "$0")/../lib.sh"

unfolded() { sed '/^<details>/,$d' "$1"; }

test_the_manuals_recipe_writes_a_summary() {
	need_plain_build
	need_perf
	example pcount.1 summary >recipe
	mkdir base
	printf '#!/bin/sh\necho noise; exec work pages %d\n' 3000 >base/app
	printf '#!/bin/sh\necho noise; exec work pages %d\n' 4000 >app
	chmod +x app base/app
	echo 'An earlier step.' >summary
	run env GITHUB_STEP_SUMMARY=summary sh -e recipe
	expect_status 1
	expect_equal "$(cat out; head -n 1 summary)" 'An earlier step.'
	unfolded summary >top
	expect_match '^- \*\*verdict:\*\* failed, because page-faults > \+2%' top
	expect_match '^- \*\*gate failed:\*\* page-faults > \+2%' top
	expect_equal "$(grep -c '^|:---' top)" 1
	expect_equal "$(awk '/^\| / { print $2 }' top | sed -n 2,3p | xargs)" 'time peak'
	expect_match '^\| page-faults \| 3,[0-9]{3} \| 4,[0-9]{3} \|.*\*\*higher\*\*' top
	expect_match '^</details>$' summary
}

test_a_saved_run_prints_the_same() {
	run pcount --markdown -o live -output raw -r 2 sh -c 'exit 3'
	succeeds pcount --from raw/run.json --markdown
	diff live err
	unfolded live >top
	expect_match 'failed.*status 3' top
	expect_match '^\| time \| [0-9.]+ [mu]?s \|' top
}

test_users_text_stays_text() {
	need cmark-gfm
	# shellcheck disable=SC2016 # none of it is to be expanded
	name='a|b <img src=x> **c** _d_ `e` [f](g) ~~h~~ \| &amp; $i$ http://j.k www.l.mn @o #1 p@q.rs </details>'
	succeeds pcount -r 2 --markdown -o report --name old --name "$name" --vs true --vs true true "$name"
	cmark-gfm --unsafe -e table -e strikethrough -e autolink report | sed 's/<!---->//g' >page
	expect_no_match '<(a|img|em|code|del)[ >]' page
	expect_equal "$(grep -c '</details>' page)" 1
	sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g' page | grep -cF "$name" >count
	expect_between "$(cat count)" 4 20
}

run_tests
