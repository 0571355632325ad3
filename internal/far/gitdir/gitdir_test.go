package gitdir

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBranch(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `git init -q -b fix/login repo; cd repo; mkdir -p a/b
		git -c user.name=a -c user.email=a@a.example commit -q --allow-empty -m first
		git worktree add -q -b tester ../linked; git worktree add -q --detach ../detached
		mkdir -p ../odd/.git; mkfifo ../odd/.git/HEAD; printf %.7s $(git rev-parse HEAD)`)
	script.Dir = dir
	hash, err := script.Output()
	require.NoError(t, err)
	for folder, want := range map[string]string{"repo/a/b": "fix/login", "linked": "tester", "detached": string(hash), "odd": ""} {
		assert.Equal(t, want, Branch(dir+"/"+folder), folder)
	}
	assert.Empty(t, Branch(""))
}
