package transcript

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/conversation"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/procinfo"
	"tethermux/relay"
)

const (
	// maxSessions is how many of a process's conversations are followed, and maxSubagents how many files in each.
	maxSessions  = 8
	maxSubagents = 4096
)

// follower follows the transcripts of one process.
type follower struct {
	Pane    relay.SurfaceID       `json:"pane"`
	Process *conversation.Process `json:"process"`
	// Since is the time before which the records of a conversation that it enters now are not its own.
	Since    time.Time  `json:"since"`
	Sessions []*session `json:"sessions,omitempty"`
	Calls    calls      `json:"calls"`
	// Headless is set for a run that reports no state, and Ended once the process is gone.
	Headless bool `json:"headless,omitempty"`
	Ended    bool `json:"ended,omitempty"`

	// active is when it last showed a sign of work. announced is when it made its first call of tmux, if that was seen.
	active, announced time.Time
}

// newFollower returns nil unless the process is Claude Code: by its name, a teammate's arguments or a note of its conversation.
func newFollower(pane relay.SurfaceID, pid int) *follower {
	argv := procinfo.Args(pid)
	process := conversation.NewProcess(pid, argv)
	if agent.ByArgs(argv) != &agent.Claude && process.Team == "" && process.Transcript() == "" {
		return nil
	}
	return &follower{Pane: pane, Process: process, Since: process.Started, Headless: agent.ClaudeIsHeadless(argv), active: time.Now()}
}

// nextLook returns how soon its files should be looked at again.
func (f *follower) nextLook(now time.Time) time.Duration {
	// A run that resumes a conversation first notes a new one, which never gets a transcript.
	awaitsNote := f.Process.Session == "" || f.Headless && len(f.Sessions) == 0
	switch {
	case f.Process.Name == "" && awaitsNote && now.Sub(f.announced) < agent.Launch:
		return agent.NoteLook
	case now.Sub(f.active) < agent.StaysActive:
		return agent.BusyLook
	}
	return agent.IdleLook
}

// session is a conversation's own transcript and those of its subagents.
type session struct {
	Main      file             `json:"main"`
	Subagents map[string]*file `json:"subagents,omitempty"`
	// listed is the time that the subagents' folder had when it was last listed.
	listed time.Time
}

func (f *follower) event(what What, detail string) Event {
	return Event{What: what, Pane: f.Pane, Agent: cmp.Or(word(f.Process.Name), leadName), Detail: detail}
}

// look finds the files that are new. Unless it is thorough, it trusts folders' times.
func (f *follower) look(all *sessions, now time.Time, thorough bool) {
	if path := f.Process.Transcript(); path != "" {
		if s := all.take(path, f.Since); s != nil {
			f.Sessions = append(f.Sessions, s)
		}
	}
	if len(f.Sessions) > maxSessions {
		all.release(f.Sessions[0])
		f.Sessions = f.Sessions[1:]
	}
	// A conversation that is resumed from inside may have been used by another process since this one started.
	if since := now.Add(-agent.LatestRecord); len(f.Sessions) > 0 && since.After(f.Since) {
		f.Since = since
	}
	for _, s := range f.Sessions {
		s.findSubagents(now, thorough)
	}
}

func (s *session) findSubagents(now time.Time, thorough bool) {
	folder := filepath.Join(strings.TrimSuffix(s.Main.Path, ".jsonl"), "subagents")
	info, err := os.Stat(folder)
	if err != nil || !thorough && info.ModTime().Equal(s.listed) {
		return
	}
	s.listed = info.ModTime()
	if s.Subagents == nil {
		s.Subagents = map[string]*file{}
	}
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // what cannot be listed has no files
		if len(s.Subagents) >= maxSubagents {
			return fs.SkipAll
		}
		if filepath.Ext(path) == ".jsonl" && s.Subagents[path] == nil {
			s.Subagents[path] = &file{Path: path, Since: s.Main.Since, grew: now}
		}
		return nil
	})
}

// files returns the session's own transcript and then its subagents'.
func (s *session) files() []*file {
	files := []*file{&s.Main}
	for _, path := range slices.Sorted(maps.Keys(s.Subagents)) {
		files = append(files, s.Subagents[path])
	}
	return files
}

// read returns the events in the next slice of one file, and whether that has more.
func (f *follower) read(lines *lineReader, s *session, t *file) (events []Event, more bool) {
	from := f.event("", "")
	from.Session = strings.TrimSuffix(filepath.Base(s.Main.Path), ".jsonl")
	if t != &s.Main {
		from.Subagent = "unnamed"
	}
	more, err := t.read(lines, func(r *agent.Record, earlier bool) { events = f.Calls.read(events, r, from, earlier) })
	if t.grew.After(f.active) {
		f.active = t.grew
	}
	// A subagent's file may be cleaned away once it has been read.
	if err != nil && !t.troubled && (t == &s.Main || !errors.Is(err, fs.ErrNotExist)) {
		t.troubled = true
		events = append(events, f.event(Unread, "its transcript cannot be read: "+err.Error()))
	}
	return events, more
}

// behind returns how many bytes of its transcripts have not been looked at.
func (f *follower) behind() (bytes int64) {
	for _, s := range f.Sessions {
		for _, t := range s.files() {
			bytes += t.behind()
		}
	}
	return bytes
}
