#!/bin/sh
# libpcount under --instrument, where every count is exact on any x86-64 machine.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

CC=${CC:-cc}
COMPAT=$TOP/include/pcount/compat
N=64
FLOPS=$((2 * N * N * N))

need_translator() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	need_plain_build
}

need_compilers() {
	need_translator
	need "$@"
	case $CC in *musl*) skip "needs the system's C library" ;; esac
}

# build COMPILER WORD...: makes ./program, with the shared library.
build() { "$@" -I"$TOP/include" -I"$COMPAT" -o program -L"$BUILD" -Wl,-rpath,"$BUILD" -lpcount; }
instrumented() { succeeds pcount --instrument "$@"; }

write_products() {
	cat >product.c <<-END
		#include <pcount.h>
		double a[$N][$N], b[$N][$N], c[$N][$N];
		int main(void) {
			#pragma omp parallel
			{
				PCOUNT_BEGIN("product");
				#pragma omp for nowait schedule(static)
				for (int i = 0; i < $N; i++)
					for (int k = 0; k < $N; k++)
						for (int j = 0; j < $N; j++)
							c[i][j] += a[i][k] * b[k][j];
				PCOUNT_END("product");
			}
		}
	END
	cat >product.f90 <<-END
		use pcount
		double precision :: a($N, $N), b($N, $N), c($N, $N)
		common a, b, c
		!\$omp parallel
		call pcount_region_begin("product")
		!\$omp do schedule(static)
		do i = 1, $N; do k = 1, $N; do j = 1, $N
		c(j, i) = c(j, i) + a(k, i) * b(j, k)
		end do; end do; end do
		!\$omp end do nowait
		call pcount_region_end("product")
		!\$omp end parallel
		end
	END
}

# expect_product EVENT FLOPS_EACH COMPILER WORD...: all FLOPs are that event's, so many at a time.
expect_product() {
	event=$1 each=$2
	shift 2
	echo "$@" >trying
	build "$@"
	instrumented -m -e "flops,$event,fp-instructions" ./program
	expect_equal "$(cell product flops) $(cell product "$event")" "$FLOPS $FLOPS"
	expect_equal "$(cell product fp-instructions)" $((FLOPS / each))
}

# each_product COMPILER SOURCE...
each_product() {
	write_products
	expect_product flops-dp-scalar 1 "$@" -O1
	expect_product flops-dp-128 2 "$@" -O3
	OMP_NUM_THREADS=4 expect_product flops-dp-scalar 1 "$@" -O1 -fopenmp
	expect_equal "$(cell product calls)" 4
	instrumented -m --per-thread -x, -e PAPI_DP_OPS env OMP_NUM_THREADS=4 ./program
	expect_equal "$(grep -c ",$((FLOPS / 4)),,PAPI_DP_OPS:u@product" err)" 4
	grep -qw fma /proc/cpuinfo || skip "needs a CPU with AVX2 and FMA"
	expect_product flops-dp-256 4 "$@" -O3 -mavx2
	expect_product flops-dp-256 8 "$@" -O3 -mavx2 -mfma
	expect_product flops-dp-scalar 2 "$@" -O2 -fno-tree-vectorize -mfma
}

test_a_matrix_product_in_c_has_2n3_flops() {
	need_compilers gcc
	each_product gcc product.c
}

test_a_matrix_product_in_fortran_has_2n3_flops() {
	need_compilers gfortran
	each_product gfortran "$TOP/include/pcount.f90" product.f90
}

test_a_group_works_with_and_without_the_command() {
	need_compilers gcc
	write_products
	build gcc -O3 product.c
	instrumented -m -g FLOPS_DP --json -o run.json ./program
	expect_match "\"value\": $FLOPS," run.json
	succeeds pcount --instrument=x86-64-v2 -o whole env PCOUNT_EVENTS=PAPI_DP_OPS ./program
	expect_equal "$(cell product PAPI_DP_OPS)" $FLOPS
	expect_match '^Instrumented: .* x86-64-v2'
}

# exact-calls makes its calls in assembly, so that each instruction between them is known.
test_only_the_programs_own_instructions_count() {
	need_translator
	for stats in 0 1; do
		instrumented -m -Stats $stats -e instructions,branches,loads,stores,flops,system-calls \
			exact-calls regions
		for name in empty likwid papi; do
			expect_equal "$(awk -v name=$name '$1 == name { print $2, $4, $5, $6, $7, $8, $9; exit }' err)" \
				'10 10 0 0 0 0 0'
		done
		expect_equal "$(cell outer instructions) $(cell outer flops) $(cell outer loads)" '50 0 0'
	done
	instrumented exact-calls counters
	expect_equal "$(xargs <out)" 'start-stop 1 again 2 reset-read 3 papi 2'
}

test_a_shared_library_leaves_an_empty_region_a_few_instructions() {
	need_compilers "$CC"
	echo '#include <pcount.h>
		int main(void) { PCOUNT_BEGIN("empty"); PCOUNT_END("empty"); return 0; }' >empty.c
	build "$CC" -O2 empty.c
	instrumented -m -e instructions,flops ./program
	expect_between "$(cell empty instructions)" 1 3
	expect_equal "$(cell empty flops)" 0
}

test_fortran_leaves_an_empty_region_a_few_instructions() {
	need_compilers gfortran
	printf '%s\n' 'use pcount' 'use likwid' 'call pcount_region_begin("a  ")' 'call pcount_region_end("a")' \
		'call likwid_markerStartRegion("b")' 'call likwid_markerStopRegion("b ")' end >empty.f90
	build gfortran -O2 "$TOP/include/pcount.f90" "$COMPAT/likwid.f90" empty.f90
	instrumented -m -e instructions ./program
	expect_between "$(cell a instructions)" 1 10
	expect_between "$(cell b instructions)" 1 10
}

test_threads_and_children_have_their_own_counts() {
	need_translator
	instrumented -m -e conditional-branches marked loop r 1000 threads 3 [ loop r 300000 ] \
		in-turn 2 [ loop r 10 ] child [ loop r 5 ]
	expect_equal "$(cell r calls) $(cell r conditional-branches)" '7 901025'
}

test_the_kernels_events_count_beside_the_translators() {
	need_translator
	need_perf
	instrumented -m -e page-faults,conditional-branches marked loop r 1000 pages 10 loop r 1000 \
		begin faults pages 100 end faults
	expect_equal "$(cell r conditional-branches)" 2000
	expect_between "$(cell faults page-faults | tr -dc 0-9)" 100 200
}

test_direct_counters_belong_to_their_thread() {
	need_translator
	instrumented direct conditional-branches loop 5000 start loop 1000 stop loop 5000 read read-elsewhere
	expect_between "$(field exact 2 out)" 1000 1500
	expect_match '^9 .*only the thread that opened'
	run pcount --instrument direct instructions start fork read
	expect_match '^9 '
	run pcount --instrument direct cycles
	expect_match '^95 cycles is not-supported'
	run pcount --instrument direct instructions:uk
	expect_match '^13 .*kernel mode'
}

test_papi_needs_no_perf_event_open() {
	need_translator
	need strace
	succeeds strace -f -o calls -e trace=perf_event_open pcount --instrument exact-calls counters
	expect_match '^papi 2$' out
	expect_no_match perf_event_open calls
}

# Each of PAPI's programs compares its counts with the known ones.
test_papis_own_validation_tests() {
	examples=/usr/share/doc/papi-examples/examples
	[ -d $examples ] || skip "needs papi-examples"
	need_compilers gcc
	flags="-O1 -w -I$COMPAT -I$examples/testlib"
	from=$examples/validation_tests
	# shellcheck disable=SC2086 # a list of flags
	gcc -c $flags $examples/testlib/test_utils.c $from/display_error.c $from/matrix_multiply.c \
		$from/branches_testcode.c $from/instructions_testcode.c $examples/testlib/do_loops.c
	for source in $from/papi_tot_ins.c $from/papi_br_cn.c $from/papi_br_ucn.c $from/papi_sr_ins.c \
		$examples/ctests/calibrate.c; do
		echo "$source" >trying
		# shellcheck disable=SC2086 # a list of flags
		build gcc $flags "$source" ./*.o
		instrumented ./program
		expect_match PASSED out
	done
	expect_match '^ *500 +250000000 +250000000 ' out
}

test_likwids_own_example() {
	source=/usr/share/likwid/examples/C-markerAPI.c
	[ -f $source ] || skip "needs LIKWID's examples"
	need_compilers gcc
	echo 'volatile double x; unsigned sleep(unsigned n) { for (int i = 0; i < 500; i++) x = x * x + 1; return 0; }' >sleep.c
	build gcc -O1 -fopenmp -DLIKWID_PERFMON $source sleep.c
	OMP_NUM_THREADS=2 instrumented -m -e PAPI_DP_OPS ./program
	expect_equal "$(cell example calls) $(cell example PAPI_DP_OPS)" '20 20000'
	expect_match '^Event 0: 10000\.0+$' out
}

run_tests
