// Package cli is the command line of the far binary. The user's command has it
// too, so that a build with no embedded binaries can send itself to a host.
package cli

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"tethermux/internal/far/client"
	"tethermux/internal/far/connect"
	"tethermux/internal/far/daemon"
	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/pack"
	"tethermux/internal/shared/wire"
)

const usage = `Usage: tethermux-host answer NAME [PROMPT CHOICE [TEXT]]
       tethermux-host call

answer is tethermux's own, for a login on this host. CHOICE is yes, no or an
option's number. With only NAME, it shows each open prompt and asks.

call sends one relay request, read from stdin, to the workspace that this pane
belongs to, and prints the reply. Exits 1 if the reply is not ok.

tethermux installs this program on the host, and runs its other commands itself.
`

// Named reports whether a program's name is one under which it plays the far binary.
func Named(program string) bool {
	name := filepath.Base(program)
	return name == "tmux" || name == "tethermux-host" || name == wire.BrowserProgram || name == wire.OpenerProgram
}

// Main runs the far binary, and returns its exit code.
func Main(argv []string) int {
	if filepath.Base(argv[0]) == "tmux" {
		return client.Tmux(argv[1:])
	}
	if filepath.Base(argv[0]) == wire.BrowserProgram {
		return client.Browse(argv[1:])
	}
	if filepath.Base(argv[0]) == wire.OpenerProgram {
		return client.XDGOpen(argv[1:])
	}
	command, args := parse(argv[1:])
	var err error
	switch command {
	case "call":
		return client.Call()
	case "keeper":
		err = keeper.Run()
	case "answer":
		words := append(args, "", "", "")
		err = connect.Answer(words[0], wire.AnswerRequest{Prompt: words[1], Choice: words[2], Text: words[3]})
	case "link":
		words := append(args, "", "")
		unread, _ := strconv.ParseInt(words[0], 10, 64) // With no number, it is 0.
		err = connect.Serve(unread, wire.Ahead(words[1]))
	case "daemon":
		err = daemon.Run()
	case pack.Command:
		err = pack.Write(os.Stdout, args)
	case "hash":
		err = printHash()
	case "-h", "--help":
		fmt.Print(usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		return 2
	}
	if err != nil {
		fault.Print(os.Stderr, "tethermux-host", err)
		return 1
	}
	return 0
}

// parse returns no command unless the right number of arguments follow it.
func parse(words []string) (command string, args []string) {
	if len(words) == 0 {
		return "", nil
	}
	counts := []int{0}
	switch words[0] {
	case "answer":
		counts = []int{1, 3, 4}
	case "link":
		counts = []int{0, 1, 2}
	case pack.Command:
		return pack.Command, words[1:]
	}
	if !slices.Contains(counts, len(words)-1) {
		return "", nil
	}
	return words[0], words[1:]
}

// printHash lets an upload be checked on a host that has no tool for it.
func printHash() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := os.Open(self)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	_, err = fmt.Printf("%x\n", sum.Sum(nil))
	return err
}
