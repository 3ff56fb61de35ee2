#!/bin/sh
# guest: PMU_GUEST_CPU=max,pauth-impdef=on
# Unwinding on arm64, on a CPU that signs return addresses.
exec sh "$(dirname "$0")/../cli/stacks.sh"
