package redact

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

// In a case, what stands between « and » is the secret.
func unmarked(marked string) string { return strings.NewReplacer("«", "", "»", "").Replace(marked) }

func masked(marked string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(marked, "«")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		out.WriteString(Mask)
		_, marked, _ = strings.Cut(rest, "»")
	}
}

func each(words []string, f func(string) string) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = f(w)
	}
	return out
}

const teammate = `cd /src/app && env CLAUDECODE=1 AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=«abc» ` +
	`HTTPS_PROXY=http://me:«pw»@proxy:3128 NO_PROXY=localhost ANTHROPIC_BASE_URL=http://127.0.0.1:9/v1 GH_TOKEN= /bin/claude ` +
	`--agent-id mate1@session-1 --agent-name mate1 --parent-session-id 7d1c --lead-verify-key «17.ab» --model opus ` +
	`--settings '{"env":{"GH_TOKEN":"«x y»","EDITOR":"vi"},"model":"opus"}'`

var texts = []string{
	teammate,
	`TOKEN=«a» run --keep`,
	`export DB_PASSWORD='«two words»'; run`,
	`PGPASSWORD="«a \" b»" psql`,
	`SECRET=«a\ b» run`,
	`API_KEY=$'«a\'b c»' run`,
	`TOKEN=$(cat a b) KEY=«$(echo a b)» run`,
	"TOKEN=`cat a b` KEY=«`echo a b`» run",
	`echo $(run --password «a») done`,
	`env 'PASSWORD=«a b»' run`,
	`docker run -e "PASSWORD=«a b»" image`,
	`MYSQL_PWD=«a» PWD=/src OLDPWD=/ run`,
	`env HTTPS_PROXY\=http\://u\:«p»\@proxy\:1 GH_TOKEN\=«x» claude --agent-id mate1\@team`,
	`claude --settings \{\"env\"\:\{\"GH_TOKEN\"\:\"«x»\"\}\} --model opus`,
	`sh -c 'TOKEN=«a» run --keep'`,
	`sh -c "sh -c \"run --api-key '«a b»' --keep\""`,
	`run --token=«a» --client-secret «b» --apiKey «c» --keep d`,
	"run --token \\\n «a» --keep",
	`run --no-api-key dir --token-file f --password-stdin x --auth --keep`,
	`MAX_THINKING_TOKENS=9 SSH_AUTH_SOCK=/s GIT_AUTHOR_NAME=me KEYBOARD=uk run --max-tokens 5`,
	`git clone https://me:«p@ss/w»@example.com/a@b`,
	`git clone https://x-access-token:«abc»@github.com/o/r`,
	`git clone https://«0123456789abcdef0123»@example.com/r ssh://git@example.com:22/r`,
	`psql postgres://u:«p»@db/x redis://:«p»@cache http://host:80/a@b http://[::1]:80/a@b`,
	`https_proxy=me:«p»@proxy:1 run`,
	`curl 'https://example.com/?a=1&access_token=«t»&b=2'`,
	`curl -H 'Authorization: «Bearer abc»' -H "X-Api-Key:«k»" -H 'Accept: text/plain' -u me:«p» url`,
	`docker run -u 1000:1000 -p 80:80 vault/token:latest`,
	`mysql -u root -p«pw» db; sshpass -p «pw» ssh -p 22 host`,
	`run 'Server=db;Password=«p»;Timeout=3'`,
	`claude --mcp-config '{"mcpServers":{"a":{"args":["--api-key","«k»","--port","1"],"url":"https:\/\/u:«p»@h"}}}'`,
	`{"password" : «12»,"auth":true,"credentials":«{"a":"}"}»,"keep":"x"}`,
	`{"inner":"{\"apiKey\":\"«k»\"}","keep":1}`,
	`{"url":"https:\u002f\u002fu:«p»\u0040h"}`,
	`{"env":[{"name":"API_KEY","value":"«k»"},{"name":"HOME","value":"/h"}]}`,
	`python -c "f({'secret': '«s»'}, password = '«p»')"`,
	"password: «p»\nuser: me\n",
	`use «sk-ant-api03-abc_DEF» or «ghp_0123456789abcdef», «AKIAABCDEFGHIJKLMNOP» for task-0123456789012345678901`,
	`«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln» is a JWT`,
	"echo '«-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----»' > k",
	`don't tell: TOKEN=«a» is set`,
	`echo "unfinished --token «a»`,
	`setenv GH_TOKEN «a»; set -gx API_KEY «b»; aws configure set aws_secret_access_key «c»`,
	`set -e; cd /token; run`,
	`tmux set-environment -g GH_TOKEN '«a b»'`,
	"export TOKEN=«a»\rls\r",
	`本 ✳ fix the auth bug, then rotate the key`,
	``,
}

func TestText(t *testing.T) {
	var r *Redactor
	for _, marked := range texts {
		got := r.Text(unmarked(marked))
		assert.Equal(t, masked(marked), got)
		assert.Equal(t, got, r.Text(got), "a second pass")
	}
}

func TestArgv(t *testing.T) {
	var r *Redactor
	for _, marked := range [][]string{
		{"respawn-pane", "-k", "-t", "%1", "--", teammate},
		{"respawn-pane", "-k", "--", "/bin/bash", "-c", teammate},
		{"send-keys", "-t", "%1", teammate, "Enter"},
		{"split-window", "-e", "OPENCODE_SERVER_PASSWORD=«a b»", "-e", "A=b c", "TOKEN=«a» run --keep"},
		{"new-window", "-eKEY=«a b»", "-de", "PASS=«a b»", "-deTOKEN=«a b»", "run"},
		{"new-session", "--", "env", "TOKEN=«a b»", "run", "--password", "«a b»"},
		{"set-environment", "-g", "-t", "auth", "GH_TOKEN", "«--a b»", ";", "setenv", "EDITOR", "vi"},
		{"setenv", "GH_TOKEN", "«a;»"},
		{"setenv", "-u", "GH_TOKEN", ";", "kill-pane"},
		{"setenv", "https_proxy", "me:«p»@proxy"},
		{"set-option", "-p", "@api_token", "«a»"},
		{"set-option", "-g", "mode-keys", "vi"},
		{"if-shell", "-F", "1", `split-window -e "PASSWORD=«a b»" "run --token «c»" ; setenv API_KEY «d»`},
		{"send-keys", "-t", "%1", "export", "Space", "TOKEN=", "«abc»", "Enter", "ls"},
		{"send", "run --password", "Space", "«abc»", "Enter"},
		{"send-keys", "-H", "50", "57", "3d", "«61»", "«62»", "0d"},
		{"set-buffer", "-b", "b", "TOKEN=«a» run"},
		{"display-message", "-p", "-t", "auth:0", "#{pane_id}"},
	} {
		argv := each(marked, unmarked)
		got := r.Argv(argv)
		assert.Equal(t, each(marked, masked), got)
		assert.Equal(t, got, r.Argv(got), "a second pass")
		assert.Equal(t, each(marked, unmarked), argv, "the argument was changed")
	}
}

func TestPatterns(t *testing.T) {
	r, err := New(Rules{Patterns: []string{`corp-[0-9]+`, `ticket=(\w+)`, `x*`}})
	require.NoError(t, err)
	const marked = `run «corp-12» «corp\-13» ticket=«ab» TOKEN=«a»`
	assert.Equal(t, masked(marked), r.Text(unmarked(marked)))

	_, err = New(Rules{Patterns: []string{"("}})
	assert.ErrorContains(t, err, "missing closing )")
}

func TestTypedLength(t *testing.T) {
	r, err := New(Rules{TypedLength: true})
	require.NoError(t, err)
	typed := r.Params(relay.SendText{Text: "hunter2\r"})
	assert.Equal(t, relay.SendText{Text: "[length=8]"}, typed)
	assert.Equal(t, typed, r.Params(typed))

	argv := r.Argv([]string{"send-keys", "-lt", "%1", "hunter2", "Enter", ";", "cd /srv;", "abc"})
	assert.Equal(t, []string{"send-keys", "-lt", "%1", "[length=7]", "Enter", ";", "[length=8]", "[length=3]"}, argv)
	assert.Equal(t, []string{"set-buffer", "-b", "b", "--", "[length=4]"}, r.Argv([]string{"set-buffer", "-b", "b", "--", "-abc"}))
	assert.Equal(t, argv, r.Argv(argv))

	nested := r.Argv([]string{"if", "-F", "1", "send -t %1 'a b' hunter2 Enter"})
	assert.Equal(t, []string{"if", "-F", "1", "send -t %1 '[length=3]' [length=7] Enter"}, nested)
	assert.Equal(t, nested, r.Argv(nested))
}

func TestRequestKeepsItsSelectorsAndShape(t *testing.T) {
	r, err := New(Rules{Patterns: []string{"[0-9]+|right|split"}})
	require.NoError(t, err)
	workspace := relay.NewWorkspaceID()
	env := map[string]string{"GH_TOKEN": "a", "EMPTY_TOKEN": "", "URL": "http://u:p@h", "all_proxy": "u:p@h"}
	request := relay.NewRequest("r", workspace, 3, relay.Split{
		Launch: relay.Launch{Command: []string{"env", "KEY=a b", "run"}, Dir: "/a7", Env: env}, Direction: relay.Right, Size: "70%",
	})
	want := relay.NewRequest("r", workspace, 3, relay.Split{
		Launch: relay.Launch{
			Command: []string{"env", "KEY=" + Mask, "run"}, Dir: "/a" + Mask,
			Env: map[string]string{"GH_TOKEN": Mask, "EMPTY_TOKEN": "", "URL": "http://u:" + Mask + "@h", "all_proxy": "u:" + Mask + "@h"},
		},
		Direction: relay.Right, Size: "70%",
	})
	assert.Equal(t, want, relay.Decode(relay.Encode(r.Request(request))))
	assert.Equal(t, "a", env["GH_TOKEN"])

	request.ID = strings.Repeat("a1", 128)
	assert.Nil(t, relay.Decode(relay.Encode(r.Request(request))).Fault, "the id grew past its limit")
}

// costly are texts whose repetition would make a careless scanner slow or deep.
var costly = []string{"<<a\n", "<<a ", "<<a\na\n", "a://?", "a://?a=b&", "x", "x ", "$(", "`", `"`, `\`, "a://b:", "token:", `"key":{`, "send ", "send Space ", "-----BEGIN ", "eyJ-", "a= ", "proxy=a:", "echo a|", "passwd <<", "'a' ", "key=[", "secret set "}

func TestLargeInputIsCut(t *testing.T) {
	var r *Redactor
	for _, unit := range costly {
		got := r.Text(strings.Repeat(unit, relay.MaxRequest/len(unit)))
		assert.LessOrEqual(t, len(got), Limit+noteRoom, unit)
		assert.True(t, strings.HasSuffix(got, " bytes]"), unit)
	}

	long := r.Text(strings.Repeat("本", Limit))
	assert.True(t, utf8.ValidString(long))
	assert.Equal(t, long, r.Text(long))

	words := r.Argv(make([]string, 1<<20))
	assert.Equal(t, fmt.Sprintf("[+%d words]", 1<<20-len(words)+1), words[len(words)-1])
	assert.Less(t, len(words), Limit)
	assert.Equal(t, words, r.Argv(words))

	env := map[string]string{}
	for i := range 5000 {
		env[fmt.Sprint("V", i)] = strings.Repeat("v", 1000)
	}
	line := relay.Encode(r.Request(relay.NewRequest("r", relay.NewWorkspaceID(), 0, relay.Respawn{Launch: relay.Launch{Env: env}})))
	assert.Less(t, len(line), 2*Limit)
	assert.Contains(t, string(line), " names]")
	assert.Nil(t, relay.Decode(line).Fault)
}

func TestACutShowsNoPartOfASecret(t *testing.T) {
	var r *Redactor
	const url = " http://u:QQQQQQQQ@h "
	for _, end := range []int{Limit, Limit + margin} {
		for shift := range len(url) {
			// The first secret shrinks, which draws later text towards the cut.
			text := "KEY=" + strings.Repeat("k", 2*margin) + " "
			text += strings.Repeat("x", end-shift-len(text)) + url + strings.Repeat("x", Limit)
			assert.NotContains(t, r.Text(text), "Q")
			assert.NotContains(t, r.Argv([]string{text})[0], "Q")
		}
	}
}

// FuzzText puts a secret after any text, in a command of its own.
func FuzzText(f *testing.F) {
	for _, marked := range texts {
		f.Add(unmarked(marked))
	}
	typed, err := New(Rules{TypedLength: true, Patterns: []string{"é+"}})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		for _, r := range []*Redactor{nil, typed} {
			got := r.Text(text)
			assert.LessOrEqual(t, len(got), Limit+noteRoom)
			assert.True(t, utf8.ValidString(got) || !utf8.ValidString(text))
			assert.NotEmpty(t, r.Argv(strings.Split(text, " ")))
			if !strings.Contains(text, "Q") {
				assert.NotContains(t, r.Text(text+"\n;\nTOKEN=QQ"), "Q")
			}
		}
	})
}

func BenchmarkTeammate(b *testing.B) {
	var r *Redactor
	argv := []string{"respawn-pane", "-k", "-t", "%1", "--", strings.Repeat(unmarked(teammate)+"; ", 4)}
	b.SetBytes(int64(len(argv[5])))
	for b.Loop() {
		r.Argv(argv)
	}
}

func BenchmarkLargest(b *testing.B) {
	var r *Redactor
	for _, unit := range costly {
		text := strings.Repeat(unit, relay.MaxRequest/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
