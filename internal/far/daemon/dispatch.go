package daemon

import (
	"tethermux/internal/far/ports"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// features is what the daemon lists in its welcome.
var features = wire.Features{
	wire.FeatureDial, wire.FeatureListeners, wire.FeatureWatchPort,
	wire.FeatureRecovery,
	wire.FeatureLead,
	wire.FeatureResume,
	wire.FeatureServers,
	wire.FeatureAgents,
	wire.FeatureRules,
	wire.FeatureUploads,
	wire.FeaturePacing, wire.FeatureCompression,
}

// services serve the streams that near opens. They may block. Each one's feature is also in features.
func (d *Daemon) services() wire.Services {
	return wire.Services{
		wire.FeatureDial:      func(s *wire.Stream) error { return ports.Dial(s, d.uplink.warn) },
		wire.FeatureListeners: func(s *wire.Stream) error { return ports.List(s, d.workspace, d.spawner.PaneOf) },
		wire.FeatureWatchPort: ports.Watch,
		wire.FeatureUploads:   d.uploads.Serve,
		wire.FeatureAgents:    d.serveSideStream,
	}
}

// linkHandlers act on a link's frames; other kinds are skipped. They run on the goroutine that reads
// the link and so must not block. The payload is valid until they return. An error ends the link.
// A variable would be filled at the start of every tmux call.
func linkHandlers() [256]func(*Daemon, *link, wire.Frame) error {
	return [256]func(*Daemon, *link, wire.Frame) error{
		wire.KindPing:       (*Daemon).onPing,
		wire.KindVerdict:    withMessage((*Daemon).onVerdict),
		wire.KindDeskReply:  withMessage((*Daemon).onDeskReply),
		wire.KindAck:        (*Daemon).onAck,
		wire.KindQuarantine: (*Daemon).onQuarantine,
		wire.KindRules:      withMessage((*Daemon).onRules),
		wire.KindTraits:     withMessage((*Daemon).onTraits),
		wire.KindKill:       withMessage((*Daemon).onKill),
		wire.KindStatus:     (*Daemon).onStatus,

		wire.KindOpen:   withMessage((*Daemon).onOpen),
		wire.KindShut:   (*Daemon).onViewFrame,
		wire.KindResize: (*Daemon).onViewFrame,
		wire.KindInput:  (*Daemon).onViewFrame,
		wire.KindCredit: (*Daemon).onViewFrame,

		wire.KindFlow:    withMessage((*Daemon).onFlow),
		wire.KindReceipt: (*Daemon).onReceipt,
		wire.KindSight:   withMessage((*Daemon).onSight),

		wire.KindPipeData: (*Daemon).onPipeFrame,
		wire.KindPipeAck:  (*Daemon).onPipeFrame,
		wire.KindStop:     (*Daemon).onPipeFrame,
	}
}

// socketHandlers serve a connection to the daemon's socket, by the kind of its first frame.
// They may block. The connection is closed when they return.
var socketHandlers = [256]func(*Daemon, client, wire.Frame){
	wire.KindInvoke:      (*Daemon).onInvoke,
	wire.KindRoute:       (*Daemon).onRoute,
	wire.KindCall:        (*Daemon).onCall,
	wire.KindBrowse:      (*Daemon).onBrowse,
	wire.KindRestartLead: (*Daemon).onRestartLead,
	wire.KindAdopt:       (*Daemon).onAdopt,
	wire.KindStatus:      (*Daemon).onSocketStatus,
	wire.KindKill:        (*Daemon).onSocketKill,
	wire.KindSide:        (*Daemon).onSide,
	wire.KindWatch:       (*Daemon).onWatch,
}

// withMessage adapts a handler that wants a frame's stream and its JSON.
func withMessage[T any](handle func(d *Daemon, l *link, stream uint32, message T)) func(*Daemon, *link, wire.Frame) error {
	return func(d *Daemon, l *link, f wire.Frame) error {
		message, err := wire.Parse[T](f)
		if err == nil {
			handle(d, l, f.Stream, message)
		}
		return err
	}
}

// answerLater sends a frame on a stream once it is made, off the goroutine that reads the link.
func (d *Daemon) answerLater(l *link, stream uint32, answer func() wire.Frame) {
	go func() {
		defer d.log.recoverFrom("left a request unanswered")
		f := answer()
		f.Stream = stream
		l.conn.Send(f)
	}()
}

func (d *Daemon) onPing(l *link, f wire.Frame) error {
	l.conn.Send(wire.Frame{Kind: wire.KindPong, Payload: f.Payload})
	d.upkeep.check()
	return nil
}

func (d *Daemon) onVerdict(l *link, _ uint32, verdict wire.Verdict) {
	syncutil.TrySend(l.verdicts, verdict) // nothing asks for a second one
}

func (d *Daemon) onAck(_ *link, f wire.Frame) error {
	number, _, err := f.Number()
	d.admitter.acknowledge(number)
	return err
}

func (d *Daemon) onQuarantine(_ *link, f wire.Frame) error {
	d.admitter.quarantine(f.Surface())
	return nil
}

func (d *Daemon) onTraits(l *link, _ uint32, traits screen.Traits) {
	d.panes.SetTraits(traits)
	if l.viewer != nil {
		l.viewer.TermType = traits.Name
		d.setViewer(l, l.viewer)
	}
}

// onKill may queue behind a call that waits for a verdict from this very link.
func (d *Daemon) onKill(l *link, stream uint32, order wire.Kill) {
	d.answerLater(l, stream, func() wire.Frame { return d.kill(order) })
}

func (d *Daemon) onStatus(l *link, f wire.Frame) error {
	d.answerLater(l, f.Stream, func() wire.Frame { return wire.Message(wire.KindStatus, 0, d.status()) })
	return nil
}

func (d *Daemon) onOpen(l *link, stream uint32, open wire.Open) {
	l.views.open(stream, d.panes.Get(open.Surface), open)
}

func (d *Daemon) onViewFrame(l *link, f wire.Frame) error { return l.views.handle(f) }

func (d *Daemon) onFlow(l *link, _ uint32, flow wire.Flow) { l.views.scheduler.start(flow) }

func (d *Daemon) onSight(l *link, _ uint32, sight wire.Sight) { l.views.setSight(sight) }

func (d *Daemon) onReceipt(l *link, f wire.Frame) error {
	err := l.conn.Receipt(f)
	l.views.scheduler.serve()
	return err
}

func (d *Daemon) onPipeFrame(_ *link, f wire.Frame) error { return d.pipes.Handle(f) }
