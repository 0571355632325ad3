package conversation

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/launch"
)

func TestALostLeadsSuccessorReturnsToItsConversation(t *testing.T) {
	const id = "11111111-2222-3333-4444-555555555555"
	config := t.TempDir()
	require.NoError(t, os.MkdirAll(config+"/projects/app", 0o700))
	require.NoError(t, os.WriteFile(config+"/projects/app/"+id+".jsonl", nil, 0o600))
	enter := func(lost Note, spec launch.Spec, dir, args string) (Note, string, string) {
		lead := login.Launch{Dir: dir, Argv: strings.Fields("claude " + args), Env: []string{"CLAUDE_CONFIG_DIR=" + config}}
		next, told := Enter(lost, spec, &lead)
		return next, strings.ReplaceAll(strings.Join(lead.Argv[1:], " "), id, "ID"), told
	}
	for name, c := range map[string]struct {
		first, lastMode, again string
		spec                   launch.Spec
		dir, want, told        string
	}{
		"the first prompt is not repeated": {first: "-w --model m hello", again: "-w --model m hello", want: "--model m --resume ID", told: "--fresh"},
		"a new prompt is kept":             {first: "hello", again: "goodbye", want: "--resume ID -- goodbye"},
		"the last mode replaces the first": {
			first: "--permission-mode auto", lastMode: "plan", again: "--permission-mode auto", want: "--permission-mode plan --resume ID", told: "mode plan",
		},
		"a mode that the user has changed wins": {lastMode: "auto", again: "--permission-mode=plan", want: "--permission-mode=plan --resume ID"},
		"prompts stay on": {
			first: "--dangerously-skip-permissions", lastMode: "default", again: "--dangerously-skip-permissions",
			want: "--permission-mode default --allow-dangerously-skip-permissions --resume ID",
		},
		"a note cannot turn prompts off": {lastMode: "bypassPermissions", want: "--resume ID"},
		"resume":                         {first: "hello", lastMode: "plan", spec: launch.Spec{Resume: true}, want: "--permission-mode plan --resume ID"},
		"a fresh start names the old id": {lastMode: "plan", spec: launch.Spec{Fresh: true}, told: "/resume " + id},
		"another conversation":           {again: "--continue", want: "--continue", told: id},
		"another folder":                 {dir: "/other"},
	} {
		t.Run(name, func(t *testing.T) {
			lost, _, _ := enter(Note{}, launch.Spec{}, "/app", c.first)
			lost.ID, lost.Mode = id, c.lastMode
			_, args, told := enter(lost, c.spec, "/app"+c.dir, c.again)
			assert.Equal(t, c.want, args)
			assert.Contains(t, told, c.told)
		})
	}
}
