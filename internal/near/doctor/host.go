package doctor

import (
	"context"
	"fmt"
	"os"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/self"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

const (
	// probeTimeout is longer than the host waits for a login shell.
	probeTimeout = 90 * time.Second
	// maxChecks is several times what any release sends.
	maxChecks = 64
)

func checkHost(ctx context.Context, r *report, o Options) {
	dialer := transport.NewDialer(o.Target, o.Console)
	conn, err := client.DialHost(ctx, dialer)
	if err != nil {
		r.add(failed("connection", err))
		return
	}
	defer conn.Close(0)
	route := dialer.Route()
	r.add(checkRoute(route), checkInstall(route))
	for _, warning := range route.Warnings {
		r.add(wire.Check{Name: "ssh config", Level: wire.CheckWarn, Detail: warning.Error(), Fix: fault.Hint(warning)})
	}
	settings, _ := config.Load(o.ConfigFile, o.Target.Account()) // a bad file has its own line
	checks, err := probe(ctx, conn, settings.Agent)
	if err != nil {
		r.add(failed("host checks", fault.New("check that your profile on the host ends by itself, and that --host-binary, if given, is of this release",
			"the host did not report: %w", err)))
		return
	}
	r.add(checks...)
	r.add(checkWorkspaces(ctx, conn)...)
	if o.Alert {
		r.add(sendHostAlert(ctx, conn, alert.Rules{HostCommand: settings.Notify.HostCommand, Host: o.Target.Host()}))
	}
}

// checkWorkspaces has a line for the release that each of the host's workspaces runs.
func checkWorkspaces(ctx context.Context, conn *link.Conn) (checks []wire.Check) {
	ctx, cancel := context.WithTimeout(ctx, wire.StartTimeout)
	defer cancel()
	listed, _ := wire.List.Call(ctx, conn, link.Empty{}) // `tethermux ls` reports a host that does not list them.
	for _, status := range listed[:min(len(listed), maxChecks)] {
		if status.Release.Version == "" {
			continue
		}
		name := fault.Short(status.Name)
		check := passed("workspace", name+" runs "+fault.Short(status.Release.String()))
		if self.Release().After(status.Release) {
			check.Level, check.Fix = wire.CheckWarn, fault.Command("attach", name)+" upgrades it, and loses nothing"
		}
		checks = append(checks, check)
	}
	return checks
}

func checkRoute(route transport.Route) wire.Check {
	detail := "through the " + route.Transport + " transport"
	if route.Reason != "" {
		detail += ", because " + route.Reason
	}
	return passed("connection", detail)
}

func checkInstall(route transport.Route) wire.Check {
	verb := "found"
	if route.Uploaded {
		verb = "installed"
	}
	return passed("host binary", fmt.Sprintf("%s, %s in %s", route.Platform, verb, route.Dir))
}

func probe(ctx context.Context, conn *link.Conn, agent config.Agent) ([]wire.Check, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %s", probeTimeout))
	defer cancel()
	claude := launch.ClaudeOptions{Program: agent.Program, Env: agent.Env, UnsetEnv: agent.UnsetEnv}
	checks, err := wire.Probe.Call(ctx, conn, wire.ProbeRequest{Term: os.Getenv("TERM"), Claude: launch.Claude(claude)})
	if err == nil && (len(checks) == 0 || len(checks) > maxChecks) {
		return nil, fmt.Errorf("%w: %d checks", link.ErrProtocol, len(checks))
	}
	return checks, err
}
