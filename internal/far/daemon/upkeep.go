package daemon

import (
	"os"
	"sync"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
)

// upkeep puts back the files that a running daemon needs, when a cleaner removes them.
type upkeep struct {
	// The sockets have a goroutine of their own, since the home may be on a disk that stalls.
	sockets, home *syncutil.Repeater
	listener      *sock.Listener
	socket        string
	// agent is where the symlink to the SSH agent last pointed.
	agent string

	// shimDir has the spare shim, or is empty.
	shimDir string

	// mu guards the files in the home, which a new process also waits for.
	mu           sync.Mutex
	marker       *places.Marker
	installation *installation
	log          *logger
	// failure is the last one that the user was told of.
	failure string
}

// startUpkeep writes the daemon's marker, and looks after its files until stop.
func startUpkeep(id places.Identity, listener *sock.Listener, log *logger) *upkeep {
	u := &upkeep{listener: listener, socket: id.Socket, installation: openInstallation(places.BinDir()), log: log}
	u.shimDir = spareShimDir(id.Socket, id.Daemon)
	u.marker = places.NewMarker(login.StateDirs(), id)
	u.restoreSockets()
	u.restoreHome()
	// The home's own timer is only for when the sockets stall, so that the daemon wakes once for both.
	u.home = syncutil.Repeat(2*sock.RestoreInterval, u.restoreHome)
	u.sockets = syncutil.Repeat(sock.RestoreInterval, func() {
		u.home.Kick()
		u.restoreSockets()
	})
	return u
}

// check has the files looked at now. It does not block.
func (u *upkeep) check() { u.sockets.Kick() }

func (u *upkeep) restoreSockets() {
	if err := u.listener.Restore(); err != nil {
		u.log.debugf("the socket cannot be put back: %v", err)
		return
	}
	if u.shimDir != "" {
		linkSpareShim(u.shimDir)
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
		u.log.catchCrashes() // its folder may be new
	}
	err := u.installation.restore()
	if err != nil && err.Error() != u.failure {
		u.failure = err.Error()
		u.log.warn(u.failure)
	}
}

// stop removes the marker, and then the socket.
func (u *upkeep) stop() {
	u.sockets.Stop()
	u.home.Stop()
	u.mu.Lock()
	defer u.mu.Unlock()
	os.RemoveAll(u.shimDir)
	u.installation.close()
	u.marker.Remove()
	if err := u.listener.Restore(); err == nil { // else the name is another daemon's by now
		os.Remove(places.Agent(u.socket))
	}
	u.listener.Close()
}
