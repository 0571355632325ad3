package shim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

// call is one command being run. Its target is what -t named, and source what -s did.
type call struct {
	server *Server
	script *script
	target
	source target
	cmd    *command
	parsed *lang.Command
	// args are the words after the flags.
	args []string
}

func (c *call) has(flag byte) bool { return c.parsed.Has(flag) }

// value returns the last value given for a flag, or "".
func (c *call) value(flag byte) string { return c.parsed.Get(flag) }

// valueOr returns the last value given for a flag, even an empty one, or fallback.
func (c *call) valueOr(flag byte, fallback string) string {
	if value, ok := c.parsed.Lookup(flag); ok {
		return value
	}
	return fallback
}

// arg returns argument i, or "" if there is none.
func (c *call) arg(i int) string { return c.parsed.Arg(i) }

// origin describes the command for the gate.
func (c *call) origin() shimapi.Origin {
	return c.script.origin(c.argv())
}

// argv returns the command with its full name, and each flag and value a word of its own, which is what redaction reads.
func (c *call) argv() []string {
	argv := []string{c.cmd.name}
	for _, flag := range []byte(strings.ReplaceAll(c.cmd.flags, ":", "")) {
		if !c.has(flag) {
			continue
		}
		values := c.parsed.All(flag)
		if len(values) == 0 {
			argv = append(argv, "-"+string(flag))
		}
		for _, value := range values {
			argv = append(argv, "-"+string(flag), value)
		}
	}
	if strings.HasPrefix(c.arg(0), "-") {
		argv = append(argv, "--")
	}
	return slices.Concat(argv, c.args)
}

// admit asks the gate about a request that selects pane, which may be nil. See ask.
func (c *call) admit(pane *workspace.Pane, params relay.Params) (shimapi.Grant, error) {
	if c.script.formatErr != nil {
		return shimapi.Grant{}, c.script.formatErr
	}
	id := relay.NoSurface
	if pane != nil {
		id = pane.ID
	}
	request := relay.NewRequest("", c.server.config.Workspace, id, params)
	if c.cmd.yields {
		return c.script.ask(c.origin(), request)
	}
	return c.server.ask(c.origin(), request)
}

// ask lets other calls pass during the round trip of a gated request, unless the script keeps its turn.
// So the caller must check its targets again.
func (sc *script) ask(from shimapi.Origin, request relay.Request) (grant shimapi.Grant, err error) {
	if !sc.hasTurn || sc.keepsTurn || request.Method.Kind() != relay.Gated {
		return sc.server.ask(from, request)
	}
	sc.publishChanges()
	sc.server.lock.yielding(func() { grant, err = sc.server.host.Admit(from, request) })
	return grant, err
}

// ask unlocks the model while it asks the gate. A change keeps its turn, so its targets stay as they are.
func (s *Server) ask(from shimapi.Origin, request relay.Request) (grant shimapi.Grant, err error) {
	s.lock.without(func() { grant, err = s.host.Admit(from, request) })
	return grant, err
}

// carryOut calls apply and gives the grant its outcome, even if that is a panic.
func (sc *script) carryOut(grant shimapi.Grant, apply func() error) error {
	err := errPanicked
	defer func() { grant.Done(err) }()
	noteFocus := sc.watchFocus()
	err = apply()
	noteFocus()
	sc.publishChanges()
	return err
}

// gate carries out a request with apply if it is allowed, and reports the outcome.
func (c *call) gate(pane *workspace.Pane, params relay.Params, apply func(shimapi.Grant) error) error {
	grant, err := c.admit(pane, params)
	if err != nil {
		return err
	}
	return c.script.carryOut(grant, func() error {
		if !c.script.hasTurn && c.check() != nil { // a change has overtaken this read
			if err := c.resolve(&c.target, 't', c.cmd.target); err != nil {
				return err
			}
			if pane != nil && pane != c.pane {
				return noPane(pane.Number)
			}
		}
		if c.cmd.yields && pane != nil && !pane.Alive() { // another call has closed it meanwhile
			return noPane(pane.Number)
		}
		return apply(grant)
	})
}

// attempt is gate for an apply that needs no grant.
func (c *call) attempt(pane *workspace.Pane, params relay.Params, apply func() error) error {
	return c.gate(pane, params, func(shimapi.Grant) error { return apply() })
}

// change is gate for an apply that needs no grant and cannot fail.
func (c *call) change(pane *workspace.Pane, params relay.Params, apply func()) error {
	return c.gate(pane, params, func(shimapi.Grant) error {
		apply()
		return nil
	})
}

// refuse puts on record that the command, or a flag of it, is something we do not have, and returns the error to print.
func (c *call) refuse(reason string) error {
	return fmt.Errorf("%s: not supported by tethermux: %w", c.cmd.name, c.script.unsupported(c.argv(), errors.New(reason)))
}

func noPane(id relay.SurfaceID) error { return errors.New("can't find pane: " + id.String()) }
