package lang

import (
	"errors"
	"fmt"
	"strings"
)

// Usage is what tmux prints for a bad command line.
const Usage = `usage: tmux [-2CDlNuvV] [-c shell-command] [-f file] [-L socket-name]
            [-S socket-path] [-T features] [command [flags]]`

// Global is tmux's own command line. Flags that only concern a terminal or a log are read and dropped.
type Global struct {
	SocketPath   string   // -S
	SocketName   string   // -L
	ConfigFiles  []string // -f
	ShellCommand string   // -c
	HasShell     bool     // -c was given
	Control      bool     // -C
	NoEcho       bool     // -CC
	Foreground   bool     // -D
	NoStart      bool     // -N
	Version      bool     // -V; nothing after it is read
	Command      []string // what follows the flags
}

// ParseGlobal reads the arguments after the program's name. Its error is the whole text to print.
func ParseGlobal(argv []string) (Global, error) {
	g := Global{Command: argv}
	for len(g.Command) > 0 && len(g.Command[0]) > 1 && g.Command[0][0] == '-' {
		cluster := g.Command[0][1:]
		g.Command = g.Command[1:]
		if cluster == "-" {
			break
		}
		if err := g.readCluster(cluster); err != nil || g.Version {
			return g, err
		}
	}
	if len(g.Command) > 0 && (g.HasShell || g.Foreground) {
		return g, errors.New(Usage)
	}
	return g, nil
}

func (g *Global) readCluster(cluster string) error {
	for ; cluster != ""; cluster = cluster[1:] {
		switch letter := cluster[0]; letter {
		case '2', 'l', 'q', 'u', 'v':
		case 'C':
			g.NoEcho = g.Control
			g.Control = true
		case 'D':
			g.Foreground = true
		case 'N':
			g.NoStart = true
		case 'V':
			g.Version = true
			return nil
		case 'c', 'f', 'L', 'S', 'T':
			return g.readValue(letter, cluster[1:])
		case 'd', 'U', '-':
			return errors.New(Usage)
		default:
			return fmt.Errorf("tmux: unknown option -- %s\n%s", strings.ToValidUTF8(cluster[:1], "?"), Usage)
		}
	}
	return nil
}

func (g *Global) readValue(letter byte, value string) error {
	if value == "" {
		if len(g.Command) == 0 {
			return fmt.Errorf("tmux: option requires an argument -- %c\n%s", letter, Usage)
		}
		value = g.Command[0]
		g.Command = g.Command[1:]
	}
	switch letter {
	case 'c':
		g.ShellCommand = value
		g.HasShell = true
	case 'f':
		g.ConfigFiles = append(g.ConfigFiles, value)
	case 'L':
		g.SocketName = value
	case 'S':
		g.SocketPath = value
	}
	return nil
}
