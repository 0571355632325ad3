#!/bin/sh
# usage: test-claude.sh VERSION
#
# Installs that Claude Code from npm under .tools and tests it against the mock API. The tests
# give it an empty environment, a fresh home and a dummy key, and never look for another copy.
set -eu
prefix=$PWD/.tools/claude-$1
program=$prefix/node_modules/.bin/claude

# A tag such as "latest" moves, so only a numbered version is kept from last time.
case $1 in [0-9]*) ;; *) rm -rf "$prefix" ;; esac
if [ ! -x "$program" ]; then
	npm install --no-audit --no-fund --loglevel=error --prefix "$prefix" "@anthropic-ai/claude-code@$1"
fi
TETHERMUX_TEST_CLAUDE=$program go test -tags claude -count 1 -timeout 15m -v -run TestRealClaude ./internal/test/mockapi
