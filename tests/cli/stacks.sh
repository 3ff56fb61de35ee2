#!/bin/sh
# Names and stacks. step-stacks unwinds a program at every instruction, so nothing is left to chance.
. "$(dirname "$0")/../lib.sh"

PATH=$BUILD/tests/drivers:$PATH
CC=${CC:-cc}

steps() {
	case $(uname -m) in x86_64 | aarch64) ;; *) skip "needs x86-64 or arm64" ;; esac
	can-trace || skip "needs ptrace"
	succeeds step-stacks "$@"
}

need_flags() {
	need "${CC%% *}"
	echo 'int main(void) { return 0; }' | $CC -o empty "$@" -x c - 2>err || skip "cannot compile with $*"
}

# compile FLAGS...: makes ./frames.
compile() {
	need_flags "$@"
	$CC -D_GNU_SOURCE -O2 -fomit-frame-pointer -o frames "$TOP/tests/workloads/frames.c" "$@"
}

need_glibc() {
	grep -q GLIBC_ "$BUILD/tests/workloads/frames" || skip "needs a libc with .eh_frame"
}

expect_every_kind() {
	# On arm64, the CFI of glibc's resolver for lazy binding is wrong at its last instruction.
	sed -i '/^no caller: .*(ld-linux-aarch64/d' out
	grep -v '^complete: _start;.*;main[; ]' out >err || true
	expect_no_match .
	expect_match ';main;every_kind;large;realigned;leaf \(frames\)$' out
	expect_match ';main;every_kind;.*;compare ' out
	expect_match ';main;every_kind;kill;[^;]*;handler;leaf ' out
	expect_match ';main;last ' out
	expect_no_match ';main;(large|realigned|leaf|compare|handler)|every_kind;(realigned|leaf|every_kind)' out
}

test_every_instruction_unwinds_to_the_start() {
	need_glibc
	steps frames
	expect_every_kind
	expect_match ';every_kind;qsort@plt \(frames\)' out
	expect_match ';every_kind;clock_gettime;.* \(\[vdso\]\)' out
}

test_static_and_fixed_programs() {
	need_glibc
	for flag in -static -no-pie; do
		compile $flag
		steps ./frames
		expect_every_kind
	done
}

test_hardened_programs() {
	need_glibc
	case $(uname -m) in
	x86_64) compile -fcf-protection -Wl,-z,ibtplt,-z,now ;;
	*) compile -mbranch-protection=standard ;;
	esac
	steps ./frames
	expect_every_kind
	expect_match ';every_kind;qsort@plt ' out
}

test_the_plt_of_each_linker() {
	need_glibc
	for flags in -fuse-ld=lld '-fuse-ld=lld -Wl,-z,now' -fuse-ld=mold -fuse-ld=gold; do
		# shellcheck disable=SC2086 # it holds several flags
		compile $flags
		steps ./frames
		expect_every_kind
		expect_match ';every_kind;qsort@plt ' out
		expect_no_match _fini out
	done
}

test_rules_that_are_only_in_debug_frame() {
	need_glibc
	compile -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables
	steps ./frames
	expect_every_kind
}

test_a_short_copy_of_the_stack_says_so() {
	need_glibc
	steps -s 8192 frames
	expect_match '^too deep: (every_kind;)?large;realigned;leaf ' out
	expect_no_match '^complete: .*realigned|^no caller: .*realigned' out
}

test_code_without_cfi_follows_frame_pointers() {
	need_glibc
	compile -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer
	steps ./frames
	expect_match '^complete: _start;.*;main;every_kind;large;realigned;leaf ' out
}

test_generated_code_is_named_by_its_perf_map() {
	need_glibc
	steps frames jit
	expect_match '^complete: .*;main;through_generated_code;JS:\*hot app.js:1;leaf ' out
	expect_no_match replaced out
}

test_a_deleted_program_keeps_its_names() {
	need_glibc
	cp "$BUILD/tests/workloads/frames" .
	steps ./frames unlink
	expect_every_kind
}

test_a_program_in_another_mount_namespace() {
	need_glibc
	unshare -m true 2>err || skip "needs mount namespaces"
	mkdir private
	# shellcheck disable=SC2016 # the inner shell expands it
	steps unshare -m sh -c 'mount -t tmpfs none private && cp "$1" private && exec private/frames' \
		sh "$BUILD/tests/workloads/frames"
	expect_every_kind
}

test_code_with_no_symbol_is_not_the_symbol_before_it() {
	need_glibc
	need nm objcopy
	compile
	start=$(nm frames | sed -n 's/^0*\(.*\) t large$/\1/p')
	objcopy --strip-symbol=large frames
	steps ./frames
	expect_match ";main;every_kind;frames\\+0x$start;realigned;leaf " out
}

test_a_debug_file_is_used_only_if_it_is_of_the_same_build() {
	need_glibc
	need objcopy
	mkdir .debug
	for id in none sha1; do
		compile -Wl,--build-id=$id -O1
		objcopy --only-keep-debug frames other.debug
		compile -Wl,--build-id=$id
		objcopy --only-keep-debug frames .debug/frames.debug
		objcopy --strip-all --add-gnu-debuglink=.debug/frames.debug frames
		steps ./frames
		expect_every_kind
		mv other.debug .debug/frames.debug
		steps ./frames
		expect_no_match 'every_kind|^no caller' out
	done
}

test_a_debug_file_is_found_by_build_id() {
	need_glibc
	need objcopy
	unshare -m test -d /usr/lib/debug 2>err || skip "needs mount namespaces and /usr/lib/debug"
	compile -Wl,--build-id=0xabcdef0123456789
	mkdir -p debug/.build-id/ab
	objcopy --only-keep-debug frames debug/.build-id/ab/cdef0123456789.debug
	objcopy --strip-all frames
	steps unshare -m sh -c 'mount --bind debug /usr/lib/debug && exec ./frames'
	expect_every_kind
}

test_a_debug_file_adds_to_a_partial_symbol_table() {
	need_glibc
	need objcopy
	compile
	objcopy --only-keep-debug frames frames.debug
	objcopy --discard-all --add-gnu-debuglink=frames.debug frames
	steps ./frames
	expect_every_kind
}

test_a_debug_file_in_the_cache_of_debuginfod() {
	need_glibc
	need objcopy
	compile -Wl,--build-id=0xabcdef0123456789
	mkdir -p debuginfod_client/abcdef0123456789
	objcopy --only-keep-debug frames debuginfod_client/abcdef0123456789/debuginfo
	objcopy --strip-all frames
	XDG_CACHE_HOME=$PWD steps ./frames
	expect_every_kind
}

test_symbols_that_are_packed_with_xz() {
	need_glibc
	need objcopy xz
	compile
	objcopy --only-keep-debug frames symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz frames
	steps ./frames
	expect_every_kind
}

test_function_takes_names_from_a_debug_file() {
	need_perf
	need objcopy
	can-trace || skip "needs ptrace"
	compile
	objcopy --only-keep-debug frames frames.debug
	objcopy --strip-all --add-gnu-debuglink=frames.debug frames
	succeeds pcount -e task-clock --function leaf ./frames
	expect_equal "$(field leaf 2)" 2
}

test_a_damaged_file_costs_only_its_names() {
	need_glibc
	cp "$BUILD/tests/workloads/frames" .
	# This puts the section headers far past the end.
	printf '\177' | dd of=frames bs=1 seek=45 conv=notrunc 2>err
	steps ./frames
	expect_match '^complete: (.*;)?(frames\+0x[0-9a-f]+;){4}frames\+0x[0-9a-f]+ ' out
	expect_no_match every_kind out
}

test_a_library_that_is_opened_later_and_a_thread() {
	need_perf
	need_glibc
	need "${CC%% *}"
	cat >plugin.c <<-'EOF'
		#include <time.h>
		void *spin(void *unused)
		{
			while (clock() < CLOCKS_PER_SEC / 10)
				for (volatile int i = 0; i < 100000; i++);
			return unused;
		}
	EOF
	cat >host.c <<-'EOF'
		#include <dlfcn.h>
		#include <pthread.h>
		int main(void)
		{
			pthread_t thread;
			pthread_create(&thread, 0, dlsym(dlopen("./plugin.so", RTLD_NOW), "spin"), 0);
			return pthread_join(thread, 0);
		}
	EOF
	$CC -O2 -shared -fPIC -o plugin.so plugin.c
	$CC -o host host.c -pthread -ldl
	succeeds pcount --profile -e task-clock --folded folded ./host
	expect_match '^ +spin +plugin.so '
	expect_match '^[^[].*;spin [0-9]' folded
	expect_no_match 'truncated.*spin' folded
}

# spinner FLAGS...: makes ./spinner, whose first argument says where it calls spin().
spinner() {
	need_perf
	need_glibc
	need_flags "$@"
	cat >spinner.c <<-'EOF'
		#include <pthread.h>
		#include <string.h>
		#include <time.h>
		#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
		static clock_t limit = CLOCKS_PER_SEC / 10;
		__attribute__((noinline)) void *spin(void *unused)
		{
			while (clock() < limit)
				for (volatile int i = 0; i < 1000000; i++);
			return unused;
		}
		__attribute__((noinline)) void deep(int depth, int touches)
		{
			char buffer[16 << 10];
			if (touches)
				memset(buffer, 1, sizeof buffer);
			depth ? deep(depth - 1, touches) : (void)spin(0);
			USE(buffer);
		}
		static void *go_deep(void *unused)
		{
			deep(9, 1);
			return unused;
		}
		int main(int argc, char **argv)
		{
			pthread_t thread;
			if (!strcmp(argv[1], "deep-thread") && !pthread_create(&thread, 0, go_deep, 0))
				pthread_join(thread, 0);
			if (!strcmp(argv[1], "deep") || !strcmp(argv[1], "untouched"))
				deep(9, *argv[1] == 'd');
			limit *= 300;
			if (!strcmp(argv[1], "thread") && !pthread_create(&thread, 0, spin, 0))
				pthread_exit(0);
			if (!strcmp(argv[1], "long"))
				USE(spin(0));
			return argc != 2;
		}
	EOF
	$CC -O2 -o spinner spinner.c -pthread "$@"
}

# share_of PATTERN: the percentage of the file `folded` whose stacks match.
share_of() { PATTERN=$1 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { some += $NF } END { print 100 * some / all }' folded; }

test_frame_pointers_lead_past_the_copy_of_the_stack() {
	spinner -fno-omit-frame-pointer -fno-stack-clash-protection
	for how in deep untouched; do
		succeeds pcount --profile -e task-clock:u --folded folded ./spinner $how
		grep ';spin [0-9]' folded >out
		expect_match '^[^[]*main;deep;deep;deep;deep;deep;deep;deep;deep;deep;deep;spin ' out
		expect_no_match truncated out
	done
}

test_frame_pointers_complete_a_thread_when_libc_has_no_symbols() {
	need ldd objcopy
	spinner -fno-omit-frame-pointer -fno-stack-clash-protection
	libc=$(ldd spinner | awk '/libc\.so/ { print $3 }')
	nm -D "$libc" | grep -q ' pthread_create' || skip "needs glibc 2.34"
	# With these two renamed, the copy has no debug file.
	objcopy --rename-section .note.gnu.build-id=.note.id --rename-section .gnu_debuglink=.link \
		"$libc" libc.so.6
	succeeds pcount --profile -e task-clock:u --folded folded env LD_LIBRARY_PATH="$PWD" ./spinner deep-thread
	grep ';spin [0-9]' folded >out
	expect_match ';go_deep;deep;.*;spin ' out
	expect_no_match 'truncated|start_thread' out
}

test_attaching_after_the_main_thread_has_exited() {
	spinner
	./spinner thread &
	trap 'kill $!' EXIT
	wait_for grep -q zombie /proc/$!/status
	succeeds pcount --profile -e task-clock:u --folded folded -p $! sleep 0.2
	expect_between "$(share_of ';spin[; ]')" 90 100
}

test_attaching_to_a_chroot_in_another_mount_namespace() {
	need_root
	spinner
	mkdir jail
	unshare -m true 2>err || skip "needs mount namespaces"
	need chroot
	chroot --userspec=65534:65534 / true 2>err || skip "needs GNU's chroot"
	# /proc/PID/exe would lead to a program, so the code is in a library.
	$CC -O2 -shared -fPIC -Dmain=run -o spinner.so spinner.c
	echo 'int run(int, char **); int main(int argc, char **argv) { return run(argc, argv); }' >host.c
	$CC -o host host.c -L. -l:spinner.so -Wl,-rpath,/
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m sh -c 'mount -t tmpfs none jail &&
		cp --parents $(ldd ./host | grep -o "/[^ ]*") jail && cp host spinner.so jail &&
		exec chroot --userspec=65534:65534 jail /host long' &
	trap 'kill $!' EXIT
	wait_for grep -q jail/spinner.so /proc/$!/maps
	succeeds unprivileged pcount --profile -e task-clock:u --folded folded -p $! sleep 0.2
	expect_between "$(share_of 'spin[; ]')" 90 100
}

test_code_that_is_moved_to_anonymous_memory() {
	need_glibc
	# The padding keeps a part of the code in its file.
	echo '__asm__(".text; .skip 131072");' >padding.c
	compile padding.c
	steps ./frames moved
	expect_every_kind
}

test_each_lambda_has_its_own_name() {
	need_perf
	need c++
	cat >two.cc <<-'EOF'
		#include <functional>
		int main()
		{
			std::function<void()> calls[] = {
				[] { for (volatile int i = 0; i < 30000000; i = i + 1); },
				[] { for (volatile int i = 0; i < 60000000; i = i + 2); }};
			for (volatile int i = 0; i < 2; i = i + 1)
				calls[i]();
		}
	EOF
	c++ -O2 -o two two.cc
	succeeds pcount --profile -F 5000 -e task-clock:u --folded folded ./two
	expect_equal "$(grep -Eo '<main::[^>]*> [0-9]' folded | cut -d' ' -f1 | sort -u | wc -l)" 2
}

test_a_short_run_has_no_chain_of_unnamed_kernel_frames() {
	need_kernel_counting
	succeeds pcount --profile -e task-clock --folded folded dd if=/dev/zero of=/dev/null bs=1M count=50
	expect_no_match '\[kernel\];\[kernel\]' folded
	expect_match '(\[kernel\]|read)' folded
}

# profile_of_runtime COMMAND...: also removes the files that it leaves in /tmp.
profile_of_runtime() {
	# shellcheck disable=SC2016 # the inner shell expands it
	run pcount --profile -e task-clock:u --folded folded sh -c 'echo $$ >pid; exec "$@"' sh "$@"
	rm -f "/tmp/perf-$(cat pid).map" "/tmp/jit-$(cat pid).dump"
	expect_status 0
}

test_python_shows_its_callers() {
	need_perf
	for python in python3 python3.13 "$HOME"/.pyenv/versions/3.13*/bin/python3 ''; do
		[ -n "$python" ] || skip "needs Python 3.13"
		! "$python" -c 'import sys, sysconfig
sys.exit(sys.version_info < (3, 13) or not sysconfig.get_config_var("PY_HAVE_PERF_TRAMPOLINE"))' 2>err || break
	done
	cat >app.py <<-'EOF'
		def inner():
		    for i in range(4000000): i * i
		def outer(): inner()
		outer()
	EOF
	for option in perf perf_jit; do
		profile_of_runtime "$python" -X $option app.py
		expect_between "$(share_of '^_start;.*;py::<module>:.*;py::outer:.*;py::inner:')" 50 100
		expect_between "$(share_of 'truncated.*py::')" 0 1
		expect_match '^ +[0-9]+ +[0-9.]+% .*py::inner' err
	done
}

test_node_shows_its_callers() {
	need_perf
	need node
	cat >app.js <<-'EOF'
		function inner(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum + i * i) % 7; return sum }
		function outer() { let sum = 0; for (let i = 0; i < 30; i++) sum += inner(1000000); return sum }
		outer()
	EOF
	for option in --perf-basic-prof --perf-prof; do
		profile_of_runtime node $option --interpreted-frames-native-stack --no-turbo-inlining app.js
		expect_between "$(share_of '^_start;.*outer[^;]*;[^;]*inner')" 40 100
		expect_no_match 'only if it is run with'
	done
	profile_of_runtime node app.js
	expect_match 'only if it is run with --perf-basic-prof'
}

test_java_shows_its_callers() {
	need_perf
	need java javac
	cat >App.java <<-'EOF'
		public class App {
			static long inner(int n) { long sum = 0; for (int i = 0; i < n; i++) sum = (sum + i) % 7; return sum; }
			static long outer() { return inner(100) + inner(200); }
			public static void main(String[] unused) { for (int i = 0; i < 300000; i++) outer(); }
		}
	EOF
	javac App.java
	set -- -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit
	java "$@" -XX:-DumpPerfMapAtExit -version 2>err || skip "needs Java 17"
	profile_of_runtime java "$@" -XX:-Inline -cp . App
	expect_between "$(share_of '^[^[].*App.outer[^;]*;[^;]*App.inner')" 40 100
}

test_a_stripped_go_program() {
	need go
	cat >app.go <<-'EOF'
		package main
		import ("runtime"; "syscall")
		func init() { runtime.LockOSThread() }
		//go:noinline
		func leaf(n int) int { return n * 3 }
		//go:noinline
		func outer(n int) int { return leaf(n) + leaf(n+1) }
		func main() {
			id := syscall.Getpid()
			syscall.Tgkill(id, id, syscall.SIGUSR2)
			outer(id)
			syscall.Tgkill(id, id, syscall.SIGUSR2)
		}
	EOF
	GOCACHE=$PWD/cache go build -ldflags=-s -o app app.go
	GODEBUG=asyncpreemptoff=1 steps ./app
	expect_match '^complete: runtime.goexit;runtime.main;main.main;main.outer;main.leaf ' out
	expect_no_match 'main.main;main.leaf|runtime.main;main.outer' out
}

# agrees_with_cxxfilt LIBRARY: on 99% of its C++ symbols, once template arguments are removed.
agrees_with_cxxfilt() {
	need nm c++filt
	[ -f "$1" ] || skip "needs ${1##*/}"
	nm -D --defined-only "$1" | awk '$3 ~ /^_Z/ { sub(/@.*/, "", $3); print $3 }' >symbols
	short-names <symbols >ours
	c++filt -p <symbols | awk '{
		getline ours <"ours"
		same += without_arguments($0) == without_arguments(ours) && ours !~ /[^r<]<[^<=]/
	}
	function without_arguments(name) {
		gsub(/operator<</, "operator{{", name); gsub(/operator</, "operator{", name)
		gsub(/operator>>/, "operator}}", name); gsub(/operator>/, "operator}", name)
		while (gsub(/ ?<[^<>]*>/, "", name)) continue
		return name
	}
	END { print (NR > 1000 ? 100 * same / NR : 0) }' >share
	expect_between "$(cat share)" 99 100
}

test_short_names_of_libstdcxx() {
	need "${CC%% *}"
	agrees_with_cxxfilt "$($CC -print-file-name=libstdc++.so.6)"
}

test_short_names_of_llvm() {
	set -- /usr/lib/*/libLLVM*.so* /usr/lib64/libLLVM*.so*
	agrees_with_cxxfilt "$1"
}

run_tests
