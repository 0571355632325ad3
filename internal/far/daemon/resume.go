package daemon

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/agents"
	"tethermux/internal/far/execs"
	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// resume takes a workspace over from the daemon before. If it fails, the keeper has all that it had, for another daemon to try.
func resume(children *proc.Children) (*Daemon, error) {
	d, panes, err := load(children)
	if err != nil {
		if dir, dirErr := login.StateDir(); dirErr == nil {
			log := newLogger(dir, "daemon", nil)
			log.failed(fmt.Errorf("%s cannot take its workspace over: %w", places.Program(), err))
			log.flush()
		}
		return nil, err
	}
	children.Serving()
	d.settle(panes)
	d.startReading()
	return d, nil
}

// load also returns the panes that have terminals but are not in the tmux model.
func load(children *proc.Children) (d *Daemon, strays []relay.SurfaceID, err error) {
	m, err := openMemory(children)
	if err != nil {
		return nil, nil, err
	}
	var from origin
	_, originErr := m.workspace.Load(originKey, from.archive)
	_, settingsErr := m.workspace.Load(settingsKey, m.settings.archive)
	if err := errors.Join(originErr, settingsErr); err != nil {
		return nil, nil, err
	}
	if d, err = newDaemon(from, m, children, false); err != nil {
		return nil, nil, err
	}
	d.log.catchCrashes()
	d.log.setDebug(m.settings.Debug)
	d.uplink.proxy = m.settings.Proxy
	listener, err := resumeListener(d.socket, children)
	if err != nil {
		return nil, nil, err
	}
	_, leadErr := m.workspace.Load(leadKey, d.lead.state.archive)
	if err := errors.Join(leadErr, d.admitter.Restore()); err != nil {
		return nil, nil, err
	}
	if deeds := m.gate.Get(deedsKey); deeds != nil {
		err = d.deeds.Restore(deeds)
	}
	d.follow(m.settings.Rules, m.settings.NearOn)
	terminals, panesErr := d.panes.Restore()
	for _, id := range terminals {
		d.alerts.queue.Observe(d.alertFor(id), nil)
	}
	if err := errors.Join(err, panesErr, m.recent.Load(d.archiveRecent)); err != nil {
		return nil, nil, err
	}
	// This comes last, since it is the first to save anything in this release's format.
	known, err := d.tmux.Restore(m.model.Load)
	if err != nil {
		return nil, nil, err
	}
	d.startUpkeep(listener)
	return d, slices.DeleteFunc(terminals, func(id relay.SurfaceID) bool { return slices.Contains(known, id) }), nil
}

func resumeListener(path string, children *proc.Children) (*sock.Listener, error) {
	files := children.Take(keeper.Socket)
	if len(files) == 0 {
		return nil, errors.New("the keeper has no socket")
	}
	defer keeper.CloseAll(files)
	listener, err := keeper.Listener(files[0])
	if err != nil {
		return nil, err
	}
	return sock.ResumeListener(path, listener), nil
}

func (d *Daemon) alertFor(id relay.SurfaceID) alert.Alert {
	var p wire.Pane
	d.panes.Get(id).Describe(&p)
	return alertOf(agents.Change{Pane: id, Name: p.Name, Status: p.Agent})
}

// settle finishes what the daemon before left half done, and tells of the change of daemons.
func (d *Daemon) settle(strays []relay.SurfaceID) {
	d.admitter.Settle(func(id relay.SurfaceID) (relay.Run, bool) { return d.panes.Run(id), d.panes.Get(id) != nil })
	d.recordTakeOver()
	for _, id := range strays {
		d.panes.Get(id).Close()
	}
	for _, key := range d.spawner.KeptJobs() {
		if strings.HasPrefix(key, execs.KeyPrefix) {
			d.jobs.Go(execs.HangUp(key, d.spawner.AdoptJob))
			continue
		}
		wait := d.spawner.AdoptJob(shimapi.Job{Key: key, From: shimapi.Origin{Caller: relay.NoSurface}})
		d.jobs.Go(func() { _, _ = wait(d.life) }) // Nobody is left who waits for its status.
	}
	d.spawner.EndUnclaimed()
	d.panes.ResumeInput()
	for _, id := range d.alerts.toFollow {
		if d.panes.Get(id) != nil {
			d.alerts.followUp(context.WithoutCancel(d.life), d.alertFor(id))
		}
	}
	if d.leadFailed() {
		d.closeOnInterrupt(d.lead.get().pane)
	}
	if d.pipes.Headless { // Its streams ended with the daemon before, and it must not run on unseen.
		_ = d.tmux.Kill(relay.NoSurface) // It fails only once the server is closed.
	}
}

func (d *Daemon) recordTakeOver() {
	e := admit.Outcome(wire.Restarted, relay.NoSurface, new(d.spawner.Before.Status()))
	e.Detail = "the daemon " + describeExit(*d.spawner.Before) + ", and another took its place"
	isUpgrade := false
	d.memory.change(func(s *settings) {
		if isUpgrade = s.Successor != nil && s.Successor.Program == places.Program(); isUpgrade {
			e = admit.Outcome(wire.Upgraded, relay.NoSurface, nil)
			e.Detail = fmt.Sprintf("from %s to %s", s.Release, s.Successor.Release)
			s.Release, s.Successor = s.Successor.Release, nil
		}
	})
	d.admitter.Record(e)
	if !isUpgrade && d.memory.current().Successor == nil {
		d.uplink.warn(fmt.Sprintf("the workspace's daemon %s and was started again, with all of its panes; see %s on the host",
			describeExit(*d.spawner.Before), filepath.Join(d.log.dir, places.CrashLog)))
	}
}

// describeExit completes a sentence about a process.
func describeExit(exit shimapi.Exit) string {
	if exit.ForMemory {
		return "was killed for memory"
	}
	return fmt.Sprintf("exited with status %d", exit.Status())
}
