package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// exampleLead stands in for Claude Code. It finishes a turn at its start and after each line.
const exampleLead = `#!/usr/bin/env bash
[ "$1" = --version ] && exit
[ "$NAMED" ] || NAMED=1 exec -a claude bash "$0"
mkdir -p ~/.claude/sessions ~/.claude/projects/p
echo '{"sessionId":"` + conversationID + `"}' > ~/.claude/sessions/$$.json
finish() {
	printf '\033]7501;state=working:app=claude-code\a\033[H\033[2J%s\n────────\n❯ \n────────\033[3;3H' "$1"
	echo '{"type":"assistant","message":{"stop_reason":"end_turn","content":[{"type":"text","text":"'$1'"}]}}' >> ~/.claude/projects/p/` + conversationID + `.jsonl
	printf '\033]7501;state=done:app=claude-code\a'
}
finish 'at your service'
while read -r line; do finish "did $line"; done
`

// TestExamplesWorkInOrder pastes the tethermux commands of --help, the README and the walk into a terminal, as a new user would.
func TestExamplesWorkInOrder(t *testing.T) {
	shellBlocks := regexp.MustCompile("(?s)```sh\n(.*?)```")
	// A comment, or in --help a description, follows two spaces or more.
	command := regexp.MustCompile(`(?m)^ *(tethermux .*?)(?:  .*)?$`)
	for _, source := range []string{"--help", "README.md", "docs/getting-started.md"} {
		t.Run(source, func(t *testing.T) {
			r := newExampleRig(t)
			text := r.ok(r.cli("--help"))
			if source != "--help" {
				page, err := os.ReadFile(filepath.Join("../../..", source))
				require.NoError(t, err)
				text = strings.Join(shellBlocks.FindAllString(string(page), -1), "\n")
			}
			examples := command.FindAllStringSubmatch(text, -1)
			require.GreaterOrEqual(t, len(examples), 4)
			for _, example := range examples {
				r.paste(example[1])
			}
		})
	}
}

// newExampleRig has the host devbox, and on it a git repository src/app with a change.
func newExampleRig(t *testing.T) *rig {
	r := newRig(t)
	testrig.Tool(t, "git")
	testrig.Tool(t, "bash")
	r.configure("[agent]\nprogram = '~/claude'")
	require.NoError(t, os.WriteFile(r.far.Home+"/claude", []byte(exampleLead), 0o700))
	r.ok(r.run(r.env, "", "sh", "-ec", `mkdir -p "$1/src/app" bin; ln -s "$2" bin/tethermux
		printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$3" "$4" >bin/ssh; chmod +x bin/ssh
		cd "$1/src/app"; git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m start; echo new >file`,
		"sh", r.far.Home, r.tethermux, testrig.Tool(t, "ssh"), r.far.Config))
	return r
}

// paste runs a line on a terminal, and fails unless it exits 0. It detaches from a command that attaches.
func (r *rig) paste(line string) {
	r.t.Helper()
	pane := r.viewer("new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "200", "-y", "50",
		"sh", "-c", `PATH=$HOME/bin:$PATH; export PAGER=cat; `+line+`; echo "EXIT=$?"; exec cat`)
	if slices.Contains([]string{"claude", "ssh", "attach"}, strings.Fields(line)[1]) {
		r.until(line+" shows a prompt", func() bool { return strings.ContainsAny(r.screen(pane), "$#❯") })
		r.viewer("send-keys", "-t", pane, "C-]", "d")
	}
	r.until(line+" ends", func() bool { return strings.Contains(r.screen(pane), "EXIT=") })
	require.Contains(r.t, r.screen(pane), "EXIT=0", line)
	r.viewer("kill-pane", "-t", pane)
}
