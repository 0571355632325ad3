#!/bin/sh
# usage: fuzz.sh TIME
#
# Runs each fuzz target for TIME. go test takes only one at once.
set -eu
targets=$(go list -f '{{$dir := .Dir}}{{range .TestGoFiles}}{{$dir}}/{{.}}
{{end}}{{range .XTestGoFiles}}{{$dir}}/{{.}}
{{end}}' ./... | while IFS= read -r file; do
	sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$file" | while read -r name; do echo "$name ${file%/*}"; done
done)
if [ -z "$targets" ]; then
	echo 'fuzz.sh: found no fuzz target' >&2
	exit 1
fi

echo "$targets" | while read -r name dir; do
	echo "$name in .${dir#"$PWD"}"
	go test -run '^$' -fuzz "^$name\$" -fuzztime "$1" -fuzzminimizetime 10x "$dir" </dev/null
done
