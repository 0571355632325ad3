//go:build unix

package main

import (
	"context"
	"fmt"
	"strings"

	"tethermux/internal/near/collect"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// readEnded prints a pane's last screen, from what this machine keeps of a workspace that has ended.
func (cmd readCmd) readEnded() error {
	name := cmd.Target.Name
	folder, w, err := reachable(name)
	if err == nil && w.Daemon != "" {
		err = collect.Ended(context.Background(), lastKnown(folder, w))
	}
	if err != nil {
		return err
	}
	screens, err := folder.Screens()
	if err != nil {
		return err
	}
	ended := wire.Status{Name: name}
	text := map[string]string{}
	for _, last := range screens {
		ended.Closed = append(ended.Closed, wire.Pane{ID: last.Pane, Name: last.Name, Lead: last.Lead})
		text[last.Pane.String()] = last.Text
	}
	pane, err := ended.Find(cmd.Target.pane())
	if err != nil {
		return fault.New("`tethermux attach "+name+"` shows those that are", "%s has ended, and no last screen of %s is kept", name, cmd.Target.pane())
	}
	lines := strings.Split(text[pane.ID.String()], "\n")
	if cmd.Lines > 0 {
		lines = lines[max(len(lines)-int(cmd.Lines), 0):]
	}
	_, err = fmt.Println(strings.Join(lines, "\n"))
	return err
}
