package bench

import (
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/stretchr/testify/require"
)

// history is tmux's default limit, and ours.
const history = 2000

// How a word is printed.
var (
	plain    = []string{"%s"}
	coloured = []string{"%s", "%s", "%s", "\x1b[32m%s\x1b[m", "\x1b[1;34m%s\x1b[m", "\x1b[38;5;208m%s\x1b[m"}
)

// randomText returns so many lines of 79 characters. They are made of random words, because the daemon
// compresses history and a repeated line would cost it nearly nothing.
func randomText(styles []string, length int) (text []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 2000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] += string('a' + random.Int32N(26))
		}
		words[i] += " "
	}
	for range length {
		for left := 79; left > 0; {
			word := words[random.IntN(len(words))]
			word = word[:min(len(word), left)]
			text, left = fmt.Appendf(text, styles[random.IntN(len(styles))], word), left-len(word)
		}
		text = append(text, '\n')
	}
	return text
}

// printer returns a script that prints the text.
func (r *rig) printer(text []byte) string {
	file := r.path("text")
	require.NoError(r, os.WriteFile(file, text, 0o600))
	return "cat " + quote(file)
}

// overflow returns a script that prints more lines than a pane keeps.
func (r *rig) overflow(styles []string) string { return r.printer(randomText(styles, history+2*lines)) }

// ownOverflow is overflow with another text in each pane, since a link that compresses would send a shared one only once.
func (r *rig) ownOverflow(styles []string) string {
	const each = history + 2*lines
	printer := r.printer(randomText(styles, (manyPanes+1)*each))
	return fmt.Sprintf("%s | head -n $(((${TMUX_PANE#%%} + 1) * %d)) | tail -n %[2]d", printer, each)
}
