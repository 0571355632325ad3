package daemon

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/conversation"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// paneActed follows a change in a pane's title or state, which may mean that the lead is in another conversation.
// It never blocks.
func (d *Daemon) paneActed(id relay.SurfaceID) {
	d.updates.titleChanged(id)
	d.deeds.Poke(id)
	d.notes.writeSoon(id)
}

// conversationNotes keeps the lead's conversation and its permission mode where the next launch finds them after a reboot.
type conversationNotes struct {
	daemon *Daemon
	// due is set while a write is waiting.
	due atomic.Bool
	// mu guards the note's file, and is taken before any other lock.
	mu sync.Mutex
}

// watchLead catches a change of permission mode, which shows only on the lead's screen.
func (n *conversationNotes) watchLead() {
	d := n.daemon
	var lead wire.Pane
	id := d.lead.get().pane
	if t := d.panes.Get(id); t != nil {
		t.Describe(&lead)
	}
	if time.Since(time.Unix(lead.Active, 0)) <= sock.RestoreInterval+time.Second {
		n.writeSoon(id)
	}
}

// writeSoon does nothing unless the pane is a Claude Code lead's. It never blocks.
func (n *conversationNotes) writeSoon(id relay.SurfaceID) {
	lead := n.daemon.lead.get()
	if id != lead.pane || lead.purpose.Kind != launch.KindClaude || n.daemon.pipes.Open() {
		return
	}
	if wasDue := n.due.Swap(true); !wasDue {
		time.AfterFunc(agent.TranscriptLag, n.write)
	}
}

func (n *conversationNotes) write() {
	d := n.daemon
	n.mu.Lock()
	defer n.mu.Unlock()
	n.due.Store(false)
	lead := d.lead.get()
	t := d.panes.Get(lead.pane)
	if t == nil || lead.purpose.Kind != launch.KindClaude {
		return
	}
	note, found := conversation.Find(lead.configDir, t.Info().PID)
	if !found {
		return
	}
	dir, err := login.StateDir()
	if err == nil {
		path := filepath.Join(dir, places.Key(d.name)+places.NoteSuffix)
		before, _ := conversation.Load(path) // The launch has left one that names no conversation yet.
		t.Inspect(func(s *screen.Screen) { note.Mode = cmp.Or(agent.ClaudeMode(agents.Capture(s)), before.Mode) })
		if note.Start = before.Start; note != before {
			err = note.Save(path)
		}
	}
	if err != nil {
		d.log.debugf("the lead's conversation was not noted: %v", err)
	}
}

// forget has the next lead of this name start a new one.
func (n *conversationNotes) forget() {
	d := n.daemon
	n.mu.Lock()
	defer n.mu.Unlock()
	if d.lead.get().purpose.Kind == launch.KindClaude {
		for _, path := range places.FilesIn(login.StateDirs(), places.Key(d.name), places.NoteSuffix) {
			os.Remove(path)
		}
	}
}
