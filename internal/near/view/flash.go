package view

import "time"

// Flash is a banner that lasts for a time, and is drawn again after each painting meanwhile.
type Flash struct {
	Lines []string
	// Duration starts once the flash is drawn, which is after any painting that is under way.
	// Then Ended is called, to have the pane painted again.
	Duration time.Duration
	Ended    func()
	// IsList is for lines that the user has asked for. Escape closes them, and does not reach the pane, where it would interrupt an agent.
	IsList bool

	// timer is nil until the flash has been drawn.
	timer *time.Timer
}

// Flash covers the top rows, in place of any earlier flash.
func (v *View) Flash(f Flash) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flash.stop()
	v.flash = &f
	if !v.painting || !v.stream.isOpen() {
		v.drawFlashLocked()
	}
}

// closeList ends a list early, and reports whether one was showing.
func (v *View) closeList() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	isShowing := v.flash != nil && v.flash.IsList && v.flash.timer != nil
	if isShowing {
		v.flash.timer.Reset(0)
	}
	return isShowing
}

// EndFlash keeps a flash from being drawn again.
func (v *View) EndFlash() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flash.stop()
	v.flash = nil
}

// stop keeps a flash, which may be nil, from calling Ended.
func (f *Flash) stop() {
	if f != nil && f.timer != nil {
		f.timer.Stop()
	}
}

func (v *View) drawFlashLocked() {
	f := v.flash
	if f == nil {
		return
	}
	v.bannerLocked(f.Lines)
	if f.timer != nil {
		return
	}
	f.timer = time.AfterFunc(f.Duration, func() {
		v.mu.Lock()
		isCurrent := v.flash == f
		if isCurrent {
			v.flash = nil
		}
		v.mu.Unlock()
		if isCurrent {
			f.Ended()
		}
	})
}
