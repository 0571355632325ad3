// Package command opens panes with a command from the user's config file.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
)

const placeholder = "{bridge}"

const hint = `set [viewer] command in config.toml, such as ["wezterm", "cli", "split-pane", "--", "{bridge}"]`

// failWindow is how long an opener has to fail. One that is still running is taken to be the
// terminal itself, as `xterm -e` is.
const failWindow = 300 * time.Millisecond

// Viewer runs an opener for each pane.
type Viewer struct {
	template []string
}

// New checks the opener. A word that is just {bridge} becomes the bridge's argv; inside a longer
// word, it becomes that argv quoted for a POSIX shell.
func New(template []string) (*Viewer, error) {
	if len(template) == 0 {
		return nil, fault.New(hint, "the command viewer has no command")
	}
	if !strings.Contains(strings.Join(template[1:], " "), placeholder) {
		return nil, fault.New(hint, "the viewer's command has no %s among its arguments", placeholder)
	}
	if _, err := exec.LookPath(template[0]); err != nil {
		return nil, fault.New(hint, "cannot run the viewer's command: %w", err)
	}
	return &Viewer{template: template}, nil
}

// Open implements viewer.Backend. It takes nothing from the scene, so no far text reaches the opener.
func (v *Viewer) Open(ctx context.Context, _ *viewer.Scene, p *viewer.Pane) (string, error) {
	argv := expand(v.template, p.Bridge)
	// A file, because a terminal that outlives the proxy would die writing to a pipe.
	stderr, err := os.CreateTemp("", "tethermux-opener")
	if err != nil {
		return "", err
	}
	defer stderr.Close()
	_ = os.Remove(stderr.Name())

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return "", fault.New(hint, "%w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err = <-ended:
	case <-time.After(failWindow):
	case <-ctx.Done():
	}
	if err == nil {
		return "", nil
	}
	output := make([]byte, 512)
	n, _ := stderr.ReadAt(output, 0)
	if text := fault.Short(strings.TrimSpace(string(output[:n]))); text != "" {
		err = errors.New(text)
	}
	return "", fmt.Errorf("%s: %w", argv[0], err)
}

func expand(template, bridge []string) []string {
	argv := []string{template[0]}
	for _, word := range template[1:] {
		switch {
		case word == placeholder:
			argv = append(argv, bridge...)
		case strings.Contains(word, placeholder):
			argv = append(argv, strings.ReplaceAll(word, placeholder, fault.ShellWords(bridge)))
		default:
			argv = append(argv, word)
		}
	}
	return argv
}
