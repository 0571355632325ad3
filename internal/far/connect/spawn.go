package connect

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tethermux/internal/far/conversation"
	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

// startDaemon starts a daemon for a new workspace, and offers it the connection.
func (p *process) startDaemon(offer Offer) error {
	socket, err := places.Socket(offer.Hello.Name)
	if err != nil {
		return err
	}
	if err := login.LeaveLoginNamespace(); err != nil {
		offer.Warnings = append(offer.Warnings, err.Error())
	}
	// The daemon starts up while the user's profile runs.
	conn, keeperProcess, err := spawnKeeper(socket)
	if err != nil {
		return fault.New("check the limits on processes and open files on the host", "start the workspace's daemon: %w", err)
	}
	lead, err := resolveLead(&offer, socket)
	if warning := login.LogoutWarning(); warning != "" {
		offer.Warnings = append(offer.Warnings, warning)
	}
	go keeperProcess.Wait() //nolint:errcheck // It is only reaped, should it end before this process does.
	if err != nil {
		conn.Close()
		return err
	}
	offer.Lead = &lead
	return p.handOver(conn, offer)
}

// resolveLead runs the user's profile, and returns what the offer's launch starts. It adds to the offer what that finds.
func resolveLead(offer *Offer, socket string) (wire.Invocation, error) {
	spec := offer.Hello.Launch.Spec
	profile := login.ReadProfile(context.Background(), places.BinDir(), offer.Hello.Term, spec)
	offer.Limits = profile.Limits
	offer.Warnings = append(offer.Warnings, profile.Messages()...)
	// Panes have the shim's folder first on PATH, and the login's PATH lacks it.
	if own := filepath.Join(places.BinDir(), spec.Program); !strings.Contains(spec.Program, "/") && environ.Executable(own) == nil {
		spec.Program = own
	}
	lead, err := login.Resolve(spec, profile.Env)
	if err != nil {
		return wire.Invocation{}, err
	}
	offer.Warnings = append(offer.Warnings, enterConversation(offer.Hello.Name, spec, &lead)...)
	return wire.Invocation{Argv: lead.Argv, Env: withAgentPath(lead.Env, socket), Dir: lead.Dir}, nil
}

// spawnKeeper starts a keeper, and returns the socket to the daemon that it starts.
func spawnKeeper(socket string) (*net.UnixConn, *os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	pair, err := keeper.SocketPair()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "daemon")
	defer theirs.Close()
	conn, err := keeper.NewConn(pair[0])
	if err != nil {
		return nil, nil, err
	}
	process, err := os.StartProcess(self, []string{self, "keeper"}, &os.ProcAttr{
		Env: environ.Merge(os.Environ(), []string{wire.DaemonVariable + "=" + socket, keeper.Tuning}),
		Dir: "/", Files: []*os.File{null, null, null, theirs}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn.UnixConn, process, nil
}

// enterConversation makes a resumed Claude Code return to the conversation noted for the workspace, and
// returns a warning if it cannot be sure to. A Claude Code that is not resumed forgets the note.
func enterConversation(name string, spec launch.Spec, lead *login.Launch) (warnings []string) {
	var note conversation.Note
	var found bool
	for _, path := range places.FilesIn(login.StateDirs(), places.Key(name), places.NoteSuffix) {
		if !found && spec.Resume {
			note, found = conversation.Load(path)
		} else if spec.Kind == launch.KindClaude && !spec.Resume {
			os.Remove(path)
		}
	}
	switch {
	case !spec.Resume:
	case !found:
		lead.Argv = append(lead.Argv, "--continue")
		return []string{"the lead's conversation is not known, so Claude Code continues the latest one in " + lead.Dir}
	case !note.HasTranscript(conversation.ConfigDir(lead.Env)):
		return []string{"Claude Code has nothing saved of the lead's conversation, so this is a new one"}
	default:
		lead.Argv = append(lead.Argv, "--resume", note.ID)
		if worktree := note.Worktree(); worktree != "" {
			lead.Dir = worktree
		}
	}
	return nil
}
