package workspace

import (
	"maps"
	"slices"

	"tethermux/internal/shared/archive"
	"tethermux/shim/internal/options"
)

// Archive saves a model, or loads one into a model that New has just made. What has not been taken from it yet is left out.
func (m *Model) Archive(a *archive.Archive) {
	for _, store := range []**options.Store{&m.ServerOptions, &m.SessionOptions, &m.WindowOptions} {
		archive.Pointer(a, store, (*options.Store).Archive)
	}
	m.Env.archive(a)
	m.Buffers.archive(a)
	archive.Int(a, &m.NextSession, &m.nextWindow)
	archive.Int(a, &m.clock)
	sessions := slices.Collect(maps.Values(m.sessions))
	archive.Pointers(a, &sessions, m.archiveSession)
	m.ArchivePane(a, &m.Marked)
	if !a.Loading {
		return
	}
	for _, s := range sessions {
		m.sessions[s.ID] = s
		m.named[s.Name] = s
		for _, l := range s.Winlinks {
			m.windows[l.Window.ID] = l.Window
			for _, p := range l.Window.Panes {
				m.panes[p.ID] = p
				m.numbered[p.Number] = p
			}
		}
	}
}

// ArchiveSession saves or loads a pointer to one of the model's sessions, which may have ended.
func (m *Model) ArchiveSession(a *archive.Archive, s **Session) {
	archive.Pointer(a, s, m.archiveSession)
}

// ArchiveWindow is the same for a window.
func (m *Model) ArchiveWindow(a *archive.Archive, w **Window) { archive.Pointer(a, w, m.archiveWindow) }

// ArchivePane is the same for a pane.
func (m *Model) ArchivePane(a *archive.Archive, p **Pane) { archive.Pointer(a, p, m.archivePane) }

func (m *Model) archiveSession(s *Session, a *archive.Archive) {
	if a.Loading {
		s.model = m
		s.Env = Environment{}
	}
	archive.Int(a, &s.ID)
	archive.Int(a, &s.used)
	a.String(&s.Name, &s.Dir)
	a.Time(&s.Created, &s.Activity, &s.Attached, &s.Focus.At)
	archive.Pointer(a, &s.Options, (*options.Store).Archive)
	s.Env.archive(a)
	archive.Pointers(a, &s.Winlinks, m.archiveWinlink)
	archive.Pointers(a, &s.Recent, m.archiveWinlink)
	archive.Pointer(a, &s.Current, m.archiveWinlink)
	archive.Pointer(a, &s.Group, func(g *Group, a *archive.Archive) {
		a.String(&g.Name)
		archive.Pointers(a, &g.Sessions, m.archiveSession)
	})
	m.ArchivePane(a, &s.Focus.By)
	m.ArchivePane(a, &s.Focus.To)
}

func (m *Model) archiveWinlink(l *Winlink, a *archive.Archive) {
	archive.Int(a, &l.Index)
	a.Time(&l.Seen, &l.Announced[0], &l.Announced[1], &l.Announced[2])
	m.ArchiveSession(a, &l.Session)
	m.ArchiveWindow(a, &l.Window)
}

func (m *Model) archiveWindow(w *Window, a *archive.Archive) {
	if a.Loading {
		w.model = m
	}
	archive.Int(a, &w.ID, &w.ViewerID, &w.Cols, &w.Rows, &w.preset)
	a.String(&w.Name, &w.Previous, &w.status, &w.Borders.Plain, &w.Borders.Active)
	a.Bool(&w.Zoomed)
	a.Time(&w.Created, &w.Named, &w.Monitored)
	archive.Pointer(a, &w.Options, (*options.Store).Archive)
	archive.Pointers(a, &w.Winlinks, m.archiveWinlink)
	archive.Pointers(a, &w.Panes, m.archivePane)
	m.ArchivePane(a, &w.Active)
	m.ArchivePane(a, &w.Last)
	archive.Pointer(a, &w.Root, m.archiveCell)
}

func (m *Model) archivePane(p *Pane, a *archive.Archive) {
	archive.Int(a, &p.ID, &p.Number, &p.Beside)
	archive.Int(a, &p.X, &p.Y, &p.Cols, &p.Rows)
	archive.Int(a, &p.selected)
	a.String((*string)(&p.Direction), &p.Dir, &p.Borders.Plain, &p.Borders.Active)
	archive.Slice(a, &p.Command, a.Text)
	a.Bool(&p.InputOff)
	archive.Pointer(a, &p.Options, (*options.Store).Archive)
	m.ArchiveWindow(a, &p.Window)
	archive.Pointer(a, &p.cell, m.archiveCell)
}

func (m *Model) archiveCell(c *Cell, a *archive.Archive) {
	archive.Int(a, &c.X, &c.Y, &c.Cols, &c.Rows)
	archive.Int(a, &c.Axis)
	m.ArchivePane(a, &c.Pane)
	archive.Pointer(a, &c.parent, m.archiveCell)
	archive.Pointers(a, &c.Children, m.archiveCell)
}

func (e Environment) archive(a *archive.Archive) {
	archive.Map(a, &e, func(name *string, v *Variable) {
		a.String(name, &v.Value)
		a.Bool(&v.Removed, &v.Hidden, &v.Copied, &v.unset)
	})
}

func (b *Buffers) archive(a *archive.Archive) {
	archive.Int(a, &b.next)
	automatic := map[*Buffer]bool{}
	for e := b.automatic.Front(); e != nil; e = e.Next() {
		automatic[e.Value.(*Buffer)] = true
	}
	oldestFirst := slices.Collect(b.All())
	slices.Reverse(oldestFirst)
	archive.Pointers(a, &oldestFirst, func(buffer *Buffer, a *archive.Archive) {
		isAutomatic := automatic[buffer]
		a.Bool(&isAutomatic)
		a.String(&buffer.Name)
		a.Time(&buffer.Created)
		archive.Int(a, &buffer.SetBy)
		archive.Int(a, &buffer.Data.Len)
		archive.Slice(a, &buffer.Data.Parts, a.Text)
		if a.Loading {
			b.Set(buffer)
		}
		if a.Loading && isAutomatic {
			buffer.inAutomatic = b.automatic.PushFront(buffer)
		}
	})
}
