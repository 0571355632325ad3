//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
)

// statusIncomplete is the exit status for a log that lacks what was asked about.
const statusIncomplete = 3

type auditCmd struct {
	Name    string  `arg:"" optional:"" help:"The workspace. Without one, all of them."`
	JSON    bool    `idle:"verify,against" name:"json" help:"Print the records as JSON Lines."`
	Follow  bool    `idle:"verify,against" short:"f" help:"Keep printing records as they are written."`
	Denied  bool    `idle:"verify,against" help:"Only what was denied, refused or flagged."`
	All     bool    `idle:"verify,against" help:"On a terminal, show every record: connections, views and layout too."`
	Since   string  `idle:"verify,against" placeholder:"T" help:"Only what happened from this age (15m, 2d), day or time on."`
	Until   string  `idle:"verify,against" placeholder:"T" help:"Only what happened up to this age, day or time."`
	Grep    string  `idle:"verify,against" placeholder:"REGEXP" help:"Only records that match."`
	Pane    string  `idle:"verify,against" placeholder:"PANE" help:"Only what this pane did, and what was done to it. Give its name or id."`
	Verify  bool    `help:"Check the hash chain, and name the first bad line."`
	Against *string `placeholder:"HASH" help:"With --verify: fail unless the log still has the record that an earlier check ended at."`
}

// folders returns those that have a log.
func (cmd auditCmd) folders() ([]state.Folder, error) {
	if cmd.Name != "" {
		folder, err := state.For(cmd.Name)
		if err == nil && !audit.Exists(folder.Path) {
			err = fault.New("`tethermux audit` shows every log on this machine", "there is no audit log for %s", cmd.Name)
		}
		return []state.Folder{folder}, err
	}
	folders, err := state.All()
	folders = slices.DeleteFunc(folders, func(f state.Folder) bool { return !audit.Exists(f.Path) })
	if err == nil && len(folders) == 0 {
		err = fault.New("a log begins when a workspace is opened from this machine", "there is no audit log yet")
	}
	return folders, err
}

func (cmd auditCmd) Run(c *call) error {
	query, err := cmd.query()
	if err != nil {
		return err
	}
	folders, err := cmd.folders()
	if err != nil {
		return err
	}
	dirs := paths(folders)
	if cmd.Verify || cmd.Against != nil {
		return cmd.verify(c, dirs)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	hosts := copiers{follow: cmd.Follow, until: query.Until, started: map[string]bool{}}
	defer hosts.running.Wait()
	defer stop()
	hosts.start(ctx, folders).Wait()
	query.Behind = hosts.behind.Load()
	if cmd.Name == "" {
		query.Logs = func() []string {
			now, _ := cmd.folders() // After an error, the logs that are open are still followed.
			hosts.start(ctx, now)
			return paths(now)
		}
	}
	err = audit.Show(ctx, os.Stdout, dirs, query)
	if errors.Is(err, audit.ErrIncomplete) {
		c.status = statusIncomplete
		return nil
	}
	return err
}

func paths(folders []state.Folder) (dirs []string) {
	for _, folder := range folders {
		dirs = append(dirs, folder.Path)
	}
	return dirs
}

// verify goes on past a bad log.
func (cmd auditCmd) verify(c *call, dirs []string) error {
	var hash string
	if cmd.Against != nil {
		hash = strings.TrimSpace(*cmd.Against)
		// An unset variable in a script must not pass the check.
		if hash == "" || len(dirs) > 1 {
			return fault.New("run `tethermux audit NAME --verify --against HASH`", "--against needs a hash, and the name of its workspace")
		}
	}
	for _, dir := range dirs {
		chain, err := audit.Verify(dir, hash)
		if err != nil {
			report(err)
			c.status = 1
			continue
		}
		if len(dirs) > 1 {
			fmt.Print(dir, ": ")
		}
		fmt.Println(chain)
		if chain.Gaps > 0 && c.status == 0 {
			c.status = statusIncomplete
		}
	}
	return nil
}

func (cmd auditCmd) query() (audit.Query, error) {
	var err error
	query := audit.Query{JSON: cmd.JSON, Follow: cmd.Follow, Denied: cmd.Denied, Pane: cmd.Pane, Colour: isTerminal(os.Stdout), Warn: report}
	query.Brief = query.Colour && !cmd.All
	query.Width, _, _ = term.GetSize(int(os.Stdout.Fd())) // 0 for a pipe
	if cmd.Since != "" {
		query.Since, _, err = audit.ParseTime(cmd.Since, time.Now())
	}
	if err == nil && cmd.Until != "" {
		_, query.Until, err = audit.ParseTime(cmd.Until, time.Now())
	}
	if err != nil {
		return query, err
	}
	if cmd.Until != "" && query.Until.Before(query.Since) {
		return query, fault.New("a time of day is the latest one that has passed; add a date to mean another",
			"--until is %s, which is before --since", query.Until.Format(time.DateTime))
	}
	if cmd.Grep != "" {
		query.Grep, err = regexp.Compile(cmd.Grep)
	}
	if err != nil {
		return query, fault.New(`--grep takes an RE2 expression; put \ before a character to mean it literally`, "%w", err)
	}
	return query, nil
}
