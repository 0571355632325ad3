package daemon

import (
	"cmp"
	"os"
	"path/filepath"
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
	d.noteConversationSoon(id)
}

// watchLead catches a change of permission mode, which shows only on the lead's screen.
func (d *Daemon) watchLead() {
	var lead wire.Pane
	id := d.lead.get().pane
	if t := d.panes.Get(id); t != nil {
		t.Describe(&lead)
	}
	if time.Since(time.Unix(lead.Active, 0)) <= sock.RestoreInterval+time.Second {
		d.noteConversationSoon(id)
	}
}

func (d *Daemon) noteConversationSoon(id relay.SurfaceID) {
	d.lead.update(func(l *leadState) {
		if id == l.pane && l.purpose.Kind == launch.KindClaude && !d.pipes.Open() && !l.noteDue {
			l.noteDue = true
			time.AfterFunc(agent.TranscriptLag, d.noteConversation)
		}
	})
}

// noteConversation keeps the lead's conversation and its permission mode where the next launch finds them after a reboot.
func (d *Daemon) noteConversation() {
	d.lead.noting.Lock()
	defer d.lead.noting.Unlock()
	lead := d.lead.update(func(l *leadState) { l.noteDue = false })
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

// forgetConversation has the next lead of this name start a new one.
func (d *Daemon) forgetConversation() {
	d.lead.noting.Lock()
	defer d.lead.noting.Unlock()
	if d.lead.get().purpose.Kind == launch.KindClaude {
		for _, path := range places.FilesIn(login.StateDirs(), places.Key(d.name), places.NoteSuffix) {
			os.Remove(path)
		}
	}
}
