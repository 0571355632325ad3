package daemon

import (
	"path/filepath"
	"time"

	"tethermux/internal/far/conversation"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/launch"
	"tethermux/relay"
)

// paneActed follows a change in a pane's title or state, which may mean that the lead is in another conversation.
// It never blocks.
func (d *Daemon) paneActed(id relay.SurfaceID) {
	d.updates.titleChanged(id)
	d.deeds.Poke(id)
	d.lead.update(func(l *leadState) {
		if id == l.pane && l.purpose.Kind == launch.KindClaude && !d.pipes.Open() && !l.noteDue {
			l.noteDue = true
			time.AfterFunc(noteDelay, d.noteConversation)
		}
	})
}

// noteConversation keeps the lead's conversation where `tethermux resume` finds it after a reboot.
func (d *Daemon) noteConversation() {
	lead := d.lead.update(func(l *leadState) { l.noteDue = false })
	t := d.panes.Get(lead.pane)
	if t == nil || lead.purpose.Kind != launch.KindClaude {
		return
	}
	note, found := conversation.Find(lead.configDir, t.Info().PID)
	if !found || note == lead.noted {
		return
	}
	dir, err := login.StateDir()
	if err == nil {
		err = note.Save(filepath.Join(dir, places.Key(d.name)+places.NoteSuffix))
	}
	if err != nil {
		d.log.debugf("the lead's conversation was not noted: %v", err)
		return
	}
	d.lead.update(func(l *leadState) { l.noted = note })
}
