package connect

import (
	"cmp"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"sync"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// listWorkspaces describes the workspaces of this node, and names those that died or are on nodes that share its home.
func listWorkspaces() ([]wire.Status, error) {
	dir, err := sock.FarDir()
	if err != nil {
		return nil, err
	}
	expireScreens()
	// A daemon whose marker is missing has only its socket, from which its name cannot be told.
	daemons := map[string]places.Identity{}
	for _, socket := range places.FilesIn([]string{dir}, wire.DaemonSocket, "") {
		daemons[socket] = places.Identity{Socket: socket}
	}
	for _, s := range places.Markers("") {
		if s.Locked {
			daemons[s.Socket] = s.Identity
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
	for _, name := range places.NamesThatMayHaveDied() {
		death, _ := places.FindDeath(name)
		if death != nil && !slices.ContainsFunc(listing, func(other wire.Status) bool { return other.Name == name }) {
			listing = append(listing, wire.Status{Name: name, Daemon: death.Daemon, Death: death})
		}
	}
	for _, s := range places.ReadMarkers(login.OtherNodesStateDirs(), "") {
		// A host that has changed its name finds its own daemon here.
		if s.Fresh() && !slices.ContainsFunc(listing, func(here wire.Status) bool { return here.Daemon == s.Daemon }) {
			listing = append(listing, wire.Status{Name: s.Name, Daemon: s.Daemon, Node: s.Node})
		}
	}
	return listing, nil
}

func askStatus(id places.Identity) (status wire.Status, runs bool) {
	name := cmp.Or(id.Name, filepath.Base(id.Socket))
	if id.Socket == places.OlderSocket(id.Socket) {
		return wire.Status{Name: name, Daemon: id.Daemon, Older: true}, id.Name != "" || listenerOf(id.Socket) > 0
	}
	var conn *net.UnixConn
	var err error
	if id.Name != "" {
		conn, err = dialDaemon(id.Name)
	} else {
		conn, err = sock.Dial(id.Socket)
	}
	if err == nil {
		status, err = ask(conn, name, wire.SilentAfter, wire.Describe, link.Empty{})
	}
	if err != nil && id.Name != "" && !errors.Is(err, wire.Gone) || errors.Is(err, wire.Unreachable) {
		return wire.Status{Name: name, Daemon: id.Daemon, NotAnswering: true}, true
	}
	return status, err == nil
}
