package daemon

import (
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/far/conversation"
	"tethermux/internal/far/login"
	"tethermux/internal/shared/launch"
	"tethermux/relay"
)

// paneActed follows a change in a pane's title or state, which may mean that the lead is in another conversation.
// It never blocks.
func (d *Daemon) paneActed(id relay.SurfaceID) {
	d.updates.titleChanged(id)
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
		err = note.Save(filepath.Join(dir, key(d.name)+noteSuffix))
	}
	if err != nil {
		d.log.debugf("the lead's conversation was not noted: %v", err)
		return
	}
	d.lead.update(func(l *leadState) { l.noted = note })
}

// enterConversation makes a resumed Claude Code return to the conversation noted for the workspace, and
// returns a warning if it cannot be sure to. A Claude Code that is not resumed forgets the note.
func enterConversation(name string, spec launch.Spec, lead *login.Launch) (warnings []string) {
	var note conversation.Note
	var found bool
	for _, path := range filesIn(login.StateDirs(), key(name), noteSuffix) {
		if !found && spec.Resume {
			note, found = conversation.Load(path)
		} else if spec.Kind == launch.KindClaude && !spec.Resume {
			os.Remove(path)
		}
	}
	switch {
	case !spec.Resume:
	case !found:
		lead.Argv = append(lead.Argv, "--continue")
		return []string{"the lead's conversation is not known, so Claude Code continues the latest one in " + lead.Dir}
	case !note.HasTranscript(conversation.ConfigDir(lead.Env)):
		return []string{"Claude Code has nothing saved of the lead's conversation, so this is a new one"}
	default:
		lead.Argv = append(lead.Argv, "--resume", note.ID)
		if worktree := note.Worktree(); worktree != "" {
			lead.Dir = worktree
		}
	}
	return nil
}
