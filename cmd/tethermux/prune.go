//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/relay/proxy"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/near/collect"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

type pruneCmd struct {
	Names []string `arg:"" optional:"" name:"name" whole:"" help:"The workspaces, by their whole names. Without any, all that have ended."`
	Logs  bool     `help:"Delete their audit logs too."`
	Here  bool     `help:"Leave the hosts alone, as for one that is gone for good. Only workspaces known to have ended are pruned."`
}

func (pruneCmd) Help() string {
	return "A journal that is still on the host goes into the audit log first. A pruned workspace cannot be resumed."
}

func (cmd pruneCmd) Run(c *call) error {
	folders, err := state.All()
	if err != nil {
		return err
	}
	for _, name := range cmd.Names {
		if !slices.ContainsFunc(folders, func(f state.Folder) bool { return f.Name == name }) {
			return fault.New("`tethermux prune` takes all that have ended", "this machine has nothing of a workspace named %s", name)
		}
	}
	var hosts logins
	defer hosts.close()
	count := 0
	for _, folder := range folders {
		if len(cmd.Names) > 0 && !slices.Contains(cmd.Names, folder.Name) {
			continue
		}
		removed, err := cmd.prune(folder, &hosts)
		switch {
		case errors.Is(err, errRunning) && len(cmd.Names) == 0:
		case errors.Is(err, errRunning):
			report(fault.New(fault.Command("kill", folder.Name)+" ends it", "%s was not pruned: %w", folder.Name, err))
			c.status = max(c.status, 1)
		case errors.Is(err, wire.Unreachable):
			report(fault.New(fault.Command("prune", folder.Name, "--here")+" leaves the host alone", "%s was not pruned: %w", folder.Name, err))
			c.status = proxy.StatusUnreachable
		case err != nil:
			report(fmt.Errorf("%s was not pruned: %w", folder.Name, err))
			c.status = max(c.status, 1)
		case removed:
			count++
			fmt.Println("pruned", folder.Name)
		}
	}
	if count == 0 && c.status == 0 {
		fmt.Fprintln(os.Stderr, "There was nothing to prune.")
	}
	return nil
}

var errRunning = errors.New("it is running, as far as is known")

func (cmd pruneCmd) prune(folder state.Folder, hosts *logins) (removed bool, err error) {
	w, err := folder.Load()
	switch {
	case err != nil:
		return false, err
	case client.Attached(folder.Name), cmd.Here && w.Daemon != "":
		return false, errRunning
	case !cmd.Here && w.Target.Kind != "":
		if err := pruneHost(folder, w, hosts); err != nil {
			return false, err
		}
	}
	return removeState(folder, cmd.Logs)
}

func pruneHost(folder state.Folder, w state.Workspace, hosts *logins) error {
	if err := w.Dialable(folder.Name); err != nil {
		return wire.Unreachable.Because(err)
	}
	conn, err := hosts.dial(w.Target)
	if err != nil {
		return err
	}
	ended, err := collect.Prune(context.Background(), conn, lastKnown(folder, w))
	if err == nil && !ended {
		return errRunning
	}
	return err
}

// removeState deletes this machine's files of a workspace. It holds the log meanwhile, since runs with no terminal share one.
func removeState(folder state.Folder, withLog bool) (removed bool, err error) {
	if files, err := folder.Files(); len(files) == 0 {
		return false, err
	}
	claim, err := audit.Claim(folder.Path, true)
	if err != nil {
		return false, errRunning
	}
	defer claim.Close()
	withLog = withLog || !audit.Exists(folder.Path)
	files, err := folder.Files()
	for _, name := range files {
		if withLog || !strings.HasPrefix(name, "audit.") {
			removed = true
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder.Path, name)))
		}
	}
	_ = os.Remove(folder.Path) // It stays unless it is empty.
	return removed, err
}

// logins has one connection for each host, since a login may ask the user for something.
type logins []login

type login struct {
	target transport.Target
	conn   *link.Conn
	err    error
}

func (l *logins) dial(target transport.Target) (*link.Conn, error) {
	for _, made := range *l {
		if slices.Equal(made.target.Words(), target.Words()) {
			return made.conn, made.err
		}
	}
	conn, err := client.DialHost(context.Background(), transport.NewDialer(target, ttyConsole{}))
	*l = append(*l, login{target, conn, err})
	return conn, err
}

func (l *logins) close() {
	for _, made := range *l {
		if made.err == nil {
			made.conn.Close(wire.CloseTimeout)
		}
	}
}
