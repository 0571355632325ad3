package keeper

import (
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/sock"
)

const (
	// FD is a keeper's socket to the link process that started it, and a daemon's socket to its keeper.
	FD = 3
	// Launcher is the name under which the first daemon finds the socket to that link process.
	Launcher = "launcher"
	// Socket is the name under which a daemon has the keeper hold its listening socket.
	Socket = "socket"
	// Tuning belongs in a keeper's environment, since the runtime sets memory aside for each processor before main.
	Tuning = "GOMAXPROCS=1"

	// spareThreads covers the one processor, and the system calls that block at one time.
	spareThreads = 3

	// A daemon that dies within shortLife has failed. After each failure in a row the keeper waits one
	// pauseStep longer, and after maxFailures it stops trying.
	shortLife   = 2 * time.Second
	pauseStep   = 10 * time.Millisecond
	maxFailures = 20
	// notStarted is the wait status of a shell that cannot find its program.
	notStarted = 127 << 8
	// greetingTimeout is how long a caller gets to offer a program, while no daemon runs.
	greetingTimeout = 200 * time.Millisecond
)

// Run keeps a workspace until a daemon ends it, or until no daemon can run and no program does.
func Run() error {
	footprint.StartThreads(spareThreads)
	program, err := os.Executable()
	if err != nil {
		return err
	}
	k := New()
	k.daemon.status = Running
	CatchSignals(k.signals)
	syscall.CloseOnExec(FD)
	k.entry(Launcher).files = []int{FD}
	if err := k.runDaemon(program); err != nil || !k.daemon.serving {
		return err
	}
	for programs := []string{program}; len(programs) > 0; {
		programs = k.keepDaemonRunning(programs)
		if len(programs) > 0 {
			programs = k.awaitRetry(programs[0])
			k.daemon.serving = false // so that it is not taken for a success of the first of them
		}
	}
	return nil
}

// keepDaemonRunning starts a daemon after each that has died or named its successor. Of several programs it uses
// the first that takes the workspace over. It returns none once the workspace has ended, and else the one that keeps failing.
func (k *Keeper) keepDaemonRunning(programs []string) []string {
	for failures := 0; failures < maxFailures; failures++ {
		switch last := k.daemon; {
		case last.next != "":
			programs = []string{last.next, programs[0]}
			failures = 0
		case last.status == 0 && last.serving:
			return nil
		case last.serving:
			programs = programs[:1]
		case failures > 0 && len(programs) > 1:
			programs = programs[1:]
		}
		time.Sleep(time.Duration(failures) * pauseStep)
		started := time.Now()
		_ = k.runDaemon(programs[0]) // a daemon that could not start has not served
		if k.daemon.serving && (k.daemon.status == 0 || time.Since(started) > shortLife) {
			failures = -1
		}
	}
	return programs
}

// awaitRetry leaves the panes running with no daemon, until someone attaches or sends SIGUSR1. It returns
// the programs to try then, or none if the workspace has been told to end or its last process has.
func (k *Keeper) awaitRetry(program string) []string {
	offers := make(chan string, 1)
	if files := k.entry(Socket).files; len(files) > 0 {
		if listener, err := Listener(files[0]); err == nil {
			defer listener.Close()
			go awaitOffer(listener, offers)
		}
	}
	for k.reap(); k.hasProcesses(); k.reap() {
		select {
		case offered := <-offers:
			return []string{program, offered}
		case sig := <-k.signals:
			if sig == syscall.SIGUSR1 {
				return []string{program}
			}
			if sig != syscall.SIGCHLD {
				return nil
			}
		}
	}
	return nil
}

// awaitOffer turns every caller away, and ends with the first that offers a program.
func awaitOffer(listener *net.UnixListener, offers chan<- string) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		_ = conn.SetDeadline(time.Now().Add(greetingTimeout)) // it is open
		greeting, _ := ReadGreeting(conn)
		if greeting.Program == "" {
			_, _ = conn.Write(Greeting{}.Line()) // the caller may have left
		}
		conn.Close()
		if greeting.Program != "" {
			offers <- greeting.Program
			return
		}
	}
}

// Listener returns a listener on a copy of a socket's descriptor.
func Listener(fd int) (*net.UnixListener, error) {
	_ = unix.Listen(fd, unix.SOMAXCONN) // It listens already. This only has callers find this process as their peer.
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(own), Socket)
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	return listener.(*net.UnixListener), nil
}

func (k *Keeper) hasProcesses() bool {
	for _, held := range k.kept {
		if held.pid != 0 && held.status == Running {
			return true
		}
	}
	return false
}

// CatchSignals sends the signals that are orders to a channel. The others that would end or stop this process are
// caught and not ignored, so that children start with the defaults even if whatever started us ignored some.
func CatchSignals(orders chan<- os.Signal) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	signal.Notify(orders, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)
}

// runDaemon starts a daemon, and serves it until it has been reaped.
func (k *Keeper) runDaemon(program string) error {
	previous := k.daemon.status
	k.daemon = daemon{conn: k.daemon.conn, status: notStarted}
	pair, err := sock.Pair()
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
	k.daemon.pid, k.daemon.status = pid, Running
	conn, err := NewConn(pair[0])
	if err == nil {
		k.Serve(conn, previous)
	}
	for k.daemon.status == Running {
		k.handleSignal(<-k.signals)
	}
	return err
}
