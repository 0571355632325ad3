package pane

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/screen"
)

func TestSearchFindsTextThatScrolledAwayOrWasDrawnInPieces(t *testing.T) {
	for pattern, output := range map[string]string{
		`(?m)^found it$`: `seq 300; printf 'found \033[1mit\033[m\n'; seq 5000; clear`,
		`left right`:     `printf '\033[5;6Hright\033[5;1Hleft'`,
		`Password: `:     `printf 'Password: '`,
	} {
		f := newFixture(t)
		require.NoError(t, f.Start(1, shell("read go; "+output)))
		found, finish := Control{f.Terminal}.Search(func(text []byte, _ bool) bool { return regexp.MustCompile(pattern).Match(text) })
		require.NoError(t, f.Type([]byte("\r")))
		<-f.exits
		finish()
		select {
		case <-found:
		default:
			t.Errorf("%s was not found", pattern)
		}
	}
}

func TestAHeldKeyboardKeepsOrDropsOtherKeys(t *testing.T) {
	for drop, want := range map[bool]string{false: "ours theirs.\n", true: "ours .\n"} {
		f := newFixture(t)
		require.NoError(t, f.Start(1, shell("read line")))
		control := Control{f.Terminal}
		release := control.HoldKeyboard(drop)
		f.Press([]byte("theirs"), func(int) {})
		require.NoError(t, control.TypeIf("ours ", func(*screen.Screen) error { return nil }))
		release()
		require.NoError(t, f.Type([]byte(".\r")))
		<-f.exits
		assert.Equal(t, want, string(f.Text(0, false)))
	}
}

func TestAPaneThatWasEnlargedGetsTheSizeItWasGivenMeanwhile(t *testing.T) {
	f := newFixture(t)
	restore := Control{f.Terminal}.Enlarge(500, 100)
	f.Resize(30, 10)
	cols, _ := f.size()
	assert.Equal(t, 500, cols)
	restore()
	cols, rows := f.size()
	assert.Equal(t, size{30, 10}, size{cols, rows})
}

func TestTextIsTheLastLines(t *testing.T) {
	f := newFixture(t)
	f.Resize(5, 4)
	f.Print([]byte("one\r\ntwo  \r\nwrapped\r\nlast\r\n"))
	assert.Equal(t, "wrapped\nlast\n", string(f.Text(0, false)))
	assert.Equal(t, "two\nwrapped\nlast\n", string(f.Text(3, false)))

	long := strings.Repeat("w", 200)
	f.Print([]byte("\r\n" + long + strings.Repeat("\r\n", 40)))
	assert.Equal(t, long+"\n", string(f.Text(1, false)), "a line of many rows, above many blank ones")
}
