#!/bin/sh
# usage: test-agents.sh PACKAGE...
#
# Installs Codex, Gemini CLI and opencode from npm under .tools and tests them against the mock API,
# as test-claude.sh does Claude Code.
set -eu
prefix=$PWD/.tools/agents
npm install --no-audit --no-fund --loglevel=error --prefix "$prefix" "$@" >&2
TETHERMUX_TEST_AGENTS=$prefix/node_modules/.bin go test -tags claude -count 1 -timeout 15m -v -run TestOtherAgents ./internal/test/mockapi ${UPDATE:+-update}
