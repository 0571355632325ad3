//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tethermux/internal/test/testrig"
)

// TestScripts runs testdata/*.txtar, each as a new user of the built command.
func TestScripts(t *testing.T) {
	binary := testrig.Binary(t)
	sockets := testrig.ShortDir(t)
	t.Cleanup(func() { testrig.EndDaemons(t, sockets) })
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SHELL", "/bin/sh")
			env.Setenv("TETHERMUX_TMPDIR", sockets)
			env.Setenv("PATH", filepath.Join(env.WorkDir, ".tmp")+":/usr/bin:/bin")
			return os.Symlink(binary, filepath.Join(env.WorkDir, ".tmp", "tethermux"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command `exits STATUS PROGRAM ARGS...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, not %s", status, args[0])
	}
}
