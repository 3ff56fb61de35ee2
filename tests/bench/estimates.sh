#!/bin/sh
# How often an estimate's 95% bound covers the true count.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/estimates.sh"

need_kernel_counting

# judge WHAT [BOUND]: reads what coverage() printed for 100 runs.
judge() {
	read -r covered bound
	target "$1: bounds that cover the truth" "$covered" '>=' 90 'of 100'
	[ $# -lt 2 ] || target "$1: median bound" "$(calc "100 * $bound")" '<=' "$2" %
}

# shellcheck disable=SC2046 # the steps are plain words
{
	rotated_faults 100 $(steps 1000 pages 100) | judge '-rotate, steady' 5
	rotated_faults 100 $(steps 40 pages 1000) spin 100 | judge '-rotate, two phases'
}

multiplexed() {
	in_guest "PATH=/test/build:/test/build/tests/workloads:\$PATH
		. tests/estimates.sh && shared_instructions 100 work $*"
}

multiplexed loop 100000000 | judge 'guest, multiplexed, steady' 5
multiplexed loop 40000000 pages 8000 | judge 'guest, multiplexed, two phases'
