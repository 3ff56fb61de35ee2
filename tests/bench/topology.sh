#!/bin/sh
# --topology on large machines.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/machines/topology.sh"

make_topology small 4 32 2
make_topology large 16 32 2
race 5 'pcount --sysroot small --topology' 'pcount --sysroot large --topology' >timings
small=$(awk 'NR == 1 { print $1 }' timings)
large=$(awk 'NR == 2 { print $1 }' timings)
target '--topology of 1,024 CPUs' "$large" '<=' 1000 ms
target '--topology: time for 4 times the CPUs' "$(calc "$large / $small")" '<=' 6 times
