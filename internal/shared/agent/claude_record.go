package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Record is one line of a Claude Code transcript, as far as it is used.
type Record struct {
	Type string    `json:"type"`
	Time time.Time `json:"timestamp"`
	// Team and Agent are set in a teammate's messages.
	Team       string `json:"teamName"`
	Agent      string `json:"agentName"`
	IsMeta     bool   `json:"isMeta"`
	IsAPIError bool   `json:"isApiErrorMessage"`
	Message    struct {
		ID         string `json:"id"`
		StopReason string `json:"stop_reason"`
		Content    Blocks `json:"content"`
	} `json:"message"`

	// Subagent is the type of the subagent that wrote a reply.
	Subagent string `json:"attributionAgent"`
	// Permission and Denial stand beside a tool's result.
	Permission struct {
		Decision string `json:"decision"`
		Source   string `json:"source"`
	} `json:"permissionDecision"`
	Denial string `json:"toolDenialKind"`
	// CallID, Tool and Input are those of a record of the type "call-started".
	CallID string          `json:"toolUseId"`
	Tool   string          `json:"name"`
	Input  json.RawMessage `json:"input"`
}

// Blocks is the content of a message, which may be written as one string.
type Blocks []Block

// Block is text, a tool call or a tool's result.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// ID, Name and Input are a call's, and CallID says which call a result is for.
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	CallID  string          `json:"tool_use_id"`
	IsError bool            `json:"is_error"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(b))
	}
	*b = Blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

// Text returns the record's text blocks, with a blank line between them.
func (r Record) Text() string {
	var texts []string
	for _, block := range r.Message.Content {
		if block.Type == "text" && block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// IsMessage reports whether the record is part of the talk with the model. A command that Claude Code runs by itself is not.
func (r Record) IsMessage() bool {
	if r.Type != "user" {
		return r.Type == "assistant"
	}
	text := r.Text()
	local := []string{"<command-name>", "<command-message>", "<local-command-", "<bash-"}
	return !r.IsMeta && !slices.ContainsFunc(local, func(tag string) bool { return strings.HasPrefix(text, tag) })
}

// Ending says how a turn ended.
type Ending int

// The endings.
const (
	NotEnded Ending = iota
	Finished
	Failed
	Interrupted
)

// Ending returns how the turn ended, if this message is its last.
func (r Record) Ending() Ending {
	switch reason := r.Message.StopReason; {
	case r.IsAPIError:
		return Failed
	case r.Type == "assistant" && reason != "" && reason != "tool_use" && reason != "pause_turn":
		return Finished
	case r.Type == "user" && strings.HasPrefix(r.Text(), "[Request interrupted by user"):
		return Interrupted
	}
	return NotEnded
}

// ToolInput returns what a call acts on: its command, path, URL or first question, or "" if it has none of
// those. description is the model's own word for it, which can tell two calls apart and says nothing true.
func (b Block) ToolInput() (input, description string) {
	var fields struct {
		Command     string `json:"command"`
		File        string `json:"file_path"`
		Notebook    string `json:"notebook_path"`
		URL         string `json:"url"`
		Description string `json:"description"`
		Questions   []struct {
			Question string `json:"question"`
		} `json:"questions"`
	}
	_ = json.Unmarshal(b.Input, &fields) // a field of another type stays empty
	if len(fields.Questions) > 0 {
		return fields.Questions[0].Question, ""
	}
	return cmp.Or(fields.Command, fields.File, fields.Notebook, fields.URL), fields.Description
}

// ClaudeTeammate returns the team and the name in a teammate's arguments. Both are empty for a lead.
func ClaudeTeammate(argv []string) (team, name string) {
	value := func(flag string) string {
		if at := slices.Index(argv, flag); at >= 0 && at+1 < len(argv) {
			return argv[at+1]
		}
		return ""
	}
	return value("--team-name"), value("--agent-name")
}

// ClaudeProjectFolder returns how the name starts of the folder that has the transcripts of a working directory.
func ClaudeProjectFolder(dir string) string {
	const longest = 200
	var name []byte
	for _, r := range dir {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			name = append(name, byte(r))
		case r > 0xffff: // JavaScript counts it as two
			name = append(name, "--"...)
		default:
			name = append(name, '-')
		}
	}
	return string(name[:min(len(name), longest)])
}
