package wire

import (
	"bytes"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/relay"
)

func TestReadFrameTakesNoByteOfTheNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := Frame{Kind(rapid.Byte().Draw(t, "kind")), rapid.Uint32().Draw(t, "stream"), rapid.SliceOf(rapid.Byte()).Draw(t, "payload")}
		stream := bytes.NewBuffer(append(sent.Append(nil), "next"...))
		got, err := ReadFrame(iotest.HalfReader(stream), make([]byte, rapid.IntRange(0, 20).Draw(t, "buffer")))
		require.NoError(t, err)
		assert.Equal(t, sent.Append(nil), got.Append(nil))
		assert.Equal(t, "next", stream.String())
	})
}

func TestBadFrames(t *testing.T) {
	whole := Frame{KindInput, 1, []byte("text")}.Append(nil)
	for n := range whole {
		_, err := ReadFrame(bytes.NewReader(whole[:n]), nil)
		assert.Error(t, err, "cut at %d", n)
	}
	_, err := ReadFrame(bytes.NewReader(appendHeader(nil, KindInput, 0, maxPayload+1)), nil)
	assert.ErrorIs(t, err, ErrProtocol)
	_, err = ReadFrame(strings.NewReader("Welcome to Ubuntu\n"), nil)
	assert.ErrorIs(t, err, ErrProtocol)

	_, _, err = Frame{Payload: make([]byte, 7)}.Number()
	assert.ErrorIs(t, err, ErrProtocol)
	assert.Equal(t, relay.NoSurface, Frame{Stream: math.MaxInt32 + 5}.Surface())
}

func TestParse(t *testing.T) {
	size, err := Parse[Size](Frame{Payload: []byte(`{"cols":3,"from_a_later_release":[1]}`)})
	require.NoError(t, err)
	assert.Equal(t, Size{Cols: 3}, size)

	for name, payload := range map[string]string{
		"empty": "", "wrong type": `{"daemon":1}`, "text as a pane": `{"surface":"left"}`,
		"too long": `{"daemon":"` + strings.Repeat("d", maxJSON) + `"}`,
	} {
		_, err := Parse[Kill](Frame{Payload: []byte(payload)})
		assert.ErrorIs(t, err, ErrProtocol, name)
	}
}

func TestEntryCarriesItsLineUntouched(t *testing.T) {
	sent := Entry{
		Number: 4, What: Asked, Caller: 0, Surface: relay.NoSurface, Next: 2, Argv: []string{"two\nlines"},
		Line: []byte("{\"a\":1,\n \"a\":\"\xff\"}\n"),
	}
	stamped := sent
	stamped.Made = time.Now()
	got, err := ParseEntry(stamped.Frame())
	require.NoError(t, err)
	assert.Equal(t, sent, got)
}

func TestEntryThatNamesNoPaneIsNotTheLeads(t *testing.T) {
	got, err := ParseEntry(Frame{Payload: []byte(`{"number":1}`)})
	require.NoError(t, err)
	assert.Equal(t, relay.NoSurface, got.Caller)
	assert.Equal(t, relay.NoSurface, got.Surface)
}

func TestLargestRequestFitsAFrame(t *testing.T) {
	sent := Entry{Argv: []string{strings.Repeat("a", 1<<20)}, Line: make([]byte, relay.MaxRequest)}
	f, err := ReadFrame(bytes.NewReader(sent.Frame().Append(nil)), nil)
	require.NoError(t, err)
	got, err := ParseEntry(f)
	require.NoError(t, err)
	assert.Equal(t, relay.MaxRequest, len(got.Line))
}

func TestInvocationKeepsEveryByte(t *testing.T) {
	word := rapid.Map(rapid.SliceOf(rapid.ByteMin(1)), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		sent := Invocation{
			Argv: rapid.SliceOf(word).Draw(t, "argv"), Env: rapid.SliceOf(word).Draw(t, "env"), Dir: word.Draw(t, "dir"),
			Size: Size{rapid.IntRange(0, 999).Draw(t, "cols"), rapid.IntRange(0, 999).Draw(t, "rows")},
		}
		got, err := ParseInvocation(sent.Frame())
		require.NoError(t, err)
		_ = append(got.Argv, "must not land in Env")
		assert.Equal(t, sent, got)
	})
	for _, payload := range []string{"", "0\x000\x000", "2\x000\x000\x00/\x00ls", "-1\x000\x000\x00/"} {
		_, err := ParseInvocation(Frame{Payload: []byte(payload)})
		assert.ErrorIs(t, err, ErrProtocol, "%q", payload)
	}
}

func TestProbe(t *testing.T) {
	var asked bytes.Buffer
	answering := func(f Frame) io.ReadWriter {
		return struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(f.Append(nil)), &asked}
	}
	want := []Check{{Name: "shell", Detail: "slow", Fix: "trim the profile", Level: CheckWarn}}
	checks, err := Ask[[]Check](answering(Message(KindChecks, 0, want)), Message(KindHello, 0, Hello{Version: Version, Intent: IntentProbe}), KindChecks)
	require.NoError(t, err)
	assert.Equal(t, want, checks)

	question, err := ReadFrame(&asked, nil)
	require.NoError(t, err)
	hello, err := Parse[Hello](question)
	require.NoError(t, err)
	assert.Equal(t, Hello{Version: Version, Intent: IntentProbe}, hello)

	_, err = Ask[[]Check](answering(Message(KindListing, 0, want)), Message(KindHello, 0, Hello{Version: Version, Intent: IntentProbe}), KindChecks)
	assert.ErrorIs(t, err, ErrProtocol)
}

func FuzzDecode(f *testing.F) {
	f.Add(Entry{What: Asked, Line: []byte("{}")}.Frame().Payload)
	f.Add(Invocation{Argv: []string{"ls"}}.Frame().Payload)
	f.Fuzz(func(t *testing.T, payload []byte) {
		if entry, err := ParseEntry(Frame{Payload: payload}); err == nil {
			assert.True(t, bytes.HasSuffix(payload, entry.Line))
		}
		if first, err := ParseInvocation(Frame{Payload: payload}); err == nil {
			second, err := ParseInvocation(first.Frame())
			require.NoError(t, err)
			assert.Equal(t, first, second)
		}
	})
}
