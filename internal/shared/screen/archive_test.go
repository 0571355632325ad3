package screen

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/archive"
	"tethermux/internal/test/testrig"
)

func reloaded(t *testing.T, s *Screen) *Screen {
	t.Helper()
	loaded := New(1, 1, 0)
	require.NoError(t, archive.Load(archive.Save(nil, nil, s.Archive), nil, loaded.Archive))
	return loaded
}

func wholePainting(s *Screen) (all string) {
	s.Paint(0, func(chunk []byte, _ Mark) { all += string(chunk) })
	return all
}

// One screen is saved and loaded in the middle of every step, and so inside sequences and characters too.
func TestALoadedScreenGoesOnAsTheSavedOneWould(t *testing.T) {
	for seed := range 100 {
		cols, rows, script := generate(seed, true)
		steady, moved := New(cols, rows, 50), New(cols, rows, 50)
		for _, st := range script {
			half := len(st.output) / 2
			for _, part := range []step{{st.output[:half], st.cols, st.rows}, {output: st.output[half:]}} {
				part.apply(steady)
				part.apply(moved)
				moved = reloaded(t, moved)
			}
			require.Equal(t, wholePainting(steady), wholePainting(moved), "seed %d, after %v", seed, st)
			require.Equal(t, steady.Modes(), moved.Modes())
			require.Equal(t, steady.Mark(), moved.Mark())
		}
	}
}

func TestLongHistoryIsLoadedWhole(t *testing.T) {
	s := New(80, 24, 2000)
	for i := range 3000 {
		s.Write(slices.Concat([]byte("\x1b[31mline\x1b[m "), appendNumber(nil, 'a'+i%26), []byte(" of a long history\r\n")))
		if i == 2000 {
			s.Shrink()
		}
	}
	require.Equal(t, wholePainting(s), wholePainting(reloaded(t, s)))
}

func TestThePinnedScreenIsLoaded(t *testing.T) {
	s, loaded := New(20, 3, 10), New(1, 1, 0)
	s.Write([]byte("\x1b]2;title\a\x1b[1;31mone\x1b[m\r\n日本\r\nthree\r\nfour\x1b[?1049h\x1b[?1003h\x1b[?1006h\x1b[?2004hfull\x1b[3"))
	require.NoError(t, archive.Load(testrig.Pinned(t, "screen-1.archive", archive.Save(nil, nil, s.Archive)), nil, loaded.Archive))
	for _, rest := range []string{"2mgreen", "\x1b[?1049l"} {
		s.Write([]byte(rest))
		loaded.Write([]byte(rest))
		require.Equal(t, wholePainting(s), wholePainting(loaded))
	}
}
