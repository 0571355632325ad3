package agent

import "strings"

// ClaudeMode returns the permission mode that the footer shows, as --permission-mode takes it, or "" if it shows none.
// The transcript has a change of mode only with the next prompt, and --resume does not bring it back.
func ClaudeMode(s Screen) string {
	_, end, found := claudeBox(s)
	if !found {
		return ""
	}
	labels := [...][2]string{
		{"⏸ manual mode on", "default"}, {"? for shortcuts", "default"}, {"⏸ plan mode on", "plan"}, {"⏵⏵ accept edits on", "acceptEdits"},
		{"⏵⏵ auto mode on", "auto"}, {"⏵⏵ don't ask on", "dontAsk"}, {"⏵⏵ bypass permissions on", "bypassPermissions"},
	}
	for _, row := range s.Rows[end:] {
		for _, label := range labels {
			if strings.HasPrefix(strings.TrimSpace(row), label[0]) {
				return label[1]
			}
		}
	}
	return ""
}
