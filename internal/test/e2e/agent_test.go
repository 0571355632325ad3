package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnnamedHeadlessRunsShareOneLog(t *testing.T) {
	r := newRig(t)
	standIn := r.far.Home + "/stand-in"
	require.NoError(t, os.WriteFile(standIn, []byte("#!/bin/sh\nwhile read -r turn; do echo '{\"type\":\"result\"}'; done\n"), 0o700))
	r.configure("[agent]\nprogram = '" + standIn + "'")
	for range 2 {
		assert.JSONEq(t, `{"type":"result"}`, r.ok(r.run(r.env, "hello\n", r.tethermux, "claude", "-F", r.far.Config, "box", "--headless")))
	}
	assert.Equal(t, 2, strings.Count(r.ok(r.cli("audit", "box", "--json")), `"ended"`))
	folders, err := filepath.Glob(r.home + "/.local/state/tethermux/[^.]*")
	require.NoError(t, err)
	assert.Len(t, folders, 1)
}

func TestDoctorLooksForTheConfiguredProgram(t *testing.T) {
	r := newRig(t)
	r.configure("[agent]\nprogram = '/bin/cat'")
	assert.Regexp(t, `claude +/bin/cat`, r.ok(r.cli("doctor", "-F", r.far.Config, "box")))
}
