package shim

import (
	"errors"
	"fmt"
	"strings"

	"tethermux/shim/internal/workspace"
)

func environmentCommands() []command {
	return []command{{
		name: "set-environment", alias: "setenv", flags: "Fghrt:u", min: 1, max: 2, target: sessionTarget | mayFail,
		usage: "[-Fhgru] [-t target-session] name [value]",
		run:   setEnvironment,
	}, {
		name: "show-environment", alias: "showenv", flags: "ghst:", max: 1, target: sessionTarget | mayFail, reads: true,
		usage: "[-hgs] [-t target-session] [name]",
		run:   showEnvironment,
	}}
}

func (c *call) chosenEnvironment() (workspace.Environment, error) {
	switch {
	case c.has('g'):
		return c.server.model.Env, nil
	case c.session == nil:
		return nil, c.noSuch("session")
	}
	return c.session.Env, nil
}

func setEnvironment(c *call) error {
	name, value, hasValue := c.arg(0), c.arg(1), len(c.args) == 2
	env, err := c.chosenEnvironment()
	if err == nil && c.has('g') {
		err = c.mayAffectServer("the global environment")
	} else if err == nil {
		err = c.mayAffectSession("the session's environment", c.session)
	}
	switch {
	case name == "":
		return errors.New("empty variable name")
	case strings.Contains(name, "="):
		return errors.New("variable name contains =")
	case err != nil:
		return err
	case c.has('u') && hasValue:
		return errors.New("can't specify a value with -u")
	case c.has('u'):
		env.Unset(name)
	case c.has('r') && hasValue:
		return errors.New("can't specify a value with -r")
	case c.has('r'):
		old, _ := env.Get(name)
		env[name] = workspace.Variable{Removed: true, Hidden: old.Hidden}
	case !hasValue:
		return errors.New("no value specified")
	default:
		if c.has('F') {
			value = c.expand(value)
		}
		env[name] = workspace.Variable{Value: value, Hidden: c.has('h')}
	}
	return nil
}

func showEnvironment(c *call) error {
	if _, named := c.parsed.Lookup('t'); named && c.session == nil {
		return c.noSuch("session")
	}
	env, err := c.chosenEnvironment()
	if err != nil {
		return err
	}
	names := c.args
	if len(names) == 0 {
		names = env.Names()
	}
	for _, name := range names {
		v, ok := env.Get(name)
		if !ok {
			return fmt.Errorf("unknown variable: %s", name)
		}
		if v.Hidden == c.has('h') {
			c.script.print(variableLine(name, v, c.has('s')))
		}
	}
	return nil
}

func variableLine(name string, v workspace.Variable, forShell bool) string {
	switch {
	case forShell && v.Removed:
		return "unset " + name + ";"
	case forShell:
		quoted := strings.NewReplacer(`$`, `\$`, "`", "\\`", `"`, `\"`, `\`, `\\`).Replace(v.Value)
		return name + `="` + quoted + `"; export ` + name + ";"
	case v.Removed:
		return "-" + name
	}
	return name + "=" + v.Value
}
