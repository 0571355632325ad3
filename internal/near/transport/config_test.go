package transport

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/transport/sshconfig"
	"tethermux/internal/test/testrig"
)

func TestParserAgreesWithSSH(t *testing.T) {
	t.Parallel()
	program := testrig.Tool(t, "ssh")
	dir := t.TempDir()
	writeFile(t, dir+"/more/a.conf", "Host included\n  Port 7\nMatch final host *.example\n  HostKeyAlias late\n")
	path := writeFile(t, dir+"/config", `
# a comment
Include `+dir+`/more/*.conf
Host web? !web9
	HostName %h.example
	User=deploy # trailing
	IdentityFile "/keys/with space"
Host inner
	ProxyJump web1
	ProxyCommand ignored
Match originalhost probe exec "test %h = probe"
	ProxyCommand nc %h "%p"
Match !user deploy host web*
	Port = 99
Host *
	Port 2200
	User fallback
	IdentityFile /keys/%r
	SendEnv LANG LC_*
	SendEnv -LANG
	UserKnownHostsFile "/known/a b" /known/c
`)
	for _, target := range []Target{
		{Dest: "web1"}, {Dest: "web9"}, {Dest: "me@web2"}, {Dest: "inner"}, {Dest: "probe"}, {Dest: "included"},
		{Dest: "ssh://you@other:23"},
		{Dest: "me@web1", User: "flag", Port: 5, Jump: "hop", Options: []string{"HostKeyAlias early", "Port=6"}},
	} {
		target.Kind = SSH
		target.ConfigFile = path
		want, err := resolve(t.Context(), program, target)
		require.NoError(t, err)
		got, err := resolve(t.Context(), "", target)
		require.NoError(t, err)
		for key := range strings.FieldsSeq("hostname user port identityfile proxyjump proxycommand hostkeyalias sendenv userknownhostsfile") {
			assert.Equal(t, slices.Compact(want.Values[key]), got.Values[key], "%s of %s", key, target.Dest)
		}
	}
}

func TestParserSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/config"
	for text, want := range map[string]string{
		"\nPort":                 "line 2: port lacks its value",
		"Match host":             "lacks its argument",
		"Match localnetwork ::1": "needs OpenSSH",
		"Include " + path:        "too many nested",
	} {
		_, err := parseConfig(t.Context(), Target{Kind: SSH, Dest: "box", ConfigFile: writeFile(t, path, text)})
		assert.ErrorContains(t, err, want)
	}
}

func TestAlgorithmLists(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{"": "a1 a2 b", "b,a1,z": "a1 b", "+weak": "a1 a2 b weak", "-a*": "b", "z": ""} {
		c := sshconfig.Config{Values: map[string][]string{"ciphers": {list}}}
		assert.Equal(t, want, strings.Join(c.Algorithms("ciphers", []string{"a1", "a2", "b"}, []string{"weak"}), " "), list)
	}
}

func FuzzKnownHostsLine(f *testing.F) {
	f.Add("@revoked *.example,!a ssh-ed25519 AAAA")
	f.Fuzz(func(_ *testing.T, line string) { new(knownHost).add(strings.Fields(line), "", 1) })
}

func TestTargets(t *testing.T) {
	t.Parallel()
	for want, target := range map[string]Target{
		"box":   {Kind: SSH, Dest: "a@b@box"},
		"::1":   {Kind: SSH, Dest: "ssh://me@[::1]:22"},
		"local": {Kind: Local},
		"pod":   {Kind: Via, Dest: "kubectl exec -i pod --"},
		"srun":  {Kind: Via, Dest: "/usr/bin/srun --jobid=7"},
	} {
		assert.Equal(t, want, target.Host())
	}
	box := Target{Kind: SSH, Dest: "me@box"}
	assert.True(t, box.Same(Target{Kind: SSH, Dest: "box", User: "me", Transport: OpenSSH}))
	assert.False(t, box.Same(Target{Kind: SSH, Dest: "you@box"}))
	assert.False(t, box.Same(Target{Kind: SSH, Dest: "me@box", Port: 2}))
	assert.False(t, box.Same(Target{Kind: Via, Dest: "me@box"}))

	here, err := os.Getwd()
	require.NoError(t, err)
	absolute := Target{ConfigFile: "none", Identities: []string{"key", "~/key"}}.Absolute()
	assert.Equal(t, Target{ConfigFile: "none", Identities: []string{filepath.Join(here, "key"), "~/key"}}, absolute)

	for _, bad := range []Target{{Dest: ""}, {Dest: "-oProxyCommand=x"}, {Dest: "a b"}, {Dest: "a", Port: 70000}, {Dest: "a", Transport: "x"}} {
		bad.Kind = SSH
		assert.Error(t, bad.check(), "%+v", bad)
	}
}

// Debian 12's ssh is older than some of these, so the values are those that OpenSSH 10.5 prints.
func TestParserReadsWhatNewSSHReads(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("WHO", "deploy")
	writeFile(t, dir+"/d/.hidden", "Port 1\n")
	writeFile(t, dir+"/d/folder/x", "Port 2\n")
	writeFile(t, dir+"/d/real", "Port 3\n")
	for text, want := range map[string]string{
		"Include " + dir + "/d/*":                               "port 3",
		"Include " + dir + "/d/.h*":                             "port 1",
		"Match host=BOX exec=\"exit 0\"\nPort 4":                "port 4",
		"Match sessiontype shell\nPort 5":                       "port 22",
		"ConnectTimeout 1m30":                                   "connecttimeout 90",
		"ProxyJump none\nProxyCommand nc":                       "proxycommand nc",
		"HostName fe80::1%%eth0":                                "hostname fe80::1%eth0",
		"HostName a%%h\nMatch final\nPort 6":                    "hostname a%h",
		"User ${WHO}":                                           "user deploy",
		"Match canonical\nPort 7":                               "port 22",
		"CanonicalizeHostname yes\nMatch canonical all\nPort 7": "port 7",
	} {
		target := Target{Kind: SSH, Dest: "box", ConfigFile: writeFile(t, dir+"/config", text)}
		c, err := resolve(t.Context(), "", target)
		require.NoError(t, err, text)
		key, _, _ := strings.Cut(want, " ")
		assert.Equal(t, want, key+" "+c.Get(key), text)
	}
	root, err := user.Lookup("root")
	require.NoError(t, err)
	assert.Equal(t, root.HomeDir+"/key", new(sshconfig.Config).Expand("~root/key"))
}
