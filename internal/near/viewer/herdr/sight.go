package herdr

import (
	"context"
	"slices"

	"tethermux/internal/near/viewer"
)

// Look implements viewer.Looker. herdr shows the tab of the focused pane.
func (v *Viewer) Look(ctx context.Context) (viewer.Sight[string], error) {
	sight := viewer.NewSight[string]()
	now, err := v.refresh(ctx)
	if err != nil {
		return sight, err
	}
	i := slices.IndexFunc(now.Panes, func(p paneInfo) bool { return p.PaneID == now.FocusedPaneID })
	if i < 0 {
		return sight, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for local, p := range v.panes {
		sight.Hidden[local] = p.TabID != now.Panes[i].TabID
		sight.Focused[local] = p.PaneID == now.FocusedPaneID
	}
	return sight, nil
}
