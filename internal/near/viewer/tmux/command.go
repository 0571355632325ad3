package tmux

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/sock"
)

// command is one tmux command, with its arguments as tmux should receive them.
type command []string

// maxBatch is safely under the 16 kB that a tmux client can send.
const maxBatch = 12000

// run runs the commands in order, in as few processes as it can, and stops at the first failure.
func (v *Viewer) run(ctx context.Context, batch ...command) (string, error) {
	if v.private {
		v.restoreSocket()
	}
	var out strings.Builder
	for len(batch) > 0 {
		n := 1
		size := batch[0].size()
		for ; n < len(batch) && size+batch[n].size() <= maxBatch; n++ {
			size += batch[n].size()
		}
		text, err := viewer.Tool{Path: v.program}.Run(ctx, v.argv(batch[:n]...)...)
		out.WriteString(text)
		if err != nil {
			return out.String(), err
		}
		batch = batch[n:]
	}
	return out.String(), nil
}

// restoreSocket has the server make its socket again, if a cleaner has removed it. If that fails, so does the next command.
func (v *Viewer) restoreSocket() {
	stat := func() (os.FileInfo, error) { return os.Stat(v.socket) }
	_, _ = sock.DialRestored(stat, func() bool {
		return sock.RestoreDir(filepath.Dir(v.socket)) == nil && sock.AskToRestore(v.server.PID, "tmux")
	})
}

func (c command) size() int {
	size := len(";") + 1
	for _, arg := range c {
		size += len(arg) + len(`\`) + 1
	}
	return size
}

func (v *Viewer) argv(batch ...command) []string {
	// Without -u, tmux prints "_" for anything but ASCII in a locale that is not UTF-8.
	argv := []string{"-u", "-S", v.socket}
	for i, c := range batch {
		if i > 0 {
			argv = append(argv, ";")
		}
		for _, arg := range c {
			// A last ";" would end the command, even after "--".
			if rest, ok := strings.CutSuffix(arg, ";"); ok {
				arg = rest + `\;`
			}
			argv = append(argv, arg)
		}
	}
	return argv
}

var hashes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#+\[?`) })

// literal quotes text for an argument that tmux expands once. Hashes before "[" are left as they
// are by the expansion, so they are not doubled.
func literal(text string) string {
	return hashes().ReplaceAllStringFunc(text, func(run string) string {
		if strings.HasSuffix(run, "[") {
			return run
		}
		return run + run
	})
}

func setTitle(local, title string) command {
	return command{"select-pane", "-t", local, "-T", literal(title)}
}
