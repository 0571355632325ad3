package daemon

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// statusTimeout is how long `ls` waits for the daemons. One whose socket was removed has put it back by then.
const statusTimeout = 3 * time.Second

// listWorkspaces describes the workspaces of this node, and names those that crashed or are on nodes that share its home.
func listWorkspaces() ([]wire.Status, error) {
	dir, err := sock.FarDir()
	if err != nil {
		return nil, err
	}
	expireScreens()
	// A daemon of the first release has only its socket, from which its name cannot be told.
	daemons := map[string]identity{}
	for _, socket := range filesIn([]string{dir}, wire.DaemonSocket, "") {
		daemons[socket] = identity{Socket: socket}
	}
	markers := readMarkers(login.StateDirs(), "")
	for _, s := range markers {
		if s.locked {
			daemons[s.Socket] = s.identity
		}
	}
	answers := make(chan wire.Status, len(daemons))
	var asking sync.WaitGroup
	for _, id := range daemons {
		asking.Go(func() {
			if status, runs := askStatus(id); runs {
				answers <- status
			}
		})
	}
	asking.Wait()
	close(answers)
	listing := []wire.Status{}
	for status := range answers {
		listing = append(listing, status)
	}
	for socket := range cutOffDaemons(dir) {
		listing = append(listing, wire.Status{Name: filepath.Base(socket), NotAnswering: true})
	}
	for _, s := range markers {
		log := crashLogSince(s.touched)
		if log != "" && !slices.ContainsFunc(listing, func(other wire.Status) bool { return other.Name == s.Name }) {
			listing = append(listing, wire.Status{Name: s.Name, Daemon: s.Daemon, CrashLog: log})
		}
	}
	for _, s := range readMarkers(login.OtherNodesStateDirs(), "") {
		// A host that has changed its name finds its own daemon here.
		if s.fresh() && !slices.ContainsFunc(listing, func(here wire.Status) bool { return here.Daemon == s.Daemon }) {
			listing = append(listing, wire.Status{Name: s.Name, Daemon: s.Daemon, Node: s.Node})
		}
	}
	return listing, nil
}

func askStatus(id identity) (status wire.Status, runs bool) {
	var conn *net.UnixConn
	var err error
	if id.Name != "" {
		conn, err = dialDaemon(id.Name, statusTimeout)
	} else {
		id.Name = filepath.Base(id.Socket)
		conn, err = sock.Dial(id.Socket)
	}
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(statusTimeout)) // it is open
		status, err = wire.Ask[wire.Status](conn, wire.Frame{Kind: wire.KindStatus}, wire.KindStatus)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, errNotAnswering) {
		return wire.Status{Name: id.Name, Daemon: id.Daemon, NotAnswering: true}, true
	}
	return status, err == nil
}
