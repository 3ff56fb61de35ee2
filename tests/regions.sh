#!/bin/sh
# Sourced after lib.sh by the tests of regions.

# cell REGION COLUMN [FILE]: from the first table of regions in a text report.
cell() {
	awk -v region="$1" -v column="$2" '
		$1 == "region" && !at { for (i = 1; i <= NF; i++) if ($i == column) at = i; next }
		at && $1 == region { print $at; exit }' "${3:-err}"
}
