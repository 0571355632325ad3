package view

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/screen"
)

// detachKeys is Ctrl-] and then d, as terminals send them.
var detachKeys = map[string][]string{
	"plain":                {"\x1d", "d"},
	"modifyOtherKeys":      {"\x1b[27;5;93~", "d"},
	"Ctrl-5":               {"\x1b[53;5u", "d"},
	"Russian, all keys":    {"\x1b[1098::93;5u", "\x1b[1074::100u"},
	"Russian, as text":     {"\x1b[1098::93;5u", "в"},
	"CSI u":                {"\x1b[93;5u", "d"},
	"kitty, all keys":      {"\x1b[93;5u", "\x1b[100u"},
	"kitty, alternates":    {"\x1b[93:125;5u", "\x1b[100:68;;100u"},
	"kitty, lock keys":     {"\x1b[93;197u", "\x1b[100;193u"},
	"kitty, with releases": {"\x1b[93;5:1u", "\x1b[93;5:3u", "\x1b[57442;1:3u", "\x1b[100;1:1u"},
}

// heard has forwarded bytes as they are, and the command d and the last answer in angle brackets.
type heard struct{ strings.Builder }

func (h *heard) forward(data []byte) { h.Write(data) }
func (h *heard) schemeChanged()      { h.WriteString("<scheme>") }
func (h *heard) named()              {}
func (h *heard) answered()           { h.WriteString("<answered>") }

func (h *heard) command(key rune) bool {
	if key == 'd' {
		h.WriteString("<d>")
	}
	return key == 'd'
}

func scan(k *keyboard, reads ...string) string {
	var h heard
	for _, read := range reads {
		k.scan([]byte(read), &h)
	}
	return h.String()
}

// cuts returns each way to part tokens into two reads. Escape and Alt-[ are keys by themselves,
// so a sequence is only known for one from its third byte on.
func cuts(tokens ...string) (reads [][]string) {
	for i, token := range tokens {
		for at := range len(token) {
			if at == 0 || at > 2 || token[0] != '\x1b' && token[0] < utf8.RuneSelf {
				reads = append(reads, []string{strings.Join(tokens[:i], "") + token[:at], token[at:] + strings.Join(tokens[i+1:], "")})
			}
		}
	}
	return reads
}

func TestTheDetachKeyIsKnownInEveryEncoding(t *testing.T) {
	for name, keys := range detachKeys {
		t.Run(name, func(t *testing.T) {
			for _, reads := range cuts(slices.Concat([]string{"a"}, keys, []string{"z"})...) {
				assert.Equal(t, "a<d>z", scan(&keyboard{prefix: prefix}, reads...), "%q", reads)
			}

			r, e := watching(t)
			e.press("a" + strings.Join(keys, "") + "z")
			assert.Equal(t, 'd', receive(t, r.commands))
			assert.Equal(t, "az", r.input(2))
		})
	}
}

func TestKeysThatAreNoCommandReachThePane(t *testing.T) {
	for name, c := range map[string]struct{ typed, want string }{
		"the prefix twice sends one":  {"\x1d\x1dd", "\x1dd"},
		"so it does when extended":    {"\x1b[93;5u\x1b[93;5ud", "\x1b[93;5ud"},
		"an unknown key sends both":   {"\x1dxd", "\x1dxd"},
		"a new theme is no key":       {"\x1b[?997;2n", "<scheme>"},
		"an arrow":                    {"\x1d\x1b[Ad", "\x1d\x1b[Ad"},
		"a character of three bytes":  {"\x1d€d", "\x1d€d"},
		"Ctrl-d is not d":             {"\x1d\x1b[100;5u", "\x1d\x1b[100;5u"},
		"Ctrl-Alt-] is no prefix":     {"\x1b[93;7ud", "\x1b[93;7ud"},
		"nor is its release":          {"\x1b[93;5:3ud", "\x1b[93;5:3ud"},
		"nor a function key":          {"\x1b[93;5~d", "\x1b[93;5~d"},
		"Escape is not waited on":     {"\x1b", "\x1b"},
		"nor is Alt-[":                {"\x1b[", "\x1b["},
		"reports leave a prefix open": {"\x1d\x1b[O\x1b[<35;2;2Md", "\x1b[O\x1b[<35;2;2M<d>"},
		"a sequence that never ends":  {"\x1b[" + strings.Repeat("1", 99) + "\x1dd", "\x1b[" + strings.Repeat("1", 99) + "<d>"},
		"a sequence that is cut off":  {"\x1b[12\x1dd", "\x1b[12<d>"},
	} {
		assert.Equal(t, c.want, scan(&keyboard{prefix: prefix}, c.typed), name)
	}
}

func TestThePrefixCanBeAnotherKey(t *testing.T) {
	assert.Equal(t, "\x1dd<d><d><d>", scan(&keyboard{prefix: 1}, "\x1dd\x01d\x1b[97;5ud\x1b[27;5;97~d"))
}

func TestPastedTextIsNoCommand(t *testing.T) {
	paste := []string{"\x1b[200~", "\x1d", "d", "\x1b[93;5u", "d", "\x1b[201~"}
	want := strings.Join(paste, "")
	for _, reads := range cuts(append(paste, "\x1d", "d")...) {
		assert.Equal(t, want+"<d>", scan(&keyboard{prefix: prefix}, reads...), "%q", reads)
	}

	r, e := watching(t)
	long := "\x1b[200~" + strings.Repeat("one line\r\x1dd\x03\x13é", 5000) + "\x1b[201~"
	e.press(long)
	assert.True(t, long == r.input(len(long)), "every byte arrives as it is")
	assert.Empty(t, r.commands)
}

func TestInputWithoutThePrefixIsNeverChanged(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\x1b", "[", "]", "1", ";", ":", "u", "~", "200", "201", "?", "c", "d", "\a", "\xff", "\x00"})
	rapid.Check(t, func(r *rapid.T) {
		var reads []string
		for _, pieces := range rapid.SliceOf(rapid.SliceOf(piece)).Draw(r, "reads") {
			reads = append(reads, strings.Join(pieces, ""))
		}
		k := &keyboard{prefix: prefix}
		got := scan(k, reads...)
		require.Equal(r, strings.Join(reads, ""), got+string(k.held))
		require.Less(r, len(k.held), keys.MaxToken)
	})
}

func TestAnswersArePickedOutOfWhatIsTyped(t *testing.T) {
	answers := []string{"a", "\x1bP>|foot(1.2)\x1b\\", "\x1b]10;rgb:1111/2222/3333\x1b\\", "b", "\x1b]11;rgb:4444/5555/6666\a", "\x1b[?0u", "\x1b[?62;22c", "\x1b[?1u"}
	for _, reads := range cuts(answers...) {
		k := &keyboard{prefix: prefix, Decoder: keys.Decoder{Probing: true}}
		assert.Equal(t, "ab\x1b[?1u", strings.Replace(scan(k, reads...), "<answered>", "", 1), "%q", reads)
		assert.Equal(t, screen.Traits{Name: "foot(1.2)", Foreground: "rgb:1111/2222/3333", Background: "rgb:4444/5555/6666", KittyKeys: true}, k.traits)
		assert.False(t, k.Probing)
	}
}

func TestAProbeLearnsTheTerminalsTraits(t *testing.T) {
	r, e := watching(t)
	want := screen.Traits{Name: "tmux 3.3a", Foreground: "rgb:1111/2222/3333", Background: "rgb:4444/5555/6666", Cursor: "rgb:7777/8888/9999", KittyKeys: true}
	for slot := range want.Palette {
		want.Palette[slot] = "rgb:aaaa/bbbb/cccc"
	}
	e.screen.SetTraits(want)
	r.Probe()
	s, _ := e.drawn()
	e.press("a" + string(s.TakeReplies()) + "z")
	assert.Equal(t, want, receive(t, r.traits))
	assert.Equal(t, "az", r.input(2))
}

func TestANameIsPassedOnWithoutTheLastAnswer(t *testing.T) {
	r, e := watching(t)
	r.Probe()
	e.press("\x1bP>|ghostty 1.2.0\x1b\\a")
	assert.Equal(t, screen.Traits{Name: "ghostty 1.2.0"}, receive(t, r.traits))
	assert.Equal(t, "a", r.input(1))
}

func TestATerminalThatNeverAnswersStillTypes(t *testing.T) {
	r, e := watching(t)
	r.Probe()
	e.press("a\x1b[A\x1dd")
	assert.Equal(t, 'd', receive(t, r.commands))
	assert.Equal(t, "a\x1b[A", r.input(4))
}

func TestAPasteEndsWhereverItsEndIsCut(t *testing.T) {
	const paste = "\x1b[200~text\x1b\x1b[201~"
	for at := len("\x1b[2"); at < len(paste); at++ {
		assert.Equal(t, paste+"<d>", scan(&keyboard{prefix: prefix}, paste[:at], paste[at:], "\x1dd"), "cut at %d", at)
	}
}

func TestAPrefixThatNeedsShiftIsKnownWhenExtended(t *testing.T) {
	for prefix, keys := range map[byte][]string{
		'^' & 0x1f: {"\x1b[27;6;94~", "\x1b[94;6u", "\x1b[54;6u", "\x1b[54;5u", "\x1b[54:94;6u"},
		'_' & 0x1f: {"\x1b[27;6;95~", "\x1b[95;6u", "\x1b[45;6u", "\x1b[47:95;6u"},
	} {
		for _, key := range keys {
			assert.Equal(t, "<d>", scan(&keyboard{prefix: prefix}, key+"d"), "%q", key)
		}
	}
	assert.Equal(t, "\x1b[93;6ud", scan(&keyboard{prefix: prefix}, "\x1b[93;6ud"))
}
