// Package keeper is the process that a workspace's programs are children of. It holds their terminals
// and exit statuses, and the daemon's saved state, so that one daemon can follow another.
// It is never upgraded, so it decides nothing that a daemon could decide.
package keeper

import (
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
)

// Keeper is what outlives a daemon. It reaps every child of this process, so a program may have only one.
type Keeper struct {
	kept    map[string]*kept
	signals chan os.Signal
	daemon  daemon
	// garbage is about how many bytes have been allocated since the last collection.
	garbage int
}

// kept is what a name stands for.
type kept struct {
	files []int
	// pid is 0 if the name has no process.
	pid, status int
}

// daemon is what the keeper knows of the latest daemon.
type daemon struct {
	conn        Conn
	pid, status int
	serving     bool
	// next is the program that it has named to follow it, if any.
	next string
}

// New returns a keeper that holds nothing.
func New() *Keeper {
	k := &Keeper{kept: map[string]*kept{}, signals: make(chan os.Signal, 16)}
	signal.Notify(k.signals, syscall.SIGCHLD)
	return k
}

// Serve gives a daemon all that is kept, and carries out its messages until the connection ends.
// previous is the wait status of the daemon before.
func (k *Keeper) Serve(conn Conn, previous int) {
	defer conn.Close()
	k.daemon.conn = conn
	for name, held := range k.kept {
		k.send(held.files, Kept, name, strconv.Itoa(held.pid), strconv.Itoa(held.status))
	}
	k.send(nil, Ready, strconv.Itoa(previous))
	messages := make(chan Message)
	go func() {
		defer close(messages)
		for m, err := conn.Receive(); err == nil; m, err = conn.Receive() {
			messages <- m
		}
	}()
	for {
		select {
		case sig := <-k.signals:
			k.handleSignal(sig)
		case m, open := <-messages:
			if !open {
				return
			}
			k.handle(m)
			k.collect(m)
		}
	}
}

// send tells the daemon something. If that has died, the next one learns it from Kept.
func (k *Keeper) send(files []int, words ...string) { _ = k.daemon.conn.Send(files, words...) }

func (k *Keeper) handle(m Message) {
	switch name := m.Word(1); m.Word(0) {
	case Start:
		pid, err := start(m)
		CloseAll(m.Files)
		if err == nil {
			k.entry(name).pid = pid
		}
		errno, _ := errors.AsType[syscall.Errno](err)
		k.send(nil, Started, name, strconv.Itoa(pid), strconv.Itoa(int(errno)))
	case Hold:
		held := k.entry(name)
		CloseAll(held.files)
		held.files = m.Files
	case Drop:
		CloseAll(k.entry(name).files)
		delete(k.kept, name)
	case Next:
		k.daemon.next = m.Word(1)
	case Serving:
		k.daemon.serving = true
	}
}

// collect gives memory back after a few messages. Left alone, the runtime would let a megabyte pile up.
func (k *Keeper) collect(handled Message) {
	const perMessage, perWord, copies, limit = 512, 32, 3, 128 << 10
	k.garbage += perMessage
	for _, word := range handled.Words {
		k.garbage += perWord + copies*len(word)
	}
	if k.garbage > limit {
		k.garbage = 0
		debug.FreeOSMemory()
	}
}

func (k *Keeper) entry(name string) *kept {
	if k.kept[name] == nil {
		// The name is copied, since it is a part of a message that may be large.
		k.kept[strings.Clone(name)] = &kept{status: Running}
	}
	return k.kept[name]
}

// handleSignal reaps children, and passes every other signal on to the daemon.
func (k *Keeper) handleSignal(sig os.Signal) {
	k.reap()
	if sig != syscall.SIGCHLD && k.daemon.status == Running {
		_ = syscall.Kill(k.daemon.pid, sig.(syscall.Signal)) // it is our child, and not reaped
	}
}

func (k *Keeper) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if pid == k.daemon.pid && k.daemon.status == Running {
			k.daemon.status = int(status)
			continue
		}
		for _, held := range k.kept {
			if held.pid == pid && held.status == Running {
				held.status = int(status)
			}
		}
		k.send(nil, Exited, strconv.Itoa(pid), strconv.Itoa(int(status)))
	}
}

// program is a Start message, decoded.
type program struct {
	umask     int
	tty       bool
	dir, path string
	argv, env []string
	// files are stdin, stdout, stderr and the socket to the daemon.
	files [4]int
}

func start(m Message) (pid int, err error) {
	const argvAt = 7
	envAt := argvAt + m.Number(argvAt-1)
	if len(m.Files) != len(program{}.files) { // the kernel drops those that we have no room for
		return 0, syscall.EMFILE
	}
	if envAt <= argvAt || envAt > len(m.Words) {
		return 0, syscall.EINVAL
	}
	return fork(program{
		umask: m.Number(2), tty: m.Number(3) == 1, dir: m.Word(4), path: m.Word(5),
		argv: m.Words[argvAt:envAt], env: m.Words[envAt:], files: [4]int(m.Files),
	})
}

// asScript is the argv with which /bin/sh runs a program that turns out to be a script with no #! line.
func (p program) asScript() []string { return append([]string{"sh", p.path}, p.argv[1:]...) }
