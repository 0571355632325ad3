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
	*script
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
	return shimapi.Origin{Caller: c.inv.Caller, Argv: c.argv()}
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

// admit asks the gate about a request that selects pane, which may be nil. The model is unlocked
// during a round trip, but the turn is kept, so the call's targets stay as they are.
func (c *call) admit(pane *workspace.Pane, params relay.Params) (shimapi.Grant, error) {
	if c.formatErr != nil {
		return shimapi.Grant{}, c.formatErr
	}
	id := relay.NoSurface
	if pane != nil {
		id = pane.ID
	}
	return c.ask(c.origin(), relay.NewRequest("", c.config.Workspace, id, params))
}

func (s *Server) ask(from shimapi.Origin, request relay.Request) (shimapi.Grant, error) {
	if request.Method.Kind() == relay.Gated || request.Fault != nil {
		s.mu.Unlock()
		defer s.mu.Lock()
	}
	return s.host.Admit(from, request)
}

// gate carries out a request with apply if it is allowed, and reports the outcome.
func (c *call) gate(pane *workspace.Pane, params relay.Params, apply func(shimapi.Grant) error) error {
	grant, err := c.admit(pane, params)
	if err != nil {
		return err
	}
	err = apply(grant)
	c.publishChanges()
	grant.Done(err)
	return err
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
	c.host.Unsupported(c.origin(), reason)
	return fmt.Errorf("%s: not supported by tethermux: %s", c.cmd.name, reason)
}

// readFile returns a file's contents, or the client's standard input for "-". It waits; see wait.
func (c *call) readFile(name string) (text string, err error) {
	if name == "-" {
		c.wait(func() { text, err = readAll(c.inv.Stdin) })
	} else {
		name = c.path(name)
		c.wait(func() { text, err = readPath(name) })
	}
	if err != nil {
		return "", fmt.Errorf("%s: %s", name, strerror(err))
	}
	return text, nil
}

func noPane(id relay.SurfaceID) error { return errors.New("can't find pane: " + id.String()) }
