// Package upward tells a terminal the states of panes in the Program Status Protocol (OSC 7501), so that one which
// reads it needs no driver. Every report is made here, from cleaned values; a program's own never reach the terminal.
package upward

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
)

// ClearAll withdraws every report on a terminal.
const ClearAll = "\x1b]7501;state=clear\x1b\\"

// The protocol allows a title 192 bytes and a message 2048, and a terminal may keep as few as 64 records.
const (
	maxTitle   = 40
	maxMessage = 400
	maxRecords = 64
)

// Records is what a terminal is told, by id. The id "" stands for the program that the terminal shows.
type Records map[string]string

// Add notes a pane's state, if it is one that its program has made known. The id must be our own.
func (r Records) Add(id, title string, status agentstate.Status) {
	status = status.Clean()
	if status.State == "" || status.Exited || len(r) >= maxRecords {
		return
	}
	record := "state=" + string(status.State)
	if status.State == agentstate.Blocked && status.Kind != "" {
		record += ":kind=" + string(status.Kind)
	}
	record += ":app=tethermux:title=" + encode(title, maxTitle)
	if status.Message != "" {
		record += ":msg=" + encode(status.Message, maxMessage)
	}
	r[id] = record
}

func encode(text string, characters int) string {
	return base64.StdEncoding.EncodeToString([]byte(fault.Cut(fault.Text(text), characters)))
}

// Since returns the sequences that bring a terminal from earlier records to these.
func (r Records) Since(earlier Records) string {
	var out strings.Builder
	report := func(id, record string) {
		if id != "" {
			record += ":id=" + id
		}
		out.WriteString("\x1b]7501;" + record + "\x1b\\")
	}
	if earlier[""] != "" && r[""] == "" { // clearing that record takes all the others with it
		out.WriteString(ClearAll)
		earlier = nil
	}
	for _, id := range slices.Sorted(maps.Keys(earlier)) {
		if r[id] == "" {
			report(id, "state=clear")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r)) {
		if r[id] != earlier[id] {
			report(id, r[id])
		}
	}
	return out.String()
}
