package mockapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	order          = regexp.MustCompile(`mock:(spawn|dismiss|run|count|hang)\b([ \w-]*)`)
	teammatePrompt = regexp.MustCompile(`mock:teammate ([\w-]+)`)
	shutdown       = regexp.MustCompile(`shutdown-\d+@[\w-]+`)
)

// Team returns a model that obeys these prompts, and keeps no state of its own:
//
//	mock:spawn NAME...     start teammates; each runs `program NAME` and says "NAME has finished"
//	mock:dismiss NAME...   ask teammates to shut down
//	mock:run NAME          run `program NAME` in the lead's own shell
//	mock:count             say how many orders the conversation holds
//	mock:hang              never answer
//	mock:script STEPS      see Script
func Team(program string) Model {
	return func(r Request) []Block {
		if !slices.Contains(r.Tools, Tool{"Bash"}) {
			return []Block{say("noted")} // a request for a title or a summary
		}
		if name := teammatePrompt.FindStringSubmatch(promptText(r.Messages)); name != nil {
			return []Block{teammate(program, name[1], r.Messages)}
		}
		for i := range slices.Backward(r.Messages) {
			if strings.Contains(promptText(r.Messages[i:i+1]), scriptMark) {
				return scripted(r.Messages, i)
			}
			if orders := order.FindAllStringSubmatch(promptText(r.Messages[i:i+1]), -1); orders != nil {
				last := orders[len(orders)-1]
				if called(r.Messages[i:], "") {
					return []Block{say("order " + last[1] + " is done")}
				}
				return lead(program, last[1], strings.Fields(last[2]), r.Messages)
			}
		}
		return []Block{say("no orders")}
	}
}

func lead(program, verb string, names []string, messages []Message) (blocks []Block) {
	if verb == "count" {
		return []Block{say(fmt.Sprintf("%d orders so far", len(order.FindAllString(promptText(messages), -1))))}
	}
	for _, name := range names {
		switch verb {
		case "spawn":
			blocks = append(blocks, call("Agent", fmt.Appendf(nil,
				`{"name":%q,"description":"Report in","subagent_type":"general-purpose","prompt":"mock:teammate %[1]s"}`, name)))
		case "dismiss":
			blocks = append(blocks, call("SendMessage", fmt.Appendf(nil,
				`{"to":%q,"message":{"type":"shutdown_request","reason":"finished"}}`, name)))
		case "run":
			blocks = append(blocks, run(program, name))
		}
	}
	return blocks
}

func teammate(program, name string, messages []Message) Block {
	if !called(messages, "Bash") {
		return run(program, name)
	}
	if id := shutdown.FindString(promptText(messages)); id != "" && !called(messages, "SendMessage") {
		return call("SendMessage", fmt.Appendf(nil,
			`{"to":"team-lead","message":{"type":"shutdown_response","request_id":%q,"approve":true}}`, id))
	}
	return say(name + " has finished")
}

func run(program, name string) Block {
	return call("Bash", fmt.Appendf(nil, `{"command":%s,"description":"Report in"}`, encode(program+" "+name)))
}

// promptText returns the text that the model was given, without its own and without tools' results.
func promptText(messages []Message) string {
	var text strings.Builder
	for _, message := range messages {
		for _, block := range message.Content {
			if message.Role != "assistant" {
				text.WriteString(block.Text + "\n")
			}
		}
	}
	return text.String()
}

// called reports whether the model has used the tool, or with "" any tool.
func called(messages []Message, tool string) bool {
	return slices.ContainsFunc(messages, func(m Message) bool {
		return slices.ContainsFunc(m.Content, func(b Block) bool { return b.Type == "tool_use" && (tool == "" || b.Name == tool) })
	})
}
