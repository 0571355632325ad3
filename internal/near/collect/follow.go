package collect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

const (
	// followPeriod is how often a followed host is asked for more.
	followPeriod = time.Second
	// refusedPause follows a failure that only a person can mend, so that a host does not count the logins against the user.
	refusedPause = 5 * time.Minute
	// writeGrace is how long a daemon may take to store an entry that it has numbered.
	writeGrace = 200 * time.Millisecond
)

// Copier puts what a detached workspace does into its audit log. It never prompts, and takes nothing from the host:
// the next attach checks the same entries again, and only then acts on them. It is not safe for concurrent use.
type Copier struct {
	Folder state.Folder
	// Options is called for each new connection.
	Options func(state.Workspace) Options

	options Options
	conn    *link.Conn
}

// Close ends the connection, if there is one.
func (c *Copier) Close() {
	if c.conn != nil {
		c.conn.Close(wire.CloseTimeout)
		c.conn = nil
	}
}

// Follow calls CatchUp until ctx ends, and gives report each result.
func (c *Copier) Follow(ctx context.Context, report func(error)) {
	var backoff wire.Backoff
	for pause := followPeriod; syncutil.Sleep(ctx, pause); {
		err := c.CatchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		report(err)
		switch {
		case err == nil:
			pause, backoff = followPeriod, wire.Backoff{}
		case transport.Permanent(err):
			pause = refusedPause
		default:
			pause = max(backoff.Next(), followPeriod)
		}
	}
}

// CatchUp copies what is new. An error says why the log may be behind.
func (c *Copier) CatchUp(ctx context.Context) error {
	stored, err := c.Folder.Load()
	if err != nil || stored.Daemon == "" {
		c.Close()
		return err
	}
	if status, err := client.ProxyStatus(c.Folder.Name); err == nil {
		c.Close()
		if !status.Attached {
			return errors.New("it is attached here, but has lost its connection to the host")
		}
		return nil
	}
	known, err := audit.Summarize(c.Folder.Path, stored.Daemon)
	if err != nil || known.Ended {
		c.Close()
		return err
	}
	running, err := c.copy(ctx, stored, &known)
	if err != nil || running == nil || running.Daemon != stored.Daemon {
		c.Close()
		return err
	}
	if !running.Attached && running.Last > known.Highest && syncutil.Sleep(ctx, writeGrace) {
		_, err = c.copy(ctx, stored, &known)
	}
	switch {
	case err != nil:
		c.Close()
		return err
	case running.Attached:
		return errors.New("it is attached elsewhere, and its records go to that computer's log")
	case running.Last > known.Highest:
		return fmt.Errorf("the host's entries %d to %d are not in its journal: they were lost, or collected elsewhere", known.Highest+1, running.Last)
	}
	return nil
}

// copy records what the host's journals have beyond known, brings that up to date, and describes the daemon that runs, if one does.
// It has a gate only meanwhile, since a proxy cannot write the log beside it.
func (c *Copier) copy(ctx context.Context, stored state.Workspace, known *audit.Summary) (running *wire.Status, err error) {
	if err := c.dial(ctx, stored); err != nil {
		return nil, err
	}
	undelivered := client.DeliverConfig(ctx, c.conn, c.Folder)
	collector, err := newCollector(c.options, true)
	if err != nil {
		return nil, err
	}
	found, err := collector.Fetch(ctx, c.conn, wire.Collection{Name: c.Folder.Name, Copy: true, Daemon: stored.Daemon, After: known.Highest})
	switch {
	case err != nil:
	case found.Running == nil:
		collector.NoteVanished("", found.Loss)
	case !found.Running.Older:
		collector.NoteVanished(found.Running.Daemon, found.Loss)
	}
	if err = errors.Join(err, collector.Gate.Close()); err != nil {
		return nil, err
	}
	if undelivered != nil && found.Running != nil && !found.Running.Attached {
		c.options.Console.Notice(undelivered.Error())
	}
	*known, err = audit.Summarize(c.Folder.Path, stored.Daemon)
	return found.Running, err
}

func (c *Copier) dial(ctx context.Context, stored state.Workspace) (err error) {
	if c.conn != nil {
		return nil
	}
	if stored.Masked {
		return errors.New("the way to its host holds a secret, so it was not stored")
	}
	c.options = c.Options(stored)
	ctx, cancel := context.WithTimeoutCause(ctx, wire.AnswerTimeout, fmt.Errorf("no answer within %s", wire.AnswerTimeout))
	defer cancel()
	c.conn, err = client.DialHost(ctx, transport.NewDialer(stored.Target, nil))
	if err == nil {
		c.conn.LimitSilence(wire.AnswerTimeout)
	}
	return err
}
