package keeper

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A keeper runs for as long as its workspace, under the daemons of later releases too. So these
// messages are a stored format: none of them may change, and a daemon may rely on no other.
//
// A message is its length (4 bytes, big-endian) and then words, with a NUL between them. The first is
// one of these verbs. Descriptors travel with the first byte. Names are the daemon's to choose.
const (
	// Start NAME UMASK TTY DIR PATH ARGC ARGV... ENV... comes with stdin, stdout, stderr and a socket. The keeper forks a
	// session leader, whose controlling terminal is stdin if TTY is 1, and answers with Started. On Linux the child
	// first waits for a byte on the socket. If it cannot execute PATH it writes a Failure there.
	Start = "start"
	// Hold NAME has the keeper hold the descriptors that come with it, in place of those that it had under that name.
	Hold = "hold"
	// Drop NAME closes those descriptors, and forgets the process of that name.
	Drop = "drop"
	// Next PATH names the program of the next daemon.
	Next = "next"
	// Serving says that the daemon has taken the workspace over.
	Serving = "serving"

	// Started NAME PID ERRNO answers Start. ERRNO is 0 if there is a process.
	Started = "started"
	// Exited PID STATUS gives the wait status of a process that has ended.
	Exited = "exited"
	// Kept NAME PID STATUS gives a new daemon one name, with its descriptors. PID is 0 if the name has
	// no process, and STATUS is Running if that has not ended.
	Kept = "kept"
	// Ready STATUS follows the last Kept. STATUS is the wait status of the daemon before, or Running for the first.
	Ready = "ready"
)

// Running stands for a wait status that is not known yet.
const Running = -1

// maxFiles is the most descriptors that one message carries.
const maxFiles = 8

// Failure is why a process could not become its program. It is sent as two bytes.
type Failure struct {
	Step  Step
	Errno syscall.Errno
}

// Step is a part of starting a program.
type Step byte

// The steps that can fail.
const (
	StepSetUp Step = iota
	StepChdir
	StepExec
)

// Message is a verb, its words, and the descriptors that came with it, which the receiver must close.
type Message struct {
	Words []string
	Files []int
}

// Word returns a word, or "" if the message is too short. The verb is word 0.
func (m Message) Word(i int) string {
	if i >= len(m.Words) {
		return ""
	}
	return m.Words[i]
}

// Number returns a word as a number, or 0.
func (m Message) Number(i int) int {
	n, _ := strconv.Atoi(m.Word(i))
	return n
}

// Conn is one end of the socket between a keeper and its daemon. One goroutine at a time may send, and one receive.
type Conn struct{ *net.UnixConn }

// NewConn takes over a socket's descriptor.
func NewConn(fd int) (Conn, error) {
	file := os.NewFile(uintptr(fd), "keeper")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return Conn{}, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return Conn{}, errors.Join(syscall.ENOTSOCK, conn.Close())
	}
	return Conn{unix}, nil
}

// Send writes a message. No word may hold a NUL. The caller keeps its own descriptors.
func (c Conn) Send(files []int, words ...string) error {
	data := append(make([]byte, 4), strings.Join(words, "\x00")...)
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	n, _, err := c.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = c.Write(data[n:])
	}
	return err
}

// Receive reads a message.
func (c Conn) Receive() (m Message, err error) {
	length := make([]byte, 4)
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsSize, _, _, err := c.ReadMsgUnix(length, rights)
	if err != nil {
		return m, err
	}
	if controls, _ := syscall.ParseSocketControlMessage(rights[:rightsSize]); len(controls) > 0 {
		m.Files, _ = syscall.ParseUnixRights(&controls[0]) // a Unix socket carries nothing else unasked
	}
	var text []byte
	if _, err = io.ReadFull(c, length[n:]); err == nil {
		text = make([]byte, binary.BigEndian.Uint32(length))
		_, err = io.ReadFull(c, text)
	}
	if err != nil {
		CloseAll(m.Files)
		return Message{}, err
	}
	m.Words = strings.Split(string(text), "\x00")
	return m, nil
}

// CloseAll closes descriptors.
func CloseAll(files []int) {
	for _, fd := range files {
		_ = syscall.Close(fd) // it is gone either way
	}
}
