// Package keepertest runs a keeper in a test's own process.
package keepertest

import (
	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/sock"
)

// Start returns the daemon's end of a connection to a new keeper. That reaps every child of this
// process, so a test binary calls Start once, and waits for no process by itself.
func Start() keeper.Conn {
	pair, err := sock.Pair()
	if err != nil {
		panic(err)
	}
	var ends [2]keeper.Conn
	for i, fd := range pair {
		if ends[i], err = keeper.NewConn(fd); err != nil {
			panic(err)
		}
	}
	go keeper.New().Serve(ends[0], keeper.Running)
	return ends[1]
}
