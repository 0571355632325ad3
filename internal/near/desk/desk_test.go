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

	"tethermux/internal/shared/fault"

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
		list, _ := openDropped(strings.ReplaceAll(paste, "D", dir))
		var names []string
		for _, f := range list {
			names = append(names, f.name)
		}
		assert.Equal(t, want, names, "%q", paste)
		list.close()
	}
}

func TestADropThatCannotBeUploadedSaysWhy(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a", nil, 0o600))
	for paste, want := range map[string]string{
		dir + "/a " + dir: "is a folder", os.DevNull: "not a regular file", strings.Repeat(dir+"/a\n", maxFiles+1): "at most 256 files",
	} {
		_, err := openDropped(paste)
		assert.ErrorContains(t, err, want)
	}
	_, err := openDropped(dir + "/only-on-the-host")
	assert.NoError(t, err)
}

func FuzzPaste(f *testing.F) {
	for _, seed := range []string{`/a\ b '/c d' "/e\"f"`, "file:///a%20b\r\n/c", `/a\`, "'", "/it's"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, paste string) {
		for _, paths := range readings(paste) {
			for _, path := range paths {
				require.True(t, filepath.IsAbs(path))
				require.False(t, strings.ContainsFunc(path, unicode.IsControl))
				require.Equal(t, []string{path}, shellWords(fault.ShellWord(path)))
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
	list, err := readClipboard(t.Context(), []string{"echo", "«data PNGf89504E470D0A1A0A»"})
	require.NoError(t, err)
	assert.Equal(t, "clipboard.png", list[0].name)
	assert.EqualValues(t, len(png), list[0].size)

	copied := t.TempDir() + "/a report.pdf"
	require.NoError(t, os.WriteFile(copied, nil, 0o600))
	list, err = readClipboard(t.Context(), []string{"echo", copied})
	require.NoError(t, err)
	defer list.close()
	assert.Equal(t, "a report.pdf", list[0].name)
	for want, argv := range map[string][]string{
		"holds no image": {"echo", "a password"}, "exit status 1": {"false"}, "set `clipboard_image`": {"no-such-program"},
	} {
		_, err := readClipboard(t.Context(), argv)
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
