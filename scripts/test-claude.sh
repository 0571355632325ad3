#!/bin/sh
# usage: test-claude.sh VERSION
#
# Installs that Claude Code from npm under .tools and tests it against the mock API. The tests
# give it an empty environment, a fresh home and a dummy key, and never look for another copy.
# With UPDATE=1 they write the screens in internal/shared/agent/testdata anew.
set -eu
program=$(scripts/claude.sh "$1")
TETHERMUX_TEST_CLAUDE=$program go test -tags claude -count 1 -timeout 15m -v -run TestRealClaude ./internal/test/mockapi ${UPDATE:+-update}
