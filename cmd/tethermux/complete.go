//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"tethermux/internal/near/client"
	"tethermux/internal/near/manual"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (cmd completionCmd) Run() error {
	_, err := fmt.Print(manual.CompletionScript(cmd.Shell))
	return err
}

// completeCmd is what the completion scripts run at each Tab. It dials no host.
type completeCmd struct{}

func (completeCmd) Run(ctx *kong.Context, c *call) error {
	_, err := fmt.Println(strings.Join(manual.Candidates(ctx.Model, c.words, knownValues), "\n"))
	return err
}

// knownValues returns what this machine knows for an argument. Given has the command and the arguments before it.
func knownValues(argument string, given []string) (values []string) {
	switch {
	case argument == "dest":
		return append(sshHosts(), "local")
	case argument == "pane" && len(given) > 1:
		return paneWords(given[1])
	case argument != "name":
		return nil
	case given[0] != "audit" && given[0] != "resume" && given[0] != "prune":
		return state.Running()
	}
	folders, _ := state.All() // After an error there is nothing to offer.
	for _, folder := range folders {
		values = append(values, folder.Name)
	}
	return values
}

func paneWords(word string) []string {
	names := state.Matching(word)
	if len(names) != 1 {
		return nil
	}
	status, err := client.ProxyStatus(names[0])
	if err != nil {
		folder, _ := state.For(names[0])
		stored := folder.LoadOrEmpty()
		status.Panes = stored.Panes
	}
	words := []string{wire.LeadName}
	for _, pane := range status.Panes {
		words = append(words, pane.ID.String())
		// The name is the host's text, and is about to be on a command line.
		if fault.ShellWord(pane.Name) == pane.Name && pane.Name[0] != '-' {
			words = append(words, pane.Name)
		}
	}
	return words
}

func sshHosts() (hosts []string) {
	home, _ := os.UserHomeDir()
	text, _ := os.ReadFile(filepath.Join(home, ".ssh", "config")) // After an error there is nothing to offer.
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) == 0 || !strings.EqualFold(words[0], "host") {
			continue
		}
		for _, host := range words[1:] {
			if fault.ShellWord(host) == host {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}
