#!/bin/sh
# Unwinding on arm64.
exec sh "$(dirname "$0")/../cli/stacks.sh"
