package audit

import (
	"encoding/json"
	"fmt"
	"strings"

	"tethermux/relay"
)

// summary is the last column of the timeline. Our own words come before the far ones, which may be cut.
func summary(r *Record) string {
	var parts []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	add(r.Flag != "", "[flagged: "+r.Flag+"]")
	add(r.Count > 1, fmt.Sprintf("[%d times]", r.Count))
	if r.Count == 0 && !r.Until.IsZero() {
		parts = append(parts, "["+stretch(r.From, r.Until)+"]")
	}
	add(r.Code != "", string(r.Code)+":")
	if r.Status != nil {
		parts = append(parts, fmt.Sprintf("status %d", *r.Status))
	}
	add(r.Detail != "", r.Detail)
	add(r.What == Connect && r.Host != "", fmt.Sprintf("[%s to %s]", r.User, strings.TrimPrefix(r.Account+"@"+r.Host, "@")))
	if r.Rules != nil && r.What != rotated {
		rules, _ := json.Marshal(r.Rules)
		parts = append(parts, "[policy "+r.Policy+"]")
		add(r.What == NewPolicy && r.Flag == "", string(rules))
	}
	if len(r.Argv) > 0 {
		parts = append(parts, "$ "+shellWords(r.Argv))
	}
	if len(r.RawParams) > 0 {
		parts = append(parts, beyondArgv(r)...)
	}
	if !r.HostTime.IsZero() {
		parts = append(parts, "[collected "+shown(r.Time)+"]")
	}
	return strings.Join(parts, " ")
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
	var launch relay.Launch
	_ = json.Unmarshal(r.RawParams, &launch) // other methods have none of its members
	var parts []string
	if !strings.Contains(strings.Join(r.Argv, " "), strings.Join(launch.Command, " ")) {
		parts = append(parts, "[runs "+shellWords(launch.Command)+"]")
	}
	if launch.Shell != "" {
		parts = append(parts, "[shell "+launch.Shell+"]")
	}
	if launch.Dir != "" {
		parts = append(parts, "[in "+launch.Dir+"]")
	}
	return parts
}

func shellWords(argv []string) string {
	var line strings.Builder
	for i, word := range argv {
		if i > 0 {
			line.WriteByte(' ')
		}
		if word == "" || strings.ContainsAny(word, " \t\r\n'\"\\;&|<>()$`#*?") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line.WriteString(word)
	}
	return line.String()
}
