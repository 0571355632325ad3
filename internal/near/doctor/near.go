package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/term"

	"tethermux/authz"
	"tethermux/internal/near/config"
	"tethermux/internal/near/hostbin"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

func nearChecks(ctx context.Context, o Options) []wire.Check {
	settings, configCheck := checkConfig(o)
	checks := []wire.Check{configCheck, checkState(), checkSockets(), checkViewer(ctx, o.Viewer, settings.Viewer), checkBinaries(o.Target)}
	if o.Target.Kind != "" && configCheck.Level == wire.CheckOK {
		checks = slices.Insert(checks, 1, describePolicy(settings.Policy))
	}
	if o.Target.Kind == "" || o.Target.Kind == transport.SSH {
		checks = append(checks, checkSSH(ctx))
	}
	return checks
}

func checkConfig(o Options) (config.Settings, wire.Check) {
	const name = "configuration"
	settings, err := config.Load(o.ConfigFile, o.Target.Account())
	if err != nil {
		return config.Default(), failed(name, err)
	}
	path := cmp.Or(o.ConfigFile, config.DefaultPath())
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return settings, passed(name, "the defaults, as there is no "+cmp.Or(path, "home directory"))
	}
	return settings, passed(name, path)
}

func describePolicy(policy authz.Policy) wire.Check {
	text, err := toml.Marshal(policy)
	if err != nil {
		return failed("policy", err)
	}
	return passed("policy", strings.NewReplacer("\n", ", ", "'", `"`).Replace(strings.TrimSpace(string(text))))
}

// checkState writes a file, because gated calls are denied where the audit log cannot be written.
func checkState() wire.Check {
	const name = "audit logs"
	folder, err := state.For("any")
	if err != nil {
		return failed(name, err)
	}
	dir := filepath.Dir(folder.Path)
	if err := tryWriting(dir); err != nil {
		return failed(name, fault.New("make that folder writable, or set XDG_STATE_HOME", "cannot write in %s: %w", dir, err))
	}
	return passed(name, dir)
}

func tryWriting(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".doctor-*")
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func checkSockets() wire.Check {
	dir, err := sock.NearDir()
	if err != nil {
		return failed("sockets", err)
	}
	return passed("sockets", dir)
}

func checkViewer(ctx context.Context, kind string, configured config.Viewer) wire.Check {
	const name = "viewer"
	o := pick.Options{Kind: cmp.Or(kind, configured.Kind), Command: configured.Command}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		o.Terminal = os.Stdin
	}
	choice, err := pick.Choose(ctx, o)
	switch {
	case err != nil:
		return failed(name, err)
	case choice.Plain && o.Kind != "plain":
		return warned(name, choice.Description, "install tmux, and use a terminal that it can draw on, to see panes side by side")
	case o.Kind == "command":
		if _, err := exec.LookPath(o.Command[0]); err != nil {
			return failed(name, fault.New("correct viewer.command in the configuration", "%w", err))
		}
	}
	return passed(name, choice.Description)
}

func checkBinaries(target transport.Target) wire.Check {
	const name = "host binaries"
	set, err := hostbin.Available(target.HostBinary)
	if err != nil {
		return failed(name, err)
	}
	if target.HostBinary != "" {
		return passed(name, target.HostBinary+", for any host")
	}
	var served []string
	var missing error
	for _, platform := range hostbin.Platforms() {
		if _, err := set.For(platform); err != nil {
			missing = err
		}
	}
	for _, binary := range set {
		served = append(served, string(binary.Platform))
	}
	slices.Sort(served)
	// With a host named, connecting shows whether its platform is among them.
	if missing != nil && target.Kind == "" {
		return warned(name, "only for "+strings.Join(served, ", "), "for other hosts, install tethermux from a release or with `make install`")
	}
	return passed(name, strings.Join(served, ", "))
}

func checkSSH(ctx context.Context) wire.Check {
	const name = "ssh"
	program, err := exec.LookPath("ssh")
	if err != nil {
		return warned(name, "not on PATH, so only the builtin client can be used", "install OpenSSH for ControlMaster, security keys or GSSAPI")
	}
	out, err := exec.CommandContext(ctx, program, "-V").CombinedOutput()
	if err != nil {
		return failed(name, fault.New("repair your OpenSSH, or take it off PATH", "%s -V: %w", program, err))
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(out)), ",")
	return passed(name, program+", "+version)
}
