package kitty

import (
	"context"

	"tethermux/internal/near/viewer"
)

// Look implements viewer.Looker.
func (v *Viewer) Look(ctx context.Context) (viewer.Sight[string], error) {
	windows, err := v.list(ctx)
	sight := viewer.NewSight[string]()
	for id, w := range windows {
		sight.Hidden[id] = w.behindTab
		sight.Focused[id] = w.hasKeyboard
	}
	return sight, err
}
