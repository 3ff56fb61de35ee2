#!/bin/sh
# Source lines and inlined calls, against llvm-symbolizer and against lines that are known to be hot.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/lines.sh"
. "$TOP/tests/profiles.sh"

PATH=$BUILD/tests/drivers:$PATH
HOT=$TOP/tests/workloads/hot

# agrees FILE [FLAG...]: with llvm-symbolizer.
agrees() {
	need llvm-symbolizer readelf
	file=$1
	shift
	share=$(agreement "$file" 10000 "$@")
	[ ! -f differences ] || head -n 20 differences >err
	expect_between "$share" 99.9 100
}

# same_lines FILE: as those of the last call of `agrees`.
same_lines() { source-lines "$1" <addresses | cmp - ours || fail "$1 has other lines"; }

# build_c COMPILER FLAG...: makes ./app from two files of pcount's own that have many inlined calls.
build_c() {
	need "$1"
	echo 'int main(void) { return 0; }' >empty.c
	"$@" -o app empty.c 2>err || skip "cannot compile with $*: $(head -n 1 err)"
	"$@" -O2 -shared -fPIC -D_GNU_SOURCE -I"$TOP/src" -o app \
		"$TOP/src/symbol/unwind/cfi.c" "$TOP/src/symbol/unwind/expression.c"
}

test_gcc() {
	for flags in -gdwarf-4 '-gdwarf-5 -flto' '-g -gdwarf64 -ffunction-sections'; do
		# shellcheck disable=SC2086 # it holds several flags
		build_c gcc $flags
		agrees app
	done
}

test_clang() {
	for flags in -gdwarf-4 '-gdwarf-5 -ffunction-sections' '-g -flto -fuse-ld=lld'; do
		# shellcheck disable=SC2086 # it holds several flags
		build_c clang $flags
		agrees app
	done
}

test_split_dwarf_has_its_lines() {
	for flags in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-5'; do
		# shellcheck disable=SC2086 # it holds several flags
		build_c $flags -gsplit-dwarf
		rm -f ./*.dwo
		agrees app
	done
}

test_compressed_and_separate_files() {
	need objcopy
	build_c gcc -g
	agrees app
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format app packed 2>err || skip "needs objcopy with $format"
		[ $format != zstd ] || need zstd
		same_lines packed
		objcopy --only-keep-debug packed app.debug
		objcopy --strip-all --add-gnu-debuglink=app.debug packed
		same_lines packed
	done
}

test_what_dwz_moved_to_a_shared_file() {
	need dwz
	for version in 4 5; do
		build_c gcc -gdwarf-$version
		agrees app
		cp app twin
		dwz -m shared.debug -M shared.debug app twin
		grep -q gnu_debugaltlink app || fail "dwz moved nothing"
		same_lines app
	done
}

test_libc_with_its_debug_package() {
	need ldd readelf
	libc=$(ldd "$BUILD/tests/workloads/frames" | awk '/libc\.so/ { print $3 }')
	id=$(readelf -n "$libc" 2>err | sed -n 's|.*Build ID: \(..\)|\1/|p')
	[ -f "/usr/lib/debug/.build-id/$id.debug" ] || skip "needs libc's debug package"
	agrees "$libc"
	expect_no_match '	own' ours
}

test_fortran() {
	need gfortran
	cat >app.f90 <<-'EOF'
		module grid
		contains
		  real function energy(a)
		    real :: a(:, :)
		    energy = sum(matmul(a, transpose(a))) + edge(1) * edge(2)
		  contains
		    real function edge(i)
		      edge = maxval(abs(a(i, :)))
		    end function
		  end function
		end module
		program app
		  use grid
		  real :: a(20, 20)
		  call random_number(a)
		  print *, energy(a)
		end program
	EOF
	gfortran -O3 -g -o app app.f90
	agrees app
	expect_match '	[a-z:_]*edge	[^	]*app.f90:8	own' ours
}

test_go() {
	need go
	echo 'package main; func main() { println(1) }' >app.go
	GOCACHE=$PWD/cache go build -o app app.go
	agrees app
	expect_equal "$(grep '	own' ours | grep -vc /app.go:)" 0
}

test_damaged_debug_information_costs_only_its_lines() {
	need objcopy readelf
	build_c gcc -g
	text_addresses app 100 >addresses
	for section in info abbrev line rnglists aranges str; do
		head -c 3000 "$BUILD/pcount" >noise
		objcopy --update-section .debug_$section=noise app damaged
		succeeds source-lines damaged <addresses
		expect_equal "$(wc -l <out)" 100
	done
}

# names_hot_lines SOURCE: the default report of ./app has the two marked lines, and their shares are
# within their bounds. A bound that holds 95 times in 100 misses over 5 of 20 runs in one test of 3,000.
names_hot_lines() {
	need_perf
	for _ in $(seq 20); do
		succeeds pcount --profile -e task-clock ./app 0.1
		read -r first second <out
		for truth in "first $first" "second $second"; do
			line=${1##*/}:$(grep -n "hot: ${truth% *}" "$1" | cut -d: -f1)
			echo "${truth#* } $(in_table 'lines, by' "$line" share) $(in_table 'lines, by' "$line" +-95%)" \
				"0$(of '[unsampled]' share)" >>"${truth% *}"
		done
	done
	for mark in first second; do
		expect_equal "$(awk 'NF == 4' $mark | wc -l)" 20
		expect_between "$(awk '($2 - $1) ^ 2 > $3 ^ 2' $mark | wc -l)" 0 5
		# Time that a hypervisor takes is unsampled, and widens the bound by as much.
		expect_between "$(awk '{ print $3 - $4 }' $mark | sort -n | sed -n 10p)" 1 15
		# The errors cancel out, which shows a bias that is too small to break one run's bound.
		expect_between "$(awk '{ error += $2 - $1; bound += $3 } END { print error / bound }' $mark)" -0.5 0.5
	done
}

test_cxx() {
	need g++
	g++ -O2 -g -o app "$HOT.cc"
	agrees app
	expect_match '/include/c\+\+/[^	]*	library	.*hot\.cc:[0-9]+	own' ours
	names_hot_lines "$HOT.cc"
}

test_rust() {
	need rustc
	rustc -O -g -o app "$HOT.rs"
	agrees app
	expect_match '/library/core/[^	]*	library	.*hot\.rs:[0-9]+	own' ours
	names_hot_lines "$HOT.rs"
}

# cp and the shell write to the very file that pcount has mapped, where a linker makes a new one.
test_a_program_that_is_overwritten_keeps_its_names_and_gets_no_other_lines() {
	need_perf
	need cc
	cat >first.c <<'END'
#include <time.h>
void spin(void) { while (clock() < CLOCKS_PER_SEC / 4) for (volatile int i = 0; i < 99999; i++); }
int main(void) { spin(); }
END
	sed s/spin/nips/ first.c >other.c
	cc -g -o first first.c
	cc -g -o other other.c
	for change in ': >app' 'cp other app'; do
		cp first app
		# A file that is as new as the run would be copied, and not mapped.
		sleep 0.1
		succeeds pcount --profile -e task-clock sh -c "./app; $change"
		expect_between "$(of spin with_callees)" 50 100
		expect_no_match 'other\.c|nips' err
	done
}

run_tests
