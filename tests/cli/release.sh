#!/bin/sh
# shellcheck disable=SC2016 # scripts for other shells
# Installation, completion and the manual.
. "$(dirname "$0")/../lib.sh"

# install_from FOLDER: builds there, installs to ./prefix, deletes the source, and does the main job.
install_from() {
	make -s -j2 -C "$1" BUILD=build CFLAGS=-O0 install PREFIX="$PWD/prefix" >log 2>&1 || fail "$(cat log)"
	expect_no_match 'warning' log
	rm -rf "$1"
	cat >marked.c <<-'END'
		#include <pcount.h>
		int main(void) { PCOUNT_BEGIN("whole"); PCOUNT_END("whole"); return 0; }
	END
	${CC:-cc} -Iprefix/include marked.c -Lprefix/lib -Wl,-rpath,"$PWD/prefix/lib" -lpcount -o marked
	succeeds prefix/bin/pcount -g 0 -Stats 2 -m ./marked
	expect_match '-group 0'
	! can-count user || expect_match whole
	[ "$(uname -m)" = x86_64 ] || return 0
	succeeds prefix/bin/pcount --instrument -g 0 -m ./marked
	expect_match '^Instrumented: '
	expect_match '^  whole +1 '
	succeeds prefix/bin/pcount --instrument -e flops work flops 1000
	expect_equal "$(total flops)" 7000
}

test_the_tarball_installs_and_stands_alone() {
	need_plain_build
	make -s -C "$TOP" BUILD="$PWD" dist
	tar -xzf pcount-*.tar.gz
	install_from pcount-*[0-9]
}

test_a_clone_installs_and_stands_alone() {
	need_plain_build
	need git
	git clone -q "file://$TOP" clone 2>/dev/null || skip "needs a git checkout"
	install_from clone
}

test_uninstall_removes_all_that_install_made() {
	need_plain_build
	[ -w "$BUILD" ] || skip "needs to write in the build folder"
	make -s -C "$TOP" BUILD="${BUILD#"$TOP"/}" install DESTDIR="$PWD/stage" PREFIX=/usr
	expect_match '^prefix=/usr$' stage/usr/lib/pkgconfig/pcount.pc
	[ -s stage/usr/share/man/man1/pcount.1 ]
	[ -s stage/usr/share/zsh/site-functions/_pcount ]
	make -s -C "$TOP" uninstall DESTDIR="$PWD/stage" PREFIX=/usr
	expect_equal "$(find stage ! -type d)" ''
}

# completes WORD...: what bash offers for the last word.
completes() {
	bash -c 'eval "$(pcount --completion bash)"; COMP_WORDS=(pcount "$@") COMP_CWORD=$#
		_pcount; echo "${COMPREPLY[*]}"' bash "$@"
}

test_bash_completes_options_events_and_groups() {
	need bash
	expect_equal "$(completes --per-s)" --per-socket
	expect_equal "$(completes -Sta)" -Stats
	expect_equal "$(completes -e cs,task-c)" cs,task-clock
	expect_equal "$(completes -g FLOPS_D)" FLOPS_DP
	expect_equal "$(completes -r 5 ls --per-s)" ''
}

test_zsh_completes_options_events_and_groups() {
	need zsh
	pcount --completion zsh >_pcount
	cat >type.zsh <<-'END'
		zmodload zsh/zpty
		zpty shell zsh -f
		zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
		zpty -w shell $'pcount --per-so\t-g FLOPS_D\t -e cs,task-c\t \C-aecho got: '
		zpty -w shell 'exit'
		zpty -r shell
	END
	TERM=dumb zsh type.zsh >out || true
	expect_match 'got: pcount --per-socket -g FLOPS_DP -e cs,task-clock' out
}

test_every_option_of_the_help_is_in_the_manual() {
	succeeds pcount --help
	sed 's/\\-/-/g' "$TOP/man/pcount.1" >manual
	awk '/^  -/ { for (i = 1; $i ~ /^-/; i++) { sub(/,|\[.*/, "", $i); print $i } }' out >options
	expect_between "$(wc -l <options)" 70 200
	while read -r option; do
		expect_match "(^|[ \"])$option([ \"]|\$)" manual
	done <options
	succeeds pcount --version
	expect_match "$(cat out)" "$TOP/man/pcount.1"
}

test_the_manuals_examples_run() {
	need_perf
	need_plain_build
	printf '#!/bin/sh\nexec work pages 1000 spin 20\n' >app
	chmod +x app
	cp app app.new
	printf 'all:\n\t./app\n' >Makefile
	example pcount.1 tour >tour.sh
	expect_between "$(grep -c '^pcount' tour.sh)" 8 30
	succeeds sh -e tour.sh
}

test_lint_refuses_an_include_from_a_folder_above() {
	mkdir -p src/base src/collect/ptrace src/run
	printf '#include <sys/types.h>\n#include "base/text.h"\n' >src/collect/ptrace/a.c
	succeeds "$TOP/tests/check-layers" src
	for header in run/loop.h ../../run/loop.h; do
		echo "#include \"$header\"" >src/collect/ptrace/b.h
		run "$TOP/tests/check-layers" src
		expect_status 1
		expect_match "^collect/ptrace/b.h:1: .*$header"
	done
	mv src/collect src/new
	run "$TOP/tests/check-layers" src
	expect_status 1
	expect_match 'new is not among the layers'
}

run_tests
