package view

import "time"

// flash is a banner that lasts for a time, and is drawn again after each painting meanwhile.
type flash struct {
	lines    []string
	duration time.Duration
	ended    func()
	// isList is set if Escape closes it.
	isList bool
	// timer is nil until the flash has been drawn.
	timer *time.Timer
}

// Flash covers the top rows with lines of text, in place of any earlier flash. Its time starts once it is drawn,
// which is after any painting that is under way. Then ended is called, to have the pane painted again.
func (v *View) Flash(duration time.Duration, ended func(), lines ...string) {
	v.showFlash(&flash{lines: lines, duration: duration, ended: ended})
}

// List is Flash for lines that the user has asked for. Escape closes them, and does not reach the pane, where it would interrupt an agent.
func (v *View) List(duration time.Duration, ended func(), lines ...string) {
	v.showFlash(&flash{lines: lines, duration: duration, ended: ended, isList: true})
}

// closeList ends a List early, and reports whether one was showing.
func (v *View) closeList() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	isShowing := v.flash != nil && v.flash.isList && v.flash.timer != nil
	if isShowing {
		v.flash.timer.Reset(0)
	}
	return isShowing
}

func (v *View) showFlash(f *flash) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flash.stop()
	v.flash = f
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
