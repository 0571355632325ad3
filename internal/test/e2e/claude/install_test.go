package claude

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/test/testrig"
)

// A .bashrc that execs zsh drops the sh that was asked for, and zsh reads the installer.
func TestInstallWhenTheProfileExecsZsh(t *testing.T) {
	zsh := testrig.Tool(t, "zsh")
	r := newRig(t)
	r.write(r.home+"/login", "#!/bin/sh\nHOME="+r.far.Home+" SIDE=far exec "+zsh+"\n")
	assert.Contains(t, r.output(r.command("via", r.home+"/login", "--name", "w", "--viewer", "none", "--", "/usr/bin/env")), "SIDE=far")
}
