package agents

import (
	"context"
	"slices"

	"tethermux/internal/far/conversation"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// maxClosed is how many closed panes keep their last message within reach.
const maxClosed = 64

// closedPane names the transcript that a pane had.
type closedPane struct {
	id         relay.SurfaceID
	transcript string
}

func (s *Set) keepClosedLocked(p *Pane) {
	if path := p.sight.claude.turn.Transcript; path != "" {
		s.closed = append(slices.Delete(s.closed, 0, max(len(s.closed)+1-maxClosed, 0)), closedPane{p.id, path})
	}
}

// LastMessage returns the last thing that the agent of an open or lately closed pane said, from its transcript.
func (s *Set) LastMessage(ctx context.Context, id relay.SurfaceID) (string, error) {
	path, err := s.transcriptOf(ctx, id)
	if err != nil {
		return "", err
	}
	if path == "" {
		return "", fault.New("without --last, `read` prints the screen",
			"%s has no transcript: it runs no Claude Code, or that has had no prompt yet or was told to keep none", id)
	}
	return conversation.LastMessage(path), nil
}

func (s *Set) transcriptOf(ctx context.Context, id relay.SurfaceID) (path string, err error) {
	s.mu.Lock()
	p := s.panes[id]
	if at := slices.IndexFunc(s.closed, func(c closedPane) bool { return c.id == id }); at >= 0 {
		path = s.closed[at].transcript
	}
	s.mu.Unlock()
	if p == nil {
		return path, nil
	}
	v, err := p.visit(ctx)
	if err != nil {
		return "", err
	}
	defer v.end()
	v.look(false)
	files := v.known().sight.claude
	if files.process == nil {
		return files.turn.Transcript, nil // A process that ended under an earlier daemon has left only this.
	}
	return files.process.Transcript(), nil
}
