#!/bin/sh
# usage: dist.sh TETHERMUX DIR
#
# Turns each DIR/tethermux_*/, which holds one platform's program, into an archive. TETHERMUX is
# a build for this machine, to write the completions and the man page.
set -eu
program=$1 dist=$2

for dir in "$dist"/tethermux_*/; do
	dir=${dir%/}
	mkdir "$dir/completions"
	for shell in bash zsh fish; do "$program" completion $shell >"$dir/completions/tethermux.$shell"; done
	"$program" man >"$dir/tethermux.1"
	ln -s tethermux "$dir/git-remote-tethermux"
	cp -R ./*.md LICENSE docs "$dir"
	COPYFILE_DISABLE=1 tar -czf "$dir.tar.gz" -C "$dist" "${dir##*/}"
	rm -r "$dir"
done

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >checksums.txt
cat checksums.txt
