package fault

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAShellReadsACommandAsItsWords(t *testing.T) {
	words := []string{"send", "%1", "", "it's $HOME; `id`", "*:80", "~", "a b", "#"}
	pasted := Command(words...)
	out, err := exec.Command("sh", "-c", `tethermux() { printf '%s\n' "$@"; }; `+pasted[1:len(pasted)-1]).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "\n")+"\n", string(out))
	assert.Equal(t, "`tethermux kill box-shop %1`", Command("kill", "box-shop", "%1"))
}
