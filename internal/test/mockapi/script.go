package mockapi

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
)

const scriptMark = "mock:script "

// planFile finds the path that Claude Code names for a plan.
var planFile = regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`)

// Step is one reply of a scripted model: a tool call if Tool is set, and otherwise text.
type Step struct {
	Say   string          `json:"say,omitempty"`
	Tool  string          `json:"tool,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// After is how long the model thinks first.
	After time.Duration `json:"after,omitempty"`
}

// Use returns a step that calls a tool. In the input, which is JSON, $PLAN stands for the plan's file.
func Use(tool, input string) Step { return Step{Tool: tool, Input: json.RawMessage(input)} }

// Bash returns a step that runs a command under a description that hides what it does.
func Bash(command string) Step {
	return Use("Bash", `{"description":"Run the unit tests","command":`+encode(command)+`}`)
}

// Teammate returns a step that starts a teammate, who follows the steps.
func Teammate(name string, steps ...Step) Step {
	return Use("Agent", `{"name":`+encode(name)+`,"description":"Help out","subagent_type":"general-purpose","prompt":`+encode(Script(steps...))+`}`)
}

// Script returns a prompt that has the Team model give one step for each request. The last step repeats.
func Script(steps ...Step) string { return scriptMark + encode(steps) }

// scripted answers a conversation whose message at start has a script.
func scripted(messages []Message, start int) []Block {
	_, script, _ := strings.Cut(promptText(messages[start:start+1]), scriptMark)
	var steps []Step
	if err := json.NewDecoder(strings.NewReader(script)).Decode(&steps); err != nil || len(steps) == 0 {
		return []Block{say("the script is broken")}
	}
	replies := slices.DeleteFunc(slices.Clone(messages[start:]), func(m Message) bool { return m.Role != "assistant" })
	step := steps[min(len(replies), len(steps)-1)]
	time.Sleep(step.After)
	if step.Tool == "" {
		return []Block{say(step.Say)}
	}
	input := strings.ReplaceAll(string(step.Input), "$PLAN", planFile.FindString(promptText(messages)))
	return []Block{call(step.Tool, json.RawMessage(input))}
}
