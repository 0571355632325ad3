package bridge

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/term"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/wire"
)

//go:embed wait.sh
var waitScript string

// shellWait is what a shell needs to do a bridge's waiting, and to restore the terminal if the proxy dies.
type shellWait struct {
	// modes is the terminal's state as stty prints and takes it.
	stty, modes string
}

// prepareShellWait returns nil if a shell could not restore the terminal or pass on its resizes. The terminal must not be raw yet.
func prepareShellWait() *shellWait {
	in, _ := os.Stdin.Stat() // nil is the same as no file
	out, _ := os.Stdout.Stat()
	if !term.IsTerminal(1) || !os.SameFile(in, out) || !footprint.ShellTrapsResizes() {
		return nil
	}
	for _, name := range []string{"/bin/stty", "stty"} {
		cmd := exec.CommandContext(context.Background(), name, "-g")
		cmd.Stdin = os.Stdout
		if modes, err := cmd.Output(); err == nil {
			return &shellWait{stty: cmd.Path, modes: strings.TrimSpace(string(modes))}
		}
	}
	return nil
}

// variables are those that waitScript uses.
func (w *shellWait) variables() []string {
	ended := proxyEnded()
	return []string{
		"ready=" + printfFormat(readyFrame), "resize=" + printfFormat(resizeFrame), "leave=" + printfFormat(leaveFrame),
		"stty=" + w.stty, "modes=" + w.modes, "reset=" + resetScreen,
		"message=tethermux: " + ended.Error() + "\nhint: " + fault.Hint(ended) + "\n",
	}
}

// printfFormat returns the format for which printf prints the frame.
func printfFormat(f wire.Frame) string {
	var format strings.Builder
	for _, b := range f.Append(nil) {
		fmt.Fprintf(&format, `\%03o`, b)
	}
	return format.String()
}
