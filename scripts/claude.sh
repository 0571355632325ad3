#!/bin/sh
# usage: claude.sh VERSION
#
# Installs that Claude Code from npm under .tools, and prints its path.
set -eu
prefix=$PWD/.tools/claude-$1
program=$prefix/node_modules/.bin/claude

# A tag such as "latest" moves, so only a numbered version is kept from last time.
case $1 in [0-9]*) ;; *) rm -rf "$prefix" ;; esac
if [ ! -x "$program" ]; then
	npm install --no-audit --no-fund --loglevel=error --prefix "$prefix" "@anthropic-ai/claude-code@$1" >&2
fi
echo "$program"
