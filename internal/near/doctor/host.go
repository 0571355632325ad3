package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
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
	stream, err := dialer.Dial(ctx)
	if err != nil {
		r.add(failed("connection", err))
		return
	}
	defer stream.Close()
	route := dialer.Route()
	r.add(checkRoute(route), checkInstall(route))
	for _, warning := range route.Warnings {
		r.add(wire.Check{Name: "ssh config", Level: wire.CheckWarn, Detail: warning.Error(), Fix: fault.Hint(warning)})
	}
	settings, _ := config.Load(o.ConfigFile, o.Target.Account()) // a bad file has its own line
	checks, err := probe(ctx, stream, settings.Agent)
	if err != nil {
		r.add(failed("host checks", fault.New("check that the far profile ends by itself, and that --host-binary, if given, is of this release",
			"the host did not report: %w", err)))
		return
	}
	r.add(checks...)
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

func probe(ctx context.Context, stream io.ReadWriteCloser, agent config.Agent) ([]wire.Check, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %s", probeTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	hello := wire.Hello{Version: wire.Version, Intent: wire.IntentProbe, Term: os.Getenv("TERM"), Claude: agent.Program}
	claude := launch.ClaudeOptions{Program: agent.Program, Env: agent.Env, UnsetEnv: agent.UnsetEnv}
	hello.Launch = &wire.Launch{Spec: launch.Claude(claude)}
	checks, err := wire.Ask[[]wire.Check](stream, wire.Message(wire.KindHello, 0, hello), wire.KindChecks)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, errors.New("the connection ended")
	case err == nil && (len(checks) == 0 || len(checks) > maxChecks):
		return nil, fmt.Errorf("%w: %d checks", wire.ErrProtocol, len(checks))
	}
	return checks, err
}
