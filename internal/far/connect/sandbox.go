package connect

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const (
	// outside is the sandbox's parent for as long as that runs, since a sandbox may be set to die with its parent.
	// It passes the daemon's socket in as stdin, which every sandbox hands on, and in the end removes the private folder if that is empty.
	outside = `"$@" <&3 3<&- & exec 3<&-; wait $!; exec find "$0" -depth -empty -delete`
	inside  = `export "$1" "$2" "$3"; exec "$0" keeper 3<&0 </dev/null >/dev/null 2>&1`

	sandboxHint = "check [policy] sandbox in your config: it must run the words that follow it, with {private} writable at the same path"
	maxSaid     = 400
)

// startInSandbox starts a keeper inside the user's sandbox, and offers its daemon the connection.
func (p *process) startInSandbox(offer Offer) error {
	hello := offer.Hello
	private := sock.PrivateDir(hello.Name)
	socket := places.SocketIn(private, hello.Name)
	if err := sock.MakePrivateDir(private); err != nil {
		return err
	}
	if err := resolveFirstLead(&offer, socket, true); err != nil {
		return err
	}
	said, err := os.CreateTemp(filepath.Dir(private), "said")
	if err != nil {
		return err
	}
	defer said.Close()
	os.Remove(said.Name())

	project := hello.Launch.Purpose.Dir
	if home, _ := filepath.EvalSymlinks(os.Getenv("HOME")); project == home && strings.Contains(strings.Join(hello.Rules.Policy.Sandbox, " "), "{project}") {
		offer.Warnings = append(offer.Warnings, "the sandbox's {project} is your whole home; -C names a smaller one")
	}
	cmd := exec.Command("/bin/sh", "-c", outside, private)
	for _, word := range hello.Rules.Policy.Sandbox {
		cmd.Args = append(cmd.Args, strings.NewReplacer("{project}", project, "{private}", private).Replace(word))
	}
	cmd.Args = slices.Concat(cmd.Args, []string{"/bin/sh", "-c", inside, places.Program(), sock.PrivateVariable + "=" + private}, keeperVariables(socket))
	cmd.Env, cmd.Stderr = offer.Lead.Env, said
	conn, ended, err := spawnKeeper(cmd)
	if err != nil {
		return err
	}
	err = p.handOver(conn, offer)
	if !errors.Is(err, wire.Ending) && !errors.Is(err, wire.Unreachable) || checkReachable(hello.Name) == nil { // Another launch may have come first.
		return err
	}
	select {
	case <-ended:
	case <-time.After(wire.CloseTimeout):
	}
	text, _ := io.ReadAll(io.NewSectionReader(said, 0, maxSaid)) // What can be read will do.
	why := strings.ReplaceAll(strings.TrimSpace(string(text)), private+": ", "")
	return fault.New(sandboxHint, "nothing was started, since the sandbox ran no daemon: %s", cmp.Or(why, "it did not say why"))
}

// checkReachable returns why a later connection would not find a sandboxed workspace, or nil.
func checkReachable(name string) error {
	conn, err := sock.Dial(places.SocketIn(sock.PrivateDir(name), name))
	if err != nil {
		return fault.New(sandboxHint, "the workspace was ended, since it cannot be reached from outside its sandbox: %v", err)
	}
	return conn.Close()
}

// completeInstallation adds to this program's folder what a daemon would, for one to which that is read-only.
func completeInstallation() {
	bin := places.BinDir()
	login.Pin(bin)()
	_, _ = login.NewShells(bin)                                               // The daemon warns if they are missing.
	_ = os.Symlink("tethermux-host", filepath.Join(bin, wire.BrowserProgram)) // It may exist.
}
