#!/bin/sh
# usage: embed.sh NAME DIR
# Writes C that defines NAME as the list of the text files below DIR.
set -eu
export LC_ALL=C
cd "$2"
printf '#include "base/embedded.h"\nconst struct embedded_file %s[] = {\n' "$1"
find . -type f ! -name '.*' ! -name '*~' | sort | while read -r path; do
	printf '{"%s", ""\n' "${path#./}"
	sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' "$path"
	echo '},'
done
echo '{0, 0}};'
