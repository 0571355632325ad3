package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

func shellCommands() []command {
	return []command{{
		name: "if-shell", alias: "if", flags: "bFt:", min: 2, max: 3, blocksFrom: 2, target: paneTarget | mayFail,
		usage: "[-bF] [-t target-pane] shell-command command [command]",
		note:  "With -F, no other change comes between the test and its branch, unless that waits for a slow disk.",
		run:   ifShell,
	}, {
		name: "run-shell", alias: "run", flags: "bd:Ct:", max: 1, blocksFrom: 1, target: paneTarget | mayFail,
		usage: "[-bC] [-d delay] [-t target-pane] [shell-command]",
		note:  "What tmux would show in a pane's view mode goes to show-messages.",
		run:   runShell,
	}, {
		name: "source-file", alias: "source", flags: "Fnqv", min: 1, max: many, usage: "[-Fnqv] path ...", reads: true,
		run: sourceFile,
	}, {
		name: "wait-for", alias: "wait", flags: "LSU", min: 1, max: 1, usage: "[-L|-S|-U] channel", reads: true,
		run: waitFor,
	}}
}

// maybeInBackground runs body, with -b in the background. The body must not use the call's targets.
func (c *call) maybeInBackground(body func(*call) error) error {
	if !c.has('b') {
		return body(c)
	}
	later := *c
	return c.script.inBackground(func(sc *script) error {
		later.script = sc
		return body(&later)
	})
}

// runValue runs the commands in an argument.
func (c *call) runValue(value lang.Value) error {
	list, err := c.script.parser().Value(value)
	if err != nil {
		return c.script.recordUnknown(c.argv(), err)
	}
	return c.script.runList(list)
}

func (c *call) branch(holds bool) error {
	switch {
	case holds:
		return c.runValue(c.parsed.Values[1])
	case len(c.args) == 3:
		return c.runValue(c.parsed.Values[2])
	}
	return nil
}

func ifShell(c *call) error {
	test := c.expand(c.args[0])
	if c.script.formatErr != nil {
		return nil
	}
	if c.has('F') {
		return c.branch(test != "" && test[0] != '0')
	}
	return c.withJob(test, func(c *call, grant shimapi.Grant, job shimapi.Job) error {
		exit, err := c.script.runJob(grant, job)
		if err != nil {
			return err
		}
		err = c.branch(exit.Status() == 0)
		if fatal(err) {
			return err
		}
		c.script.report(err)
		return nil
	})
}

// withJob asks the gate now, so that a denial is the call's error even with -b, and then runs body.
func (c *call) withJob(text string, body func(*call, shimapi.Grant, shimapi.Job) error) error {
	grant, job, err := c.admitJob(nil, text)
	if err != nil {
		return err
	}
	err = c.maybeInBackground(func(c *call) error { return body(c, grant, job) })
	if err != nil && c.has('b') {
		grant.Done(err)
	}
	return err
}

func (sc *script) sleep(delay time.Duration) error {
	if delay <= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(sc.ctx, delay)
	defer cancel()
	sc.waited()
	return sc.await(ctx.Done())
}

func runShell(c *call) error {
	const longest = 1e9 // seconds; more would overflow a Duration
	text := c.valueOr('d', "0")
	delay, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(text), "0"), 64)
	if err != nil {
		return errors.New("invalid delay time: " + text)
	}
	pause := time.Duration(min(delay, longest) * float64(time.Second))
	if len(c.args) == 0 {
		return c.maybeInBackground(func(c *call) error { return c.script.sleep(pause) })
	}
	value := c.parsed.Values[0]
	if value.IsBlock && !c.has('C') {
		return errors.New(`command run-shell: argument 1 must be "string"`)
	}
	if !value.IsBlock {
		value.Text = c.expand(value.Text)
	}
	if c.has('C') {
		return c.maybeInBackground(func(c *call) error {
			if err := c.script.sleep(pause); err != nil {
				return err
			}
			return c.runValue(value)
		})
	}
	return c.withJob(value.Text, func(c *call, grant shimapi.Grant, job shimapi.Job) error {
		if err := c.script.sleep(pause); err != nil {
			grant.Done(err)
			return err
		}
		if !c.has('b') {
			return c.showJob(grant, job)
		}
		var err error
		c.script.movably(func() { err = c.showJob(grant, job) }) // nothing follows it, and the next daemon leaves it running
		return err
	})
}

// cappedOutput keeps the start of what is written to it.
type cappedOutput struct{ strings.Builder }

func (c *cappedOutput) Write(p []byte) (int, error) {
	const limit = 1 << 20
	c.Builder.Write(p[:min(len(p), limit-c.Len())])
	return len(p), nil
}

func (c *call) showJob(grant shimapi.Grant, job shimapi.Job) error {
	var output cappedOutput
	job.Stdout = &output
	exit, err := c.script.runJob(grant, job)
	if err != nil {
		return err
	}
	for line := range strings.Lines(output.String()) {
		c.server.logMessage(strings.TrimSuffix(line, "\n"))
	}
	if exit.Signal != 0 {
		c.server.logMessage(fmt.Sprintf("'%s' terminated by signal %d", job.Command[0], int(exit.Signal)))
	} else if exit.Code != 0 {
		c.server.logMessage(fmt.Sprintf("'%s' returned %d", job.Command[0], exit.Code))
	}
	c.script.status = exit.Status()
	return nil
}

// shellCommand is `tmux -c`, which login programs use when tmux is someone's shell.
func (sc *script) shellCommand(text string) error {
	from := sc.origin([]string{"-c", text})
	job := sc.newJob(from, sc.currentTarget().session, text)
	grant, err := sc.server.ask(from, relay.NewRequest("", sc.server.config.Workspace, relay.NoSurface, relay.RunShell{Command: job.Command, Dir: job.Dir}))
	if err != nil {
		return err
	}
	job.Stdout = sc.inv.Stdout
	job.Stderr = sc.inv.Stderr
	exit, err := sc.runJob(grant, job)
	sc.status = exit.Status()
	return err
}

// newJob describes a command that runs outside any pane. It may wait; see onDisk.
func (sc *script) newJob(from shimapi.Origin, session *workspace.Session, command ...string) shimapi.Job {
	process := sc.process(relay.Launch{Command: command, Dir: sc.workingDir(session)}, session)
	if sc.configuring { // a tmux.conf chooses its settings by the terminal outside
		process.Env = append(process.Env, "TERM="+environ.Get(sc.inv.Env, "TERM"))
	}
	return shimapi.Job{Process: process, From: from}
}

// admitJob asks the gate about shell text, which as in tmux runs under sh. The pane may be nil.
func (c *call) admitJob(pane *workspace.Pane, text string) (shimapi.Grant, shimapi.Job, error) {
	job := c.script.newJob(c.origin(), c.session, text)
	job.Shell = "/bin/sh"
	if pane != nil && !pane.Alive() {
		return shimapi.Grant{}, job, noPane(pane.Number)
	}
	grant, err := c.admit(pane, relay.RunShell{Command: job.Command, Dir: job.Dir})
	return grant, job, err
}

// runJob waits for an allowed job; see wait.
func (sc *script) runJob(grant shimapi.Grant, job shimapi.Job) (exit shimapi.Exit, err error) {
	sc.wait(func() { exit, err = sc.server.host.RunJob(sc.ctx, job) })
	grant.Done(err)
	sc.waited()
	if err == nil {
		ended := wire.Entry{What: wire.Exited, RequestID: grant.RequestID, Method: relay.MethodRunShell, Status: new(exit.Status())}
		sc.server.host.Record(shimapi.Origin{Caller: job.From.Caller}, ended)
	}
	if sc.ctx.Err() != nil {
		err = errGone
	}
	return exit, err
}
