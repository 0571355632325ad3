package proxy

import (
	"fmt"
	"time"

	"tethermux/internal/near/viewer"
)

// warnKeysLost puts the time in its text, since the same text would be shown only once.
func (d *display) warnKeysLost(certain bool) {
	outcome := "may have been lost"
	if certain {
		outcome = "were lost, as it came back too late"
	}
	d.warn(fmt.Errorf("%s: keys typed just before the connection dropped %s", time.Now().Format("15:04"), outcome))
}

func (d *display) reportInputInDoubt(local *localPane) {
	if local.view.InputInDoubt() {
		d.warnKeysLost(false)
	}
}

// leftover says what the viewer has left running, after close.
func (d *display) leftover() string {
	if leaver, ok := d.viewer.Backend.(viewer.Leaver); ok {
		return leaver.Leftover()
	}
	return ""
}
