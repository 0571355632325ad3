package fault

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestText(t *testing.T) {
	assert.Equal(t, "a\ufffd[2J b\ufffdc\ufffd本\ufffd d", Text("a\x1b[2J\nb\u202ec\u009b本\xff\u2028d"))
	assert.Equal(t, strings.Repeat("本", MaxShort), Short(strings.Repeat("本", 5000)))
}

func TestLabel(t *testing.T) {
	for text, want := range map[string]string{
		"✳ Fix #12 in C# (for $5) [wip] ~/a": "✳ Fix #12 in C# (for $5) [wip] ~/a",
		"#(id) #{pid} #[fg=red] #F(id)":      "♯(id) ♯{pid} ♯[fg=red] ♯F(id)",
		"####(id)":                           "♯♯♯♯(id)",
		"joins the next#":                    "joins the next♯",
		`' ; run "\043"`:                     "’ ； run ”∖043”",
		"$(id) `id`":                         "＄(id) ‘id‘",
	} {
		assert.Equal(t, want, Label(text))
	}
}

func FuzzLabel(f *testing.F) {
	f.Add("##1 #", "(id)")
	f.Fuzz(func(t *testing.T, a, b string) {
		require.NotRegexp(t, "#([^0-9 ]|$)|[\"'`;\\\\\\x00-\\x1f]", Label(a)+Label(b))
		require.Equal(t, Label(a), Label(Label(a)))
	})
}
