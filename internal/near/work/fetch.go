package work

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"tethermux/internal/shared/fault"
)

// RemoteHelper is the name under which git runs this program for a tethermux:: URL.
const RemoteHelper = "git-remote-tethermux"

// uploadPack works from any folder of a worktree.
const uploadPack = `dir=$(git rev-parse --git-dir) && exec git upload-pack "$dir"`

// Git's packets start with their length in four hexadecimal digits, and then may name a band.
const (
	lengthSize  = 4
	bandPack    = 1
	bandMessage = 2
	bandError   = 3
)

var errNotGit = errors.New("the host's answer is not git's")

// ServeGit speaks to git as a remote helper, and connects it to the repository in the lead's folder. It returns the exit status.
func ServeGit(ctx context.Context, start Start, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	commands := bufio.NewReader(stdin)
	for {
		line, _ := commands.ReadString('\n') // git may leave at any time, which reads as an empty line
		switch command := strings.TrimSpace(line); command {
		case "":
			return 0, nil
		case "capabilities":
			fmt.Fprint(stdout, "connect\n\n")
		case "connect git-upload-pack":
			return fetch(ctx, start, commands, stdout, stderr)
		case "connect git-receive-pack":
			return 1, fault.New("push to the repository's usual remote, and have the team fetch from there",
				"pushing is refused, since it would move branches under agents that are at work")
		default:
			return 1, fmt.Errorf("only fetching is supported, not %q", command)
		}
	}
}

func fetch(ctx context.Context, start Start, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process, err := start(ctx, Command{Argv: []string{"sh", "-c", uploadPack}, Stdin: stdin, Stderr: stderr, Method: MethodFetch})
	if err != nil {
		return 1, err
	}
	fmt.Fprintln(stdout)
	if err := copyPackets(stdout, process); err != nil {
		return 1, err
	}
	return process.Wait()
}

// copyPackets passes on the host's half of the protocol. Git prints its messages and the names of its
// branches as they come, so those are kept from acting on a terminal.
func copyPackets(to io.Writer, from io.Reader) error {
	const maxPacket = 1 << 16
	in, out := bufio.NewReaderSize(from, maxPacket), bufio.NewWriterSize(to, maxPacket)
	buffer := make([]byte, maxPacket)
	for {
		packet, err := readPacket(in, buffer)
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err == nil {
			_, err = out.Write(packet)
		}
		if err == nil && in.Buffered() == 0 { // the host may be waiting for git's answer
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

// readPacket returns io.EOF only between two packets.
func readPacket(in io.Reader, buffer []byte) ([]byte, error) {
	if _, err := io.ReadFull(in, buffer[:lengthSize]); err != nil {
		return nil, err
	}
	length, err := strconv.ParseUint(string(buffer[:lengthSize]), 16, 16)
	if err != nil {
		return nil, errNotGit
	}
	if length <= lengthSize {
		return buffer[:lengthSize], nil
	}
	packet, data := buffer[:length], buffer[lengthSize:length]
	if _, err := io.ReadFull(in, data); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	switch data[0] {
	case bandPack:
	case bandMessage, bandError:
		// Going by bytes keeps the length, and lets no character be split over two packets.
		for i, b := range data[1:] {
			if b > '~' || b < ' ' && b != '\r' && b != '\n' {
				data[1+i] = '?'
			}
		}
	default:
		if bytes.ContainsFunc(data, func(r rune) bool { return r != 0 && r != '\n' && unicode.IsControl(r) }) {
			return nil, errors.New("a branch's name or a message of the host's holds a control character")
		}
	}
	return packet, nil
}
