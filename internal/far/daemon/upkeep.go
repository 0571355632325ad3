package daemon

import (
	"net"
	"os"
	"slices"
	"sync"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/far/proc"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
)

// upkeep puts back the files that a running daemon needs, when a cleaner removes them.
type upkeep struct {
	// The sockets have a goroutine of their own, since the home may be on a disk that stalls.
	sockets, home *syncutil.Repeater
	listener      *sock.Listener
	socket        string
	children      *proc.Children
	// held is the listening socket that the keeper has.
	held *net.UnixListener
	// agent is where the symlink to the SSH agent last pointed.
	agent string

	// mu guards the files in the home, which a new process also waits for.
	mu           sync.Mutex
	marker       *places.Marker
	installation *installation
	// unpins let go of the programs of earlier daemons.
	unpins []func()
	log    *logger
	// failure is the last one that the user was told of.
	failure string
}

// startUpkeep writes the daemon's marker, and looks after its files until stop.
func (d *Daemon) startUpkeep(listener *sock.Listener) {
	u := &upkeep{listener: listener, socket: d.socket, children: d.spawner.Children, installation: openInstallation(places.BinDir()), log: d.log}
	d.upkeep = u
	d.spawner.Restore = u.restoreHome
	d.memory.change(func(s *settings) {
		for _, dir := range s.BinDirs {
			if dir != places.BinDir() { // The installation pins that.
				u.unpins = append(u.unpins, login.Pin(dir))
			}
		}
		if !slices.Contains(s.BinDirs, places.BinDir()) {
			s.BinDirs = append(s.BinDirs, places.BinDir())
		}
	})
	node, _ := os.Hostname() // It is only for messages.
	u.marker = places.NewMarker(login.StateDirs(), places.Identity{Name: d.name, Daemon: d.id, Node: node, Socket: d.socket, PID: os.Getppid()})
	u.restoreSockets()
	u.restoreHome()
	// The home's own timer is only for when the sockets stall, so that the daemon wakes once for both.
	u.home = syncutil.Repeat(2*sock.RestoreInterval, u.restoreHome)
	u.sockets = syncutil.Repeat(sock.RestoreInterval, func() {
		u.home.Kick()
		u.children.Tick()
		d.notes.watchLead()
		d.panes.NoteFolders()
		u.restoreSockets()
	})
}

// check has the files looked at now. It does not block.
func (u *upkeep) check() { u.sockets.Kick() }

func (u *upkeep) restoreSockets() {
	if err := u.listener.Restore(); err != nil {
		u.log.debugf("the socket cannot be put back: %v", err)
		return
	}
	if socket := u.listener.Socket(); socket != u.held {
		u.held = socket
		u.children.HoldFiles(keeper.Socket, socket)
	}
	if target, err := os.Readlink(places.Agent(u.socket)); err == nil {
		u.agent = target
	} else if u.agent != "" {
		_ = os.Symlink(u.agent, places.Agent(u.socket)) // a new link may just have made it
	}
}

func (u *upkeep) restoreHome() {
	u.mu.Lock()
	defer u.mu.Unlock()
	written := u.marker.Renew()
	if written {
		u.children.HoldFiles("marker", u.marker.File())
		u.log.catchCrashes() // its folder may be new
	}
	err := u.installation.restore()
	if err != nil && err.Error() != u.failure {
		u.failure = err.Error()
		u.log.warn(u.failure)
	}
}

// suspend stops taking connections, and leaves every file to the next daemon.
func (u *upkeep) suspend() {
	u.sockets.Stop()
	u.listener.Leave()
}

// stop removes the marker, and then the socket.
func (u *upkeep) stop() {
	u.sockets.Stop()
	u.home.Stop()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.installation.close()
	for _, unpin := range u.unpins {
		unpin()
	}
	u.marker.Remove()
	if err := u.listener.Restore(); err == nil { // else the name is another daemon's by now
		os.Remove(places.Agent(u.socket))
	}
	u.listener.Close()
	u.children.Drop(keeper.Socket)
}
