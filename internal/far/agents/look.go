package agents

import (
	"context"
	"slices"
	"syscall"
	"time"

	"tethermux/internal/far/conversation"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
)

// sight is what the last look at a pane found.
type sight struct {
	// at is when the look began.
	at time.Time
	foreground
	// profile is nil unless the program is a known agent.
	profile *agent.Profile
	reading
	claude claudeFiles
}

// foreground describes the processes in a pane.
type foreground struct {
	// owner is the process whose state the pane has, or 0. ownerIs is set if its arguments show that it is an agent.
	owner   int
	ownerIs *agent.Profile
	// isBehind is set if the owner does not have the terminal, as when it is suspended.
	isBehind bool
	// atShell is set if a shell waits for a command.
	atShell bool
	// deadTitle is the title that an agent has left behind.
	deadTitle string
	// searchedAt is when all of the pane's processes were last searched for an agent.
	searchedAt time.Time
}

// claudeFiles is what a Claude Code has written about itself.
type claudeFiles struct {
	// process is nil for any other program. Only a visit calls its methods.
	process *conversation.Process
	turn    conversation.Turn
	team    conversation.Team
}

// lookInLocked has a look taken after a delay, unless one is due sooner.
func (p *Pane) lookInLocked(delay time.Duration) {
	due := time.Now().Add(delay)
	if p.ended || !p.lookDue.IsZero() && p.lookDue.Before(due) {
		return
	}
	p.lookDue = due
	if p.nextLook != nil {
		p.nextLook.Reset(delay)
		return
	}
	p.nextLook = time.AfterFunc(delay, func() {
		defer func() {
			if value := recover(); value != nil {
				p.set.panicked("left the state of pane "+p.id.String()+" as it was", value)
			}
		}()
		v, _ := p.visit(context.Background()) // that context never ends
		defer v.end()
		v.look(false)
	})
}

// visit is the sole right to look at a pane, to change its size and to type for the user.
type visit struct {
	*Pane
	ctx context.Context
	// restore is set while the pane is enlarged.
	restore func()
}

func (p *Pane) visit(ctx context.Context) (*visit, error) {
	select {
	case p.visiting <- struct{}{}:
		return &visit{Pane: p, ctx: ctx}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (v *visit) end() {
	v.shrink()
	<-v.visiting
}

// known returns a copy of what is known of the program.
func (v *visit) known() program {
	v.set.mu.Lock()
	defer v.set.mu.Unlock()
	return v.program
}

// await returns true once holds does, and false if that takes longer than limit. It asks again after each change in the pane.
func (v *visit) await(limit time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(v.ctx, limit)
	defer cancel()
	for {
		stirred := v.stirred.Next()
		if holds() {
			return true
		}
		select {
		case <-stirred:
		case <-time.After(agent.Frame):
		case <-ctx.Done():
			return false
		}
	}
}

// look brings the pane's status up to date. With thorough it reads a dialog anew even if the pane has to be enlarged for that.
func (v *visit) look(thorough bool) {
	v.set.mu.Lock()
	v.lookDue = time.Time{}
	known := v.program
	v.set.mu.Unlock()
	own, group := v.terminal.Groups()
	if known.ended || own == 0 {
		return
	}
	var title string
	v.terminal.Inspect(func(s *screen.Screen) { title = s.Title() })

	next := known.sight
	next.at = time.Now()
	if next.owner != 0 && next.owner != own && hasEnded(next.owner) {
		v.forgetOwner(title)
		return
	}
	if title == next.deadTitle {
		title = ""
	}
	signed := agent.BySigns(known.report.App, title)
	next.identify(own, group, known, signed)
	if next.ownerIs != nil {
		next.profile = next.ownerIs
	} else if next.profile == nil || next.profile.State == nil || next.profile.State(agent.Screen{Title: title}) == "" {
		next.profile = signed
	}
	if next.profile == nil {
		next.reading = reading{}
	} else if !next.isBehind {
		next.reading = v.readScreen(known, next, thorough)
	}
	if next.claude.process != nil {
		next.claude.read(known.report)
	}
	v.keep(known, next, own)
}

// keep makes a sight the pane's, unless the process has been replaced meanwhile.
func (v *visit) keep(before program, next sight, own int) {
	v.set.mu.Lock()
	defer v.set.mu.Unlock()
	if v.ended || v.sight.at != before.sight.at {
		return
	}
	if v.report.State == "" && next.state != v.sight.state {
		v.turns++
		v.reportedAt = next.at
		v.input.turnDue = time.Time{}
	}
	v.sight = next
	if next.owner != 0 && next.owner != own {
		v.lookInLocked(agent.IdleLook)
	}
	if next.lookAgain {
		v.lookInLocked(agent.Reaction)
	}
	v.updateLocked()
}

func hasEnded(pid int) bool { return len(procinfo.Args(pid)) == 0 }

// identify finds the process whose state the pane has: a known agent, or else the job that has the terminal when a state comes.
func (s *sight) identify(own, group int, known program, signed *agent.Profile) {
	argv := procinfo.Args(group)
	s.atShell = agent.IsInteractiveShell(argv)
	if s.ownerIs != nil {
		ownersGroup, _ := syscall.Getpgid(s.owner) // the next look finds one that has ended
		s.isBehind = ownersGroup != group
		if !s.isBehind || agent.ByArgs(argv) == nil {
			return
		}
	}
	pid := group
	profile := agent.ByArgs(argv)
	if profile == nil && signed != nil && time.Since(s.searchedAt) > agent.IdleLook {
		s.searchedAt = time.Now()
		pid, argv, profile = findAgent(own, group)
	}
	switch {
	case profile != nil:
		if s.ownerIs != nil {
			*s = sight{at: s.at}
		}
		s.foreground = foreground{owner: pid, ownerIs: profile}
		if profile == &agent.Claude {
			s.claude.process = conversation.NewProcess(pid, argv)
		}
	case s.owner != 0 && s.owner != own && known.reportedAt.Before(known.sight.at):
	case len(argv) > 0 && !s.atShell && (known.report.State != "" || signed != nil):
		s.owner = group
	}
}

// findAgent looks below a wrapper, such as a script, for the agent that it has started.
func findAgent(own, group int) (pid int, argv []string, profile *agent.Profile) {
	for _, pid := range slices.Sorted(slices.Values(procinfo.Sessions([]int{own})[own])) {
		itsGroup, _ := syscall.Getpgid(pid) // one that has ended is in none
		argv := procinfo.Args(pid)
		if profile := agent.ByArgs(argv); profile != nil && itsGroup == group {
			return pid, argv, profile
		}
	}
	return group, procinfo.Args(group), nil
}

// forgetOwner ends the state of a program that has ended below a shell.
func (v *visit) forgetOwner(title string) {
	v.terminal.Inspect(func(s *screen.Screen) {
		s.Agent().Reset()
		s.Agent().TakeChanges()
		v.set.mu.Lock()
		defer v.set.mu.Unlock()
		if v.ended {
			return
		}
		gone := v.program
		v.program = program{turns: gone.turns + 1, input: input{at: gone.input.at}, rangAt: gone.rangAt}
		v.sight.deadTitle = title
		if gone.sight.ownerIs != nil {
			v.quit = gone.sight.ownerIs.Name
			v.set.failWaitersLocked(v.Pane, quitError(v.quit))
		}
		v.updateLocked()
	})
}

// read reads the files that bear on this report.
func (c *claudeFiles) read(report agentstate.Report) {
	hasTasks := len(report.Tasks) > 0
	if hasTasks || report.State == agentstate.Blocked || report.State == agentstate.Done {
		c.turn = c.process.LatestTurn()
	}
	if agent.SortClaudeTasks(report.Tasks).Teammates > 0 {
		c.team = c.process.ReadTeam()
	}
}
