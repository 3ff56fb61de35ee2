#!/bin/sh
# Runs that pcount 1.0.0 saved, in every mode, still print as that version printed them.
#
# The archive holds each run as NAME.json, and what 1.0.0 printed as printed/CASE/FORMAT. A case
# is one run, or one of those below. Hardware events were counted in tests/x86-guest.
. "$(dirname "$0")/../lib.sh"

arguments_of() {
	case $1 in
	job) echo rank-2.json rank-0.json rank-1.json ;;
	job-without-a-rank) echo rank-0.json rank-2.json ;;
	job-on-one-socket) echo socket-rank-0.json socket-rank-1.json ;;
	# A new comparison has other intervals, and runs of different commands are no longer merged.
	# So these cases print what 1.0.0 made of them and saved.
	*against-a-baseline | job-of-*) echo "printed/$1/json" ;;
	*) echo "$1.json" ;;
	esac
}

# The words of notes and of the page may change, so only their numbers are kept.
without_wording() {
	awk '
		/^<!DOCTYPE/ { is_page = 1 }
		/^<(style|script)>/, /<\/(style|script)>$/ { next }
		/^<footer>/ || /^(<p [^>]*>V|v)erdict: / { next }
		{ sub(/ +user-only$/, "") }
		/^  "notes": \[/ { in_notes = 1 }
		is_page { gsub(/<\/?h[0-9]>/, "") }
		{ is_prose = is_page || in_notes || /^note: / }
		/\],?$/ { in_notes = 0 }
		is_prose { gsub(/[^0-9.~?]+/, " "); gsub(/\.( |$)/, " "); $1 = $1 }
		/./' "$1"
}

# prints_the_same FORMAT OPTION...: the options send the report to the file `out`.
prints_the_same() {
	format=$1 cases=0
	shift
	need xz
	[ -d printed ] || tar -xJf "$TOP/tests/saved/schema-1/runs.tar.xz"
	for folder in printed/*; do
		echo "${folder#*/} as $format" >trying
		# shellcheck disable=SC2046 # the arguments are plain words
		succeeds pcount --from $(arguments_of "${folder#*/}") "$@"
		without_wording "$folder/$format" >expected
		without_wording out | diff expected -
		cases=$((cases + 1))
	done
	expect_equal "$cases" 49
}

test_the_text_is_the_same_at_each_level() {
	for level in 0 1 2 3; do
		prints_the_same "stats-$level" -Stats "$level" -o -
	done
}

test_perfs_csv_is_the_same() { prints_the_same perf-csv -x, -o -; }
test_perfs_json_is_the_same() { prints_the_same perf-json -j -o -; }
test_the_json_is_the_same() { prints_the_same json --json -o -; }

run_tests
