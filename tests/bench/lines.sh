#!/bin/sh
# How many stacks are complete, and what lines cost with 270 MB of debug information.
# The second part needs Debian's librados2-dbg. It only makes and drops handles, and connects nowhere.
. "$(dirname "$0")/lib.sh"

need_perf
need cc c++ rustc ld.lld mold objcopy

cat >hot.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int compare(const void *a, const void *b) { return strcmp(a, b); }
int main(void)
{
	static char words[500000][8];
	for (int i = 0; i < 500000; i++)
		snprintf(words[i], sizeof *words, "%d", rand() % 1000000);
	qsort(words, 500000, sizeof *words, compare);
}
END
for linker in bfd lld mold; do
	cc -O2 -fuse-ld=$linker -o C hot.c
	c++ -O2 -fuse-ld=$linker -o C++ "$TOP/tests/workloads/hot.cc"
	rustc -O -C link-arg=-fuse-ld=$linker -o Rust "$TOP/tests/workloads/hot.rs"
	for language in C C++ Rust; do
		pcount --profile -F 5000 -e task-clock --folded folded ./$language 0.4 >/dev/null 2>&1
		target "complete stacks of $language, linked by $linker" \
			"$(awk '{ all += $NF } /^\[truncated/ { cut += $NF } END { print 100 - 100 * cut / all }' folded)" '>=' 99 %
	done
done

cat >handles.c <<'END'
#include <time.h>
int rados_create(void **handle, const char *user);
void rados_shutdown(void *handle);
int main(void)
{
	for (int i = 0; i < 400; i++) {
		void *handle;
		if (rados_create(&handle, 0))
			return 1;
		rados_shutdown(handle);
	}
}
END
cc -o handles handles.c -l:librados.so.2 2>/dev/null || skip "the rest needs librados2-dbg"
# The libraries are copied with a new build id, beside debug files that are made from Debian's:
# one with only symbols, and one that is not compressed, as a build leaves it.
mkdir bare plain
for library in $(ldd handles | awk '/librados|libceph/ { print $3 }'); do
	id=$(readelf -n "$library" | sed -n 's|.*Build ID: \(..\)|\1/|p')
	[ -f "/usr/lib/debug/.build-id/$id.debug" ] || skip "the rest needs librados2-dbg"
	printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0%.20s' "$id" >note
	set -- --update-section .note.gnu.build-id=note
	objcopy "$@" "$library" "bare/${library##*/}"
	cp "bare/${library##*/}" plain
	objcopy "$@" --strip-debug "/usr/lib/debug/.build-id/$id.debug" "bare/${id#*/}.debug"
	objcopy "$@" --decompress-debug-sections "/usr/lib/debug/.build-id/$id.debug" "plain/${id#*/}.debug"
done

# A system library gets lines only if it has enough samples.
pcount --profile --json ./handles 2>&1 | grep -q config.cc || { echo 'Ceph has no lines' >&2; exit 1; }
race 3 'env LD_LIBRARY_PATH=bare pcount --profile ./handles' \
	'env LD_LIBRARY_PATH=plain pcount --profile ./handles' 'pcount --profile ./handles' ./handles >raced
target 'lines: time added' "$(added 2)" '<=' 500 ms
target 'lines: memory added' "$(calc "($(cell 2 3) - $(cell 1 3)) / 1024")" '<=' 100 MiB
target 'lines from compressed sections: time added' "$(added 3)" '<=' 500 ms
target 'lines from compressed sections: memory added' "$(calc "($(cell 3 3) - $(cell 1 3)) / 1024")" '<=' 100 MiB

perf --version >/dev/null 2>&1 || skip "the rest needs perf"
ours=$(calc "$(cell 2 1) - $(cell 4 1)")
LD_LIBRARY_PATH=plain perf record -q --no-bpf-event -N -B -F 1000 -o perf.data ./handles
echo 'timeout 30 perf report --inline --sort srcline --stdio || true' >report
race 1 'sh report' >raced
target "a profile with lines, over perf's report (stopped after 30 s)" "$(calc "$ours / $(cell 1 1)")" '<=' 0.1 times
