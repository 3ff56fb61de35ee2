#!/bin/sh
# Programs built as users build them, with the examples of libpcount(3) among them.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

CC=${CC:-cc}
STRICT='-Wall -Wextra -pedantic -Werror'

install_here() {
	need pkg-config
	need_plain_build
	make -s -C "$TOP" install BUILD="${BUILD#"$TOP"/}" PREFIX="$PWD/usr" >log
	export PKG_CONFIG_PATH="$PWD/usr/lib/pkgconfig" LD_LIBRARY_PATH="$PWD/usr/lib"
}

# Other compilers and Python can load the library only if it has their C library.
need_native_build() { case $CC in *musl*) skip "needs the system's C library" ;; esac; }

extract() {
	text=$(example libpcount.3 "$1")
	printf '%s\n' "$text" >"$1"
}

# shellcheck disable=SC2046,SC2086 # lists of flags
compile() { "$@" $STRICT -o program $(pkg-config --cflags --libs pcount); }

test_the_c_examples() {
	need_perf
	install_here
	extract fill.c
	compile "$CC" -std=c99 fill.c
	succeeds usr/bin/pcount -m -e page-faults ./program
	expect_equal "$(cell fill calls)" 10
	extract count.c
	compile "$CC" -std=c99 count.c
	succeeds ./program
	expect_match '^[1-9][0-9]* faults, [1-9][0-9]* ns$' out
}

test_a_static_client() {
	install_here
	extract fill.c
	echo 'int main(void) { return 0; }' | "$CC" -static -x c - || skip "needs a static C library"
	# shellcheck disable=SC2046 # a list of flags
	"$CC" -static -o program fill.c $(pkg-config --static --cflags --libs pcount)
	succeeds env PCOUNT_EVENTS=page-faults ./program
	expect_equal "$(cell fill calls)" 10
}

test_a_cxx_client_with_both_compatibility_headers() {
	need c++
	need_native_build
	install_here
	cat >main.cc <<-'END'
		#include <likwid-marker.h>
		#include <likwid.h>
		#include <papi.h>
		#include <pcount.h>
		struct Last { ~Last() { PCOUNT_BEGIN("last"); PCOUNT_END("last"); } } last;
		int main() { LIKWID_MARKER_START("r"); return PAPI_hl_region_end("r"); }
	END
	printf '#include <papi.h>\nint sets = PAPI_num_components();\n' >other.cc
	compile c++ -I"$(pkg-config --variable=compatdir pcount)" main.cc other.cc
	succeeds env PCOUNT_EVENTS=page-faults ./program
	expect_equal "$(cell r calls) $(cell last calls)" "1 1"
}

test_a_papi_call_that_is_missing_does_not_compile() {
	printf '#include <papi.h>\nint main(void) { return PAPI_detach(0); }\n' >missing.c
	run "$CC" -c -I"$TOP/include/pcount/compat" missing.c
	expect_status 1
	expect_match poisoned
}

# each_thread_marks_the_loop: ./program is an example of the manual, which touches 64 MB.
each_thread_marks_the_loop() {
	succeeds env OMP_NUM_THREADS=3 usr/bin/pcount -m -e page-faults ./program
	expect_equal "$(cell fill calls)" 3
	expect_between "$(cell fill page-faults)" 30 17000
}

need_openmp() {
	echo 'int main(void) { return 0; }' | "$CC" -fopenmp -x c - || skip "needs OpenMP"
}

test_the_openmp_example_in_c() {
	need_perf
	need_native_build
	need_openmp
	install_here
	extract threads.c
	compile "$CC" -fopenmp threads.c
	each_thread_marks_the_loop
}

test_the_openmp_example_in_fortran() {
	need_perf
	need gfortran
	need_native_build
	install_here
	extract threads.f90
	compile gfortran -std=f2003 -fopenmp usr/include/pcount.f90 threads.f90
	each_thread_marks_the_loop
}

test_fortran_reads_a_region() {
	need_perf
	need gfortran
	need_native_build
	install_here
	cat >main.f90 <<-'END'
		use pcount
		type(pcount_region) :: region
		type(pcount_count) :: counts(4)
		character(len=20) :: padded = "r"
		do i = 1, 5
		  call pcount_region_begin(padded)
		  call pcount_region_end("r")
		  if (i == 2) call pcount_region_reset("r")
		end do
		call pcount_region_read("r", region, counts)
		print *, region%calls, region%events, counts(2)%status == PCOUNT_EXACT, counts(2)%value
		end
	END
	compile gfortran usr/include/pcount.f90 main.f90
	succeeds env PCOUNT_EVENTS=task-clock,major-faults ./program
	expect_equal "$(xargs <out)" "3 2 T 0"
}

# They sleep for 2 seconds in each call, which a sleep() of our own cuts short.
test_likwids_own_examples() {
	examples=/usr/share/likwid/examples
	[ -d $examples ] || skip "needs LIKWID's examples"
	need_perf
	need gfortran
	need_native_build
	need_openmp
	install_here
	compat=$(pkg-config --variable=compatdir pcount)
	export OMP_NUM_THREADS=2
	echo 'unsigned sleep(unsigned seconds) { return 0; }' | "$CC" -c -o sleep.o -x c -
	STRICT=-DLIKWID_PERFMON
	compile "$CC" -fopenmp -I"$compat" $examples/C-markerAPI.c sleep.o
	succeeds usr/bin/pcount -m -e page-faults,task-clock ./program
	expect_equal "$(cell example calls)" 20
	expect_match '^The region was called 10 times$' out
	compile gfortran -fopenmp "$compat/likwid.f90" $examples/F-markerAPI.F90 sleep.o
	succeeds usr/bin/pcount -m -e page-faults,task-clock ./program
	expect_equal "$(cell example calls)" 2
	expect_match '^Region example measures 2 events' out
}

test_disabled_markers_need_no_library() {
	extract fill.c
	# shellcheck disable=SC2086 # a list of flags
	"$CC" $STRICT -DPCOUNT_DISABLE -I"$TOP/include" -o program fill.c
	succeeds ./program
}

test_the_python_example() {
	need python3
	need_perf
	need_native_build
	need_plain_build
	extract squares.py
	succeeds env LD_LIBRARY_PATH="$BUILD" pcount -m -e page-faults python3 squares.py
	expect_between "$(cell squares page-faults)" 10 100000
}

test_threads_under_the_thread_sanitizer() {
	need_perf
	need_plain_build
	echo 'int main(void) { return 0; }' | "$CC" -fsanitize=thread -x c - || :
	./a.out || skip "needs a ThreadSanitizer that runs here"
	# Only what runs outside the library's lock, or on shared memory, is compiled again.
	(cd "$TOP" && "$CC" -fsanitize=thread -w -D_GNU_SOURCE -Isrc -Iinclude -Itests -o "$OLDPWD/checked" \
		tests/clients/marked.c src/lib/*.c src/lib/*/*.c src/base/arena.c src/base/names.c \
		src/counter/counters.c src/counter/scaler.c src/result/stats.c "$BUILD/obj/core.a" -pthread -lm)
	succeeds env PCOUNT_EVENTS=page-faults,task-clock PCOUNT_STATS=1 ./checked \
		repeat 3 [ threads 8 [ names 20 nest 50 ] ] threads 2 [ child [ empty forked _exit ] ] \
		detached [ repeat 100000 [ empty busy ] ] sleep 50
	expect_no_match ThreadSanitizer
	expect_equal "$(cell name-19 calls) $(cell forked calls)" "24 2"
}

run_tests
