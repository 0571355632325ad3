package redact

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRealisticLines(t *testing.T) {
	table, err := os.ReadFile("testdata/lines.txt")
	require.NoError(t, err)
	var r *Redactor
	var secret, harmless struct{ right, all int }
	for line := range strings.SplitSeq(string(table), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		line, knownWrong := strings.CutPrefix(strings.NewReplacer("⏎", "\n", "␍", "\r").Replace(line), "! ")
		count := &harmless
		if strings.Contains(line, "«") {
			count = &secret
		}
		count.all++
		got := r.Text(unmarked(line))
		if knownWrong {
			assert.NotEqual(t, masked(line), got, "this line is now right")
			continue
		}
		count.right++
		assert.Equal(t, got, r.Text(got), "a second pass")
		assert.Equal(t, masked(line), got)
		assert.Equal(t, masked(line), r.Argv([]string{"send-keys", "-l", "--", unmarked(line)})[3], "as a tmux argument")
	}

	docs, err := os.ReadFile("../../../docs/audit.md")
	require.NoError(t, err)
	for _, count := range []struct{ right, all int }{secret, harmless} {
		rate := fmt.Sprintf("| %d of %d ", count.right, count.all)
		assert.True(t, strings.Contains(string(docs), rate), "audit.md should state %q", rate)
	}
}
