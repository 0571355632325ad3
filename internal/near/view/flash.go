package view

import "time"

// flash is a banner that lasts for a time, and is drawn again after each painting meanwhile.
type flash struct {
	lines    []string
	duration time.Duration
	ended    func()
	// timer is nil until the flash has been drawn.
	timer *time.Timer
}

// Flash covers the top rows with lines of text, in place of any earlier flash. Its time starts once it is drawn,
// which is after any painting that is under way. Then ended is called, to have the pane painted again.
func (v *View) Flash(duration time.Duration, ended func(), lines ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flash.stop()
	v.flash = &flash{lines: lines, duration: duration, ended: ended}
	if !v.painting || !v.stream.isOpen() {
		v.drawFlashLocked()
	}
}

// EndFlash keeps a flash from being drawn again.
func (v *View) EndFlash() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flash.stop()
	v.flash = nil
}

// stop keeps a flash, which may be nil, from calling ended.
func (f *flash) stop() {
	if f != nil && f.timer != nil {
		f.timer.Stop()
	}
}

func (v *View) drawFlashLocked() {
	f := v.flash
	if f == nil {
		return
	}
	v.bannerLocked(f.lines)
	if f.timer != nil {
		return
	}
	f.timer = time.AfterFunc(f.duration, func() {
		v.mu.Lock()
		isCurrent := v.flash == f
		if isCurrent {
			v.flash = nil
		}
		v.mu.Unlock()
		if isCurrent {
			f.ended()
		}
	})
}
