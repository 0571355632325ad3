package lang

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testParser() *Parser {
	env := map[string]string{"HOME": "/home/me", "V": "a b"}
	aliases := map[string]string{"both": "say one ; say two", "say-hi": "say hi", "loop": "loop", "nothing": ""}
	return &Parser{
		Specs: []*Spec{
			{Name: "if-shell", Alias: "if", Flags: "bF", Min: 2, Max: 3, BlocksFrom: 2},
			{Name: "kill-pane", Alias: "killp", Flags: "at:", Usage: "[-a] [-t target-pane]"},
			{Name: "kill-server"},
			{Name: "say", Flags: "e:pqt:", Max: Many},
		},
		Alias: func(word string) (string, bool) {
			text, ok := aliases[word]
			return text, ok
		},
		Getenv:    func(name string) string { return env[name] },
		Setenv:    func(name, value string, _ bool) { env[name] = value },
		Condition: func(format string) bool { return strings.Contains(format, "1") },
	}
}

// outcome is the commands as they print, or the error.
func outcome(list List, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return list.String()
}

func TestArgv(t *testing.T) {
	for line, want := range map[string]string{
		"killp -at%1":            `kill-pane -a -t "%1"`,
		"kill-p -t x -a":         "kill-pane -a -t x",
		"say -qp -e1 -e 2 x -p":  "say -pq -e 1 -e 2 x -p",
		"say -t -- -- -p":        "say -t -- -p",
		"say -":                  "say -",
		"say a; say b ; ; say c": "say a ; say b ; say c",
		`say a\; \; b;c`:         `say "a;" \; "b;c"`,
		"say $V ~ 'a":            `say "\$V" \~ "'a"`,
		";":                      "",
		"both -p":                "say one ; say two -p",
		"nothing x":              "",
		"loop":                   "error: unknown command: loop",
		"kill":                   "error: ambiguous command: kill, could be: kill-pane, kill-server",
		"say ; nope":             "error: unknown command: nope",
		"killp -Q":               "error: command kill-pane: unknown flag -Q",
		"killp --all":            "error: command kill-pane: invalid flag --",
		"killp -:":               "error: command kill-pane: invalid flag -:",
		"killp -?":               "error: usage: kill-pane [-a] [-t target-pane]",
		"killp x":                "error: command kill-pane: too many arguments (need at most 0)",
		"if 1":                   "error: command if-shell: too few arguments (need at least 2)",
	} {
		assert.Equal(t, want, outcome(testParser().Argv(strings.Fields(line))), line)
	}
}

func TestArgs(t *testing.T) {
	list, err := testParser().Argv([]string{"say", "-pp", "-e", "", "-eb", "x", ""})
	require.NoError(t, err)
	args := list[0][0].Args
	assert.Equal(t, 2, args.Count('p'))
	assert.False(t, args.Has('q'))
	assert.Equal(t, []string{"", "b"}, args.All('e'))
	assert.Equal(t, "b", args.Get('e'))
	assert.Equal(t, []string{"x", ""}, args.Words())
	assert.Empty(t, args.Arg(2))

	list, err = testParser().Argv([]string{"say", "-t"})
	require.NoError(t, err)
	_, hasValue := list[0][0].Lookup('t')
	assert.True(t, list[0][0].Has('t'))
	assert.False(t, hasValue)
}

func TestWords(t *testing.T) {
	for text, want := range map[string][]string{
		`a"b c"'d e'f ""`:            {"ab cd ef", ""},
		`'$V \n ~' "$V" ${V}x $NONE`: {`$V \n ~`, "a b", "a bx", ""},
		`$1 a$ "$" \$V`:              {"$1", "a$", "$", "$V"},
		`~ ~/x "~/y" a~ \~`:          {"/home/me", "/home/me/x", "/home/me/y", "a~", "~"},
		`\e\t\s\101\u00e9\U0001F600`: {"\x1b\t Aé😀"},
		`a\000b \; \8`:               {"a", ";", "8"},
		`a#b a{b %1 %% A=1 # c`:      {"a#b", "a{b", "%1", "%%", "A=1"},
		"a\\\nb 'c\\\nd'":            {"ab", "cd"},
		"'a\n  # gone\n  #{kept}'":   {"a\n\n#{kept}"},
		`"open`:                      {"open"},
	} {
		list, err := testParser().String("say " + text)
		require.NoError(t, err, text)
		assert.Equal(t, want, list[0][0].Words(), text)
	}
}

func TestString(t *testing.T) {
	for text, want := range map[string]string{
		"say a;say b\n\nsay c;;":         "say a ; say b ; say c",
		"if 1 { say a; say b } {}":       "if-shell 1 { say a ; say b } {  }",
		"if 1 {\nif 2 {say a}\n}":        "if-shell 1 { if-shell 2 { say a } }",
		"N=5; say $N":                    "say 5",
		"%if 0 say a %else say b %endif": "say b",
		"; say":                          "error: syntax error",
		"if 1 { say":                     "error: syntax error",
		"say }":                          "error: syntax error",
		"say %x":                         "error: syntax error",
		`say \`:                          "error: syntax error",
		"say ~no-such-user":              "error: syntax error",
		`say \400`:                       "error: invalid octal escape",
		`say \u12zz`:                     `error: invalid \u argument`,
		`say ${a-b}`:                     "error: invalid environment variable",
		"say { say }":                    `error: command say: argument 1 must be "string"`,
		"if 1 a b { say }":               `error: command if-shell: argument 4 must be "string"`,
		"say -t { say }":                 "error: command say: -t argument must be a string",
		"if 1 { nope }":                  "error: unknown command: nope",
	} {
		assert.Equal(t, want, outcome(testParser().String(text)), text)
	}
}

func TestFile(t *testing.T) {
	for text, want := range map[string]string{
		"say a ; say b\n# c\nsay \\\n c\n":                        "say a ; say b ;; say c",
		"%if #{0}\nV=no\nnope\n%elif #{1}\nsay $V\n%else\n%endif": `say "a b"`,
		"%if 0\n%if 1\nsay a\n%else\nsay b\n%endif\n%endif\n":     "",
		"%hidden H=x\nsay $H":                                     "say x",
		"say\n\nsay \\\n-Z\n":                                     "error: f:4: command say: unknown flag -Z",
		"nope\\\n\n":                                              "error: f:2: unknown command: nope",
		"say ; %if 1\nsay\n%endif\n":                              "error: f:1: syntax error",
		"say\n%endif\n":                                           "error: f:2: syntax error",
	} {
		assert.Equal(t, want, outcome(testParser().File("f", text)), text)
	}
}

func TestTrace(t *testing.T) {
	var lines []string
	p := testParser()
	p.Trace = func(line string) { lines = append(lines, line) }
	list, err := p.File("f", "say a ; killp\nif 1 {\nsay b\nsay c\n}\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"f:1: say a ; kill-pane", "f:3: say b", "f:4: say c", "f:4: if-shell 1 { say b ;; say c }"}, lines)
	assert.Equal(t, `say a \; kill-pane \;\; if-shell 1 { say b ;; say c }`, list.Escaped())
}

func TestLimits(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat("if 1 { ", depth) + "say" + strings.Repeat(" }", depth) }
	_, err := testParser().String(nest(MaxDepth))
	require.NoError(t, err)
	_, err = testParser().String(nest(MaxDepth + 1))
	require.EqualError(t, err, "commands nested too deeply (the limit is 64)")
	_, err = testParser().String(strings.Repeat("%if 1 ", 1000))
	require.ErrorContains(t, err, "nested too deeply")
	_, err = testParser().String(strings.Repeat("V=$V$V\n", 100))
	require.EqualError(t, err, "command too long (the limit is 16 MiB)")
}

func TestHomeFromPasswd(t *testing.T) {
	if passwd, _ := os.ReadFile("/etc/passwd"); !strings.Contains(string(passwd), ":/root:") {
		t.Skip("root's directory is not /root here")
	}
	p := testParser()
	assert.Equal(t, "say /root/x", outcome(p.String("say ~root/x")))
	assert.Equal(t, "error: syntax error", outcome(p.String("say ~no-such-user")))
}

func TestParseGlobal(t *testing.T) {
	for line, want := range map[string]Global{
		"-2uLname -S /s ls -a": {SocketName: "name", SocketPath: "/s", Command: []string{"ls", "-a"}},
		"-fa -f b -CC -- -x":   {ConfigFiles: []string{"a", "b"}, Control: true, NoEcho: true, Command: []string{"-x"}},
		"-V -Z":                {Version: true, Command: []string{"-Z"}},
		"-N -T 256 -c x":       {NoStart: true, HasShell: true, ShellCommand: "x", Command: []string{}},
	} {
		got, err := ParseGlobal(strings.Fields(line))
		require.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
	for line, want := range map[string]string{
		"-Z":      "tmux: unknown option -- Z\n",
		"-uS":     "tmux: option requires an argument -- S\n",
		"--help":  "",
		"-c x ls": "",
		"-D ls":   "",
	} {
		_, err := ParseGlobal(strings.Fields(line))
		assert.EqualError(t, err, want+Usage, line)
	}
}

// Hooks are kept as text, so whatever parses must mean the same when it has been saved and read again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"say -p -e 'a b' \"$V\" ~/x \\; \\u00e9 # c", "if 1 { say a ; killp -t %1 } {}", "%if #{1}\nsay\n%else\nA=1\n%endif",
		"say -- -p", "say -p -t", "say 'a\n b' \"~\" \\\n x", `say '~"' "\$é" '$' 'a\'`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = testParser().File("f", text)
		_, _ = testParser().Argv(strings.Fields(text))
		_, _ = ParseGlobal(strings.Fields(text))
		list, err := testParser().String(text)
		if err != nil {
			return
		}
		again, err := testParser().String(list.Source())
		require.NoError(t, err, list.Source())
		require.Equal(t, list.Source(), again.Source())
		require.Equal(t, list.String(), again.String())
	})
}
