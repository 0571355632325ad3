package daemon

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// startDaemon starts a daemon for a new workspace, and reports whether it took the connection.
func startDaemon(hello wire.Hello) (bool, error) {
	socket, err := socketPath(hello.Name)
	if err != nil {
		return false, err
	}
	offer := linkOffer{Hello: hello}
	if err := login.LeaveLoginNamespace(); err != nil {
		offer.Warnings = append(offer.Warnings, err.Error())
	}
	// The daemon starts up while the user's profile runs.
	conn, process, err := spawnKeeper(socket)
	if err != nil {
		return false, fault.New("check the limits on processes and open files on the host", "start the workspace's daemon: %w", err)
	}
	lead, err := resolveLead(&offer, socket)
	if warning := login.LogoutWarning(); warning != "" {
		offer.Warnings = append(offer.Warnings, warning)
	}
	if err == nil {
		err = wire.WriteFrame(conn, lead.Frame())
	}
	taken := false
	if err == nil {
		taken, err = handOver(conn, offer)
	}
	if taken {
		return true, process.Release()
	}
	conn.Close()
	_, _ = process.Wait() // it exits at the end of its socket
	return false, err
}

// resolveLead runs the user's profile, and returns what the offer's launch starts. It adds to the offer what that finds.
func resolveLead(offer *linkOffer, socket string) (wire.Invocation, error) {
	spec := offer.Launch.Spec
	profile := login.ReadProfile(context.Background(), binDir(), offer.Term, spec)
	offer.Limits = profile.Limits
	offer.Warnings = append(offer.Warnings, profile.Messages()...)
	// Panes have the shim's folder first on PATH, and the login's PATH lacks it.
	if own := filepath.Join(binDir(), spec.Program); !strings.Contains(spec.Program, "/") && environ.Executable(own) == nil {
		spec.Program = own
	}
	lead, err := login.Resolve(spec, profile.Env)
	if err != nil {
		return wire.Invocation{}, err
	}
	offer.Warnings = append(offer.Warnings, enterConversation(offer.Name, spec, &lead)...)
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
