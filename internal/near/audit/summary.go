package audit

import (
	"encoding/json"
	"fmt"
	"strings"

	"tethermux/internal/shared/fault"
)

// summary is the last column of the full timeline. Our own words come before the host's, so that a cut takes only those.
func summary(r *Record) string {
	var parts words
	parts.add(r.Flag != "", "[flagged: "+r.Flag+"]")
	parts.add(r.Count > 1, fmt.Sprintf("[%d times]", r.Count))
	parts.add(r.Agent != "", r.Agent+":")
	parts.add(true, facts(r))
	if !r.HostTime.IsZero() {
		parts.add(true, "[collected "+shown(r.Time)+"]")
	}
	return parts.String()
}

// words are the parts of a line.
type words []string

func (w *words) add(when bool, text string) {
	if when && text != "" {
		*w = append(*w, text)
	}
}

func (w words) String() string { return strings.Join(w, " ") }

// facts are a record's own particulars.
func facts(r *Record) string {
	if r.Event == Tool {
		return callText(r)
	}
	var parts words
	if r.Count == 0 && !r.Until.IsZero() {
		parts.add(true, "["+stretch(r.From, r.Until)+"]")
	}
	parts.add(r.What == Answered, r.Decision)
	parts.add(r.Code != "", string(r.Code)+":")
	if r.Status != nil {
		parts.add(true, fmt.Sprintf("status %d", *r.Status))
	}
	parts.add(true, r.Detail)
	if r.What == Connect && r.Host != "" {
		parts.add(true, fmt.Sprintf("[%s to %s]", r.User, strings.TrimPrefix(r.Account+"@"+r.Host, "@")))
	}
	if r.Rules != nil && r.What != rotated {
		rules, _ := json.Marshal(r.Rules)
		parts.add(true, "[policy "+r.Policy+"]")
		parts.add(r.What == NewPolicy && r.Flag == "", string(rules))
	}
	parts.add(true, requestText(r))
	return parts.String()
}

// callText puts who decided before the input, which may be cut.
func callText(r *Record) string {
	var parts words
	parts.add(r.ApprovedBy != "", "[allowed by a "+r.ApprovedBy+"]")
	parts.add(r.RefusedBy != "", "[by a "+r.RefusedBy+"]")
	parts.add(r.Detail != "", "["+r.Detail+"]")
	parts.add(r.Subagent != "", "[subagent "+r.Subagent+"]")
	parts.add(true, r.Tool)
	parts.add(true, r.Input)
	return parts.String()
}

func requestText(r *Record) string {
	var parts words
	if len(r.Argv) > 0 {
		parts.add(true, "$ "+fault.ShellWords(r.Argv))
	}
	if len(r.RawParams) > 0 {
		parts = append(parts, beyondArgv(r)...)
	}
	return parts.String()
}

// beyondArgv gives what was typed or run where the arguments do not show it: it may come from a buffer, an option or a format.
func beyondArgv(r *Record) []string {
	if len(r.Argv) == 0 {
		return []string{string(r.RawParams)}
	}
	for _, word := range r.Argv {
		if strings.HasPrefix(word, "paste") || strings.HasPrefix(word, "source") || word == "-H" {
			return []string{string(r.RawParams)}
		}
	}
	launch := launchOf(r)
	var parts []string
	if !strings.Contains(strings.Join(r.Argv, " "), strings.Join(launch.Command, " ")) {
		parts = append(parts, "[runs "+fault.ShellWords(launch.Command)+"]")
	}
	if launch.Shell != "" {
		parts = append(parts, "[shell "+launch.Shell+"]")
	}
	if launch.Dir != "" {
		parts = append(parts, "[in "+launch.Dir+"]")
	}
	return parts
}
