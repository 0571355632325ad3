package shim

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
)

func shellCommands() []command {
	return []command{{
		name: "if-shell", alias: "if", flags: "bFt:", min: 2, max: 3, blocksFrom: 2, target: paneTarget | mayFail,
		usage: "[-bF] [-t target-pane] shell-command command [command]",
		note:  "With -F, no other change comes between the test and its branch.",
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
	return c.detach(func(sc *script) {
		later.script = sc
		sc.report(body(&later))
	})
}

// runValue runs the commands in an argument.
func (c *call) runValue(value lang.Value) error {
	list, err := c.parser().Value(value)
	if err != nil {
		return c.recordUnknown(c.argv(), err)
	}
	return c.runList(list)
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
	if c.formatErr != nil {
		return nil
	}
	if c.has('F') {
		return c.branch(test != "" && test[0] != '0')
	}
	return c.withJob(test, func(c *call, grant shimapi.Grant, job shimapi.Job) error {
		exit, err := c.runJob(grant, job)
		if err != nil {
			return err
		}
		if err = c.branch(exit.Status() == 0); fatal(err) {
			return err
		}
		c.report(err)
		return nil
	})
}

// withJob asks the gate now, so that a denial is the call's error even with -b, and then runs body.
func (c *call) withJob(text string, body func(*call, shimapi.Grant, shimapi.Job) error) error {
	grant, err := c.admit(nil, relay.RunShell{Command: []string{text}})
	if err != nil {
		return err
	}
	job := c.job(text)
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
	timer := time.NewTimer(delay)
	defer timer.Stop()
	return sc.await(func() {
		select {
		case <-timer.C:
		case <-sc.ctx.Done():
		}
	})
}

// await is wait for a block that also returns when the script's client has gone.
func (sc *script) await(block func()) error {
	if sc.wait(block); sc.ctx.Err() != nil {
		return errGone
	}
	return nil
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
		return c.maybeInBackground(func(c *call) error { return c.sleep(pause) })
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
			if err := c.sleep(pause); err != nil {
				return err
			}
			return c.runValue(value)
		})
	}
	return c.withJob(value.Text, func(c *call, grant shimapi.Grant, job shimapi.Job) error {
		if err := c.sleep(pause); err != nil {
			grant.Done(err)
			return err
		}
		return c.showJob(grant, job)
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
	exit, err := c.runJob(grant, job)
	if err != nil {
		return err
	}
	for line := range strings.Lines(output.String()) {
		c.logMessage(strings.TrimSuffix(line, "\n"))
	}
	if exit.Signal != 0 {
		c.logMessage(fmt.Sprintf("'%s' terminated by signal %d", job.Command[0], int(exit.Signal)))
	} else if exit.Code != 0 {
		c.logMessage(fmt.Sprintf("'%s' returned %d", job.Command[0], exit.Code))
	}
	c.status = exit.Status()
	return nil
}

// shellCommand is `tmux -c`, which login programs use when tmux is someone's shell.
func (sc *script) shellCommand(text string) error {
	from := shimapi.Origin{Caller: sc.inv.Caller, Argv: []string{"-c", text}}
	grant, err := sc.ask(from, relay.NewRequest("", sc.config.Workspace, relay.NoSurface, relay.RunShell{Command: []string{text}}))
	if err != nil {
		return err
	}
	exit, err := sc.runJob(grant, shimapi.Job{
		Process: sc.process(relay.Launch{Command: []string{text}}, sc.currentTarget().session),
		From:    from, Stdout: sc.inv.Stdout, Stderr: sc.inv.Stderr,
	})
	sc.status = exit.Status()
	return err
}

func sourceFile(c *call) error {
	var files []string
	var failure error
	for _, name := range c.args {
		if c.has('F') {
			name = c.formatFor(c.currentTarget()).expand(name)
		}
		matches := []string{name}
		if name != "-" {
			matches, _ = filepath.Glob(c.globPath(name)) // a bad pattern matches nothing
		}
		if len(matches) == 0 && !c.has('q') {
			c.report(fmt.Errorf("%s: %s", name, strerror(syscall.ENOENT)))
			failure = errReported
		}
		files = append(files, matches...)
	}
	for _, name := range files {
		if err := c.sourceOne(name); fatal(err) {
			return err
		} else if err != nil {
			c.report(err)
		}
	}
	if len(files) > 0 {
		return nil
	}
	return failure
}

// globPath is path for a pattern, in which the directory must stay literal.
func (c *call) globPath(pattern string) string {
	if filepath.IsAbs(pattern) {
		return pattern
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(c.path("")) + pattern
}

func (c *call) sourceOne(name string) error {
	text, err := c.readFile(name)
	if err != nil {
		return err
	}
	parser := c.parser()
	if c.has('v') {
		parser.Trace = func(line string) { c.print(line) }
	}
	if c.has('n') {
		parser.Setenv = nil
	}
	list, err := parser.File(name, text)
	if err != nil {
		c.print(c.recordUnknown(c.argv(), err).Error())
		return errReported
	}
	if c.has('n') {
		return nil
	}
	return c.runList(list)
}
