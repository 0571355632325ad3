package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

func load(t *testing.T, text, host string) (Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path, host)
}

const everyKey = `# café
[policy]
max_panes = 1_000
calls_per_second = 50
deny_methods = [
  "surface.send_text", # no typing
]
pane_scope = "descendants"
clipboard = "off"
when_detached = "deny"
open_urls = "off"
open_hosts = ["*.github.com"]
uploads = "images"
answer_prompts = "any"

[desk]
opener = ["firefox"]
clipboard_image = ["pngpaste", "-"]

[audit]
reads = true
patterns = ['corp-\d+']
typed_text = "length"
max_bytes = 5000
keep_days = 7
tools = false
my_text = true
keep = 2

[viewer]
kind = "command"
command = ["open", "{bridge}"]
detach_key = "Ctrl-a"
predict = "off"

[notify]
on = ["idle"]
command = ["say"]
host_command = ["curl", "-d", "@-"]
host_after = "90s"
[agent]
program = "/opt/claude"
env = { A = "é", B = "" }
unset_env = ["C"]
args = ["--model", "opus"]
`

func TestEveryKey(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	require.NoError(t, err)
	for _, text := range []string{everyKey, "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n"), utf16} {
		got, err := load(t, text, "box")
		require.NoError(t, err)
		assert.Equal(t, redact.Mask, got.Audit.Log.Redactor.Text("corp-1"))
		assert.Same(t, got.Audit.Log.Redactor, got.Notify.Redactor)
		got.Audit.Log.Redactor, got.Notify.Redactor = nil, nil
		assert.Equal(t, Settings{
			Policy: authz.Policy{
				MaxPanes: 1000, CallsPerSecond: 50, DenyMethods: []relay.Method{relay.MethodSendText},
				PaneScope: authz.ScopeDescendants, Clipboard: authz.ClipboardOff, WhenDetached: authz.DetachedDeny, OtherServers: authz.ServersWorkspace,
				OpenURLs: authz.OpenOff, OpenHosts: []string{"*.github.com"}, Uploads: authz.UploadImages, AnswerPrompts: authz.AnswerAny,
			},
			Audit: Audit{
				Reads: true, Patterns: []string{`corp-\d+`}, TypedText: "length", MaxBytes: 5000, Keep: 2, KeepDays: 7, MyText: true,
				Redact: redact.Rules{Patterns: []string{`corp-\d+`}, TypedLength: true},
				Log:    audit.Options{MaxBytes: 5000, Keep: 2, KeepDays: 7, MyText: true},
			},
			Viewer: Viewer{Kind: "command", Command: []string{"open", "{bridge}"}, KeyName: "Ctrl-a", Predict: "off", DetachKey: 1},
			Agent: Agent{
				Program: "/opt/claude", Variables: map[string]string{"A": "é", "B": ""},
				Env: []string{"A=é", "B="}, UnsetEnv: []string{"C"}, Args: []string{"--model", "opus"},
			},
			Desk:   Desk{Opener: []string{"firefox"}, ClipboardImage: []string{"pngpaste", "-"}},
			Notify: Notify{On: []agentstate.State{agentstate.Idle}, Command: []string{"say"}, HostCommand: []string{"curl", "-d", "@-"}, HostAfter: "90s", HostDelay: 90 * time.Second},
		}, got)
	}
}

func TestTheMostSpecificHostWins(t *testing.T) {
	const text = `
[host."gpu1.lab".policy]
max_panes = 1
[host."root@*.lab"]
policy.max_panes = 2
[host."gpu?.lab"]
policy = { max_panes = 3 }
[host."*.lab".policy]
max_panes = 4
[host."pod-*".policy]
max_panes = 5
[policy]
max_panes = 6
clipboard = "off"
`
	for host, want := range map[string]int{
		"gpu1.lab": 1, "root@GPU1.lab": 1, "root@db.lab": 2, "me@gpu2.lab": 3, "gpu22.lab": 4,
		"pod-a": 5, "gpu1xlab": 6, "a.lab.com": 6, "": 6,
	} {
		got, err := load(t, text, host)
		require.NoError(t, err)
		assert.Equal(t, want, got.Policy.MaxPanes, host)
		assert.Equal(t, authz.ClipboardOff, got.Policy.Clipboard)
	}
}

func TestListsAreReplacedButPatternsAndVariablesAdd(t *testing.T) {
	got, err := load(t, everyKey+`
[host.box]
policy.deny_methods = []
audit.patterns = ["x"]
agent.args = ["-c"]
[host.box.agent.env]
A = "2"
`, "box")
	require.NoError(t, err)
	assert.Empty(t, got.Policy.DenyMethods)
	assert.Equal(t, []string{"-c"}, got.Agent.Args)
	assert.Equal(t, []string{`corp-\d+`, "x"}, got.Audit.Redact.Patterns)
	assert.Equal(t, []string{"A=2", "B="}, got.Agent.Env)
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"[policy]\nmax_pane = 3":                         ":2: unknown key policy.max_pane; [policy] has max_panes, ",
		"[policy]\r\n\r\nMax_Panes = 3":                  ":3: unknown key policy.Max_Panes",
		"max_panes = 3":                                  ":1: unknown key max_panes; max_panes belongs under [policy]",
		"\n[polcy]":                                      ":2: unknown key polcy; the tables are",
		"[policy]\nmax_panes =\u00a03":                   `:2: `,
		"# é\r\n[policy]\r\nclipboard = “off”":           ":3: ",
		"[[policy]]":                                     ":1: policy must be a table",
		"policy = 1":                                     ":1: policy must be a table",
		"[policy.max_panes]":                             ":1: policy.max_panes must be a whole number",
		"[policy]\nclipboard = {}":                       ":2: policy.clipboard must be a string",
		"[policy]\nmax_panes = ":                         ":2: ",
		"[policy]\nmax_panes = 1\nmax_panes = 2":         ":3: ",
		"[policy]\n[audit]\n[policy]":                    ":3: ",
		"[policy]\nmax_panes = 0":                        ":2: policy.max_panes must be a whole number from 1 to",
		"[policy]\nmax_panes = 2.5":                      ":2: policy.max_panes must be a whole number",
		"[policy]\nmax_panes = '3'":                      ":2: policy.max_panes must be a whole number from 1 to 2147483647, without quotes",
		"[policy]\nmax_panes = 9999999999":               ":2: policy.max_panes must be a whole number from 1 to",
		"[policy]\npane_scope = 'all'":                   `:2: policy.pane_scope must be a string: "workspace" or "descendants"`,
		"[policy]\ndeny_methods = 'pane.list'":           ":2: policy.deny_methods must be a list",
		"[policy]\ndeny_methods = ['send-keys']":         `:2: policy.deny_methods lists "send-keys", which is not a method; the methods are surface.split`,
		"[audit]\nreads = 'true'":                        ":2: audit.reads must be true or false",
		"[audit]\npatterns = ['(']":                      ":2: audit.patterns has a bad redaction pattern",
		"[viewer]\nkind = 'command'":                     ":2: viewer.kind is \"command\", but viewer.command is not set",
		"[viewer]\ncommand = ['open']":                   ":2: viewer.command must hold {bridge}",
		"[viewer]\ndetach_key = 'q'":                     ":2: viewer.detach_key must be Ctrl with",
		"[viewer]\ndetach_key = 'C-m'":                   ":2: viewer.detach_key must be Ctrl with",
		"[agent]\nenv = ['A=b']":                         ":2: agent.env must be a table of strings",
		"[agent.env]\nA = 1":                             ":2: agent.env.A must be a table of strings",
		"[agent.env]\n'A=b' = 'c'":                       ":1: agent.env must have the names of variables",
		"[agent]\nunset_env = ['A=b']":                   ":2: agent.unset_env must list the names",
		"[agent]\nprogram = ''":                          ":2: agent.program must be",
		"[host.other.policy]\nclipboard = 'read'":        ":2: host.other.policy.clipboard must be",
		"[host.box]\nmax_panes = 1":                      ":2: unknown key host.box.max_panes; max_panes belongs under [policy]",
		"[host.dev.example.policy]":                      ":1: unknown key host.dev.example.policy; put a pattern that has dots in quotes",
		"[host.'a,b'.policy]":                            `:1: the host pattern "a,b" can match nothing`,
		"[host]\n'a,b'.policy.max_panes = 1":             `:2: the host pattern "a,b" can match nothing`,
		"[host]\n''.policy.max_panes = 1":                `:2: the host pattern "" can match nothing`,
		"\"\\u001b[2J\" = 1":                             ":1: unknown key \ufffd[2J",
		"[host.a.host.b.policy]\nwhen_detached = 'deny'": ":1: unknown key",
	} {
		_, err := load(t, text, "box")
		if assert.Error(t, err, text) {
			assert.NotEmpty(t, fault.Hint(err), text)
			assert.Contains(t, err.Error()+"; "+fault.Hint(err), "config.toml"+want)
		}
	}
}

func TestWhereTheFileIs(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	path := filepath.Join(home, ".config/tethermux/config.toml")
	require.Equal(t, path, DefaultPath())

	got, err := Load("", "box")
	require.NoError(t, err)
	assert.Equal(t, Default(), got)
	_, err = Load(path, "box")
	assert.ErrorIs(t, err, os.ErrNotExist, "a file that was named")

	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.Symlink("moved", path))
	_, err = Load("", "box")
	assert.ErrorIs(t, err, os.ErrNotExist, "a symlink that leads nowhere")

	t.Setenv("XDG_CONFIG_HOME", home)
	require.NoError(t, os.Mkdir(filepath.Join(home, "tethermux"), 0o700))
	require.NoError(t, os.WriteFile(DefaultPath(), []byte("policy.max_panes = 2"), 0o600))
	got, err = Load("", "box")
	require.NoError(t, err)
	assert.Equal(t, 2, got.Policy.MaxPanes)
}

func TestAStrayCharacterIsSpelledOut(t *testing.T) {
	_, err := load(t, "[policy]\nmax_panes =\u00a03", "box")
	assert.ErrorContains(t, err, `at "\u00a03"`)
}

func TestAPatternMustBeAbleToMatch(t *testing.T) {
	for _, pattern := range []string{"box wan", " box", "box:22", "ssh://box", "me@", "@box", "!box", "db[12]", "a|b", "pod/a", "^box$", "{a,b}", `a\.b`} {
		_, err := load(t, "[host.'"+pattern+"'.policy]", "box")
		assert.ErrorContains(t, err, "can match nothing", pattern)
	}
	for _, host := range []string{"me@corp.com@box", "::1", "fe80::1%eth0", "10.0.0.1", "pod-a", "bücher", "ubuntu:24.04"} {
		got, err := load(t, "[host.'"+host+"'.policy]\nmax_panes = 1", host)
		require.NoError(t, err)
		assert.Equal(t, 1, got.Policy.MaxPanes, host)
	}
}

func TestAHostCanRestoreAZeroValue(t *testing.T) {
	got, err := load(t, "audit.reads = true\n[host.box]\naudit.reads = false\n[host.empty]", "box")
	require.NoError(t, err)
	assert.False(t, got.Audit.Reads)
}
