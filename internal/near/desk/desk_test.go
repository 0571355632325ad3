package desk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"tethermux/internal/near/bridge"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const png = "\x89PNG\r\n\x1a\n"

func TestADropInEachTerminalsQuoting(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	const shot, odd = "Shot 1.02\u202fPM.png", `it's $5\ (a).txt`
	for _, name := range []string{shot, odd, "plain"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	require.NoError(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	for paste, want := range map[string][]string{
		"D/Shot\\ 1.02\u202fPM.png ":              {shot},
		`D/it\'s\ \$5\\\ \(a\).txt D/plain`:       {odd, "plain"},
		`'D/it'\''s $5\ (a).txt' 'D/plain' `:      {odd, "plain"},
		`'D/it'"'"'s $5\ (a).txt'`:                {odd},
		`"D/it's \$5\\ (a).txt"`:                  {odd},
		"D/" + shot + "\rD/" + odd + "\r":         {shot, odd},
		"file://D/Shot%201.02%E2%80%AFPM.png\r\n": {shot},
		"file://localhostD/plain\nfile://D/plain": {"plain", "plain"},
		"": nil, "D": nil, "D/fifo": nil, "D/missing": nil, "D/plain D/missing": nil, "see D/plain": nil, "D/plain please": nil,
		"'D/plain": nil, "D/pla*": nil, "file://otherD/plain": nil, "file://D/plain%00": nil,
	} {
		list := openDropped(bridge.Paste{Text: strings.ReplaceAll(paste, "D", dir)})
		var names []string
		for _, f := range list {
			names = append(names, f.name)
		}
		assert.Equal(t, want, names, "%q", paste)
		list.close()
	}
}

func FuzzPaste(f *testing.F) {
	for _, seed := range []string{`/a\ b '/c d' "/e\"f"`, "file:///a%20b\r\n/c", `/a\`, "'", "/it's"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, paste string) {
		for _, paths := range readings(paste) {
			require.LessOrEqual(t, len(paths), maxFiles)
			for _, path := range paths {
				require.True(t, filepath.IsAbs(path))
				require.False(t, strings.ContainsFunc(path, unicode.IsControl))
				require.Equal(t, []string{path}, shellWords(quotePath(path)))
			}
		}
	})
}

func TestAnImageHasTheNameAndTheContentOfOne(t *testing.T) {
	assert.True(t, isImage(file{name: "a.PNG", content: strings.NewReader(png)}))
	assert.False(t, isImage(file{name: "id_rsa.png", content: strings.NewReader("-----BEGIN")}))
	assert.False(t, isImage(file{name: "a.key", content: strings.NewReader(png)}))
}

func TestClipboardImage(t *testing.T) {
	image, err := clipboardImage(t.Context(), []string{"echo", "«data PNGf89504E470D0A1A0A»"})
	require.NoError(t, err)
	assert.Equal(t, "clipboard.png", image.name)
	assert.EqualValues(t, len(png), image.size)
	for want, argv := range map[string][]string{
		"holds no image": {"echo", "a password"}, "exit status 1": {"false"}, "set `clipboard_image`": {"no-such-program"},
	} {
		_, err := clipboardImage(t.Context(), argv)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatAHostCopiedIsKnownToEveryProxy(t *testing.T) {
	o := Options{CopiedDir: t.TempDir() + "/copied"}
	first := New(t.Context(), o)
	first.Copied([]byte("/home/me/pass\x01port.png\n"))
	first.Copied([]byte("an answer that was selected"))
	first.Wait()
	second := New(t.Context(), o)
	assert.True(t, second.copied.mayBeFromHost("/home/me/passport.png"), "the terminal dropped the control character")
	assert.True(t, second.copied.mayBeFromHost("file:///home/me/a.%70ng"))
	assert.False(t, second.copied.mayBeFromHost("/home/me/shot.png"))
	second.Copied([]byte("x\x1b[201~\x1b[200~/home/me/shot.png"))
	assert.True(t, second.copied.mayBeFromHost("/home/me/shot.png"))
	second.Wait()
}

func TestLimitsOnTheBrowserEndWithTime(t *testing.T) {
	var b browserLimits
	now := time.Now()
	var opened []bool
	for range maxUnasked + 1 {
		opened = append(opened, b.takeUnasked(now))
	}
	assert.Equal(t, maxUnasked, slices.Index(opened, false))
	assert.True(t, b.takeUnasked(now.Add(2*unaskedPeriod)))

	for range maxRefusals {
		assert.False(t, b.isQuiet(now))
		b.countQuestion(now)
	}
	assert.True(t, b.isQuiet(now))
	later := now.Add(quietPeriod)
	assert.False(t, b.isQuiet(later))
	assert.True(t, b.countQuestion(later), "one more refusal is enough")
	b.resetRefusals()
	assert.False(t, b.isQuiet(later))
}
