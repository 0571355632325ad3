package keeper

import (
	"os"
	"os/signal"
	"syscall"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/footprint"
)

const (
	// FD is a keeper's socket to the link process that started it, and a daemon's socket to its keeper.
	FD = 3
	// Launcher is the name under which the first daemon finds the socket to that link process.
	Launcher = "launcher"
	// Tuning belongs in a keeper's environment, since the runtime sets memory aside for each processor before main.
	Tuning = "GOMAXPROCS=1"

	// spareThreads covers the one processor, and the system calls that block at one time.
	spareThreads = 3
)

// Run keeps a workspace until its daemon has ended.
func Run() error {
	footprint.StartThreads(spareThreads)
	program, err := os.Executable()
	if err != nil {
		return err
	}
	k := New()
	CatchSignals(k.signals)
	syscall.CloseOnExec(FD)
	k.entry(Launcher).files = []int{FD}
	return k.runDaemon(program, Running)
}

// CatchSignals sends the signals that are orders to a channel. The others that would end or stop this process are
// caught and not ignored, so that children start with the defaults even if whatever started us ignored some.
func CatchSignals(orders chan<- os.Signal) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	signal.Notify(orders, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)
}

// runDaemon starts a daemon, and serves it until it has been reaped.
func (k *Keeper) runDaemon(program string, previous int) error {
	pair, err := SocketPair()
	if err != nil {
		return err
	}
	pid, err := syscall.ForkExec(program, []string{program, "daemon"}, &syscall.ProcAttr{
		Env: environ.Merge(os.Environ(), []string{"GOMAXPROCS"}), Files: []uintptr{0, 1, 2, uintptr(pair[1])},
	})
	CloseAll(pair[1:])
	if err != nil {
		CloseAll(pair[:1])
		return err
	}
	k.daemon = daemon{pid: pid, status: Running}
	conn, err := NewConn(pair[0])
	if err == nil {
		k.Serve(conn, previous)
	}
	for k.daemon.status == Running {
		k.handleSignal(<-k.signals)
	}
	return err
}
