package connect

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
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
	"tethermux/internal/shared/sock"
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
	if len(offer.Hello.Rules.Policy.Sandbox) > 0 {
		os.Remove(socket) // One that a dead daemon has left would hide the sandbox's.
		return p.startInSandbox(offer)
	}
	// The daemon starts up while the user's profile runs.
	cmd := exec.Command(places.Program(), "keeper")
	cmd.Env = environ.Merge(os.Environ(), keeperVariables(socket))
	conn, _, err := spawnKeeper(cmd)
	if err != nil {
		return err
	}
	if err := resolveFirstLead(&offer, socket, false); err != nil {
		conn.Close()
		return err
	}
	return p.handOver(conn, offer)
}

func keeperVariables(socket string) []string {
	return []string{wire.DaemonVariable + "=" + socket, keeper.Tuning}
}

func resolveFirstLead(offer *Offer, socket string, sandboxed bool) error {
	lead, err := resolveLead(offer, socket, sandboxed)
	if warning := login.LogoutWarning(); warning != "" {
		offer.Warnings = append(offer.Warnings, warning)
	}
	offer.Lead = &lead
	return err
}

// resolveLead runs the user's profile, and returns what the offer's launch starts. It adds to the offer what that finds.
func resolveLead(offer *Offer, socket string, sandboxed bool) (wire.Invocation, error) {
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
	if spec.Kind == launch.KindClaude && !spec.Pipes {
		offer.Warnings = append(offer.Warnings, enterConversation(offer.Hello.Name, sandboxed, spec, &lead)...)
	}
	return wire.Invocation{Argv: lead.Argv, Env: withAgentPath(lead.Env, socket), Dir: lead.Dir}, nil
}

// spawnKeeper starts a command that leads to a keeper. It returns the socket to the daemon that this
// starts, and a channel that is closed once the command has ended.
func spawnKeeper(cmd *exec.Cmd) (*net.UnixConn, <-chan struct{}, error) {
	failed := func(err error) (*net.UnixConn, <-chan struct{}, error) {
		return nil, nil, fault.New("check the limits on processes and open files on the host", "start the workspace's daemon: %w", err)
	}
	pair, err := sock.Pair()
	if err != nil {
		return failed(err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "daemon")
	defer theirs.Close()
	conn, err := keeper.NewConn(pair[0])
	if err != nil {
		return failed(err)
	}
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return failed(errors.Join(err, conn.Close()))
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The daemon gives its own errors.
		close(ended)
	}()
	return conn.UnixConn, ended, nil
}

// enterConversation has a Claude Code lead return to the conversation that was lost under its name, if there is one.
// It leaves the note that the daemon keeps up to date, and returns what the user should be told.
func enterConversation(name string, sandboxed bool, spec launch.Spec, lead *login.Launch) (told []string) {
	dirs := []string{login.StateDirIn(sock.PrivateDir(name))} // What a sandbox has written must not steer a lead outside it.
	if !sandboxed {
		dirs = login.StateDirs()
	}
	var lost conversation.Note
	for _, path := range places.FilesIn(dirs, places.Key(name), places.NoteSuffix) {
		if note, found := conversation.Load(path); found && lost.ID == "" {
			lost = note
		}
		os.Remove(path)
	}
	next, line := conversation.Enter(lost, spec, lead)
	dir := dirs[0]
	if sandboxed {
		_ = os.Mkdir(dir, 0o700) // It may exist.
	} else {
		dir, _ = login.StateDir() // The daemon reports that there is none.
	}
	if dir != "" {
		_ = next.Save(filepath.Join(dir, places.Key(name)+places.NoteSuffix)) // Without it, only `resume` finds the way back.
	}
	if line == "" {
		return nil
	}
	return []string{line}
}
