package mockapi

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// thinking is long enough for a test to see an agent at work.
const thinking = time.Second

var shellOrder = regexp.MustCompile(`mock:(?:shell ([\w ./-]+)|chat)`)

// dialect is how one vendor's streaming API words a reply.
type dialect struct {
	// result occurs in a request once a tool has been answered, and tools in one that offers the shell.
	result, tools string
	say, run      func(string) []string
}

// Others serves the APIs of Codex, Gemini CLI and opencode. The prompt "mock:shell COMMAND" has the
// agent run the command, and "mock:chat" has it only reply. Either turn ends with "all finished".
func Others() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", dialect{
		result: `"function_call_output"`, tools: `"exec_command"`,
		say: func(text string) []string {
			return responseOf(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + encode(text) + `}]}`)
		},
		run: func(command string) []string {
			arguments := `{"sandbox_permissions":"require_escalated","justification":"Run the unit tests","cmd":` + encode(command) + `}`
			return responseOf(`{"type":"function_call","name":"exec_command","call_id":"` + rand.Text() + `","arguments":` + encode(arguments) + `}`)
		},
	})
	mux.Handle("POST /v1beta/models/", dialect{
		result: `"functionResponse"`, tools: `"name":"run_shell_command"`,
		say: func(text string) []string { return candidateOf(`{"text":` + encode(text) + `}`) },
		run: func(command string) []string {
			return candidateOf(`{"functionCall":{"name":"run_shell_command","args":{"command":` + encode(command) + `}}}`)
		},
	})
	mux.Handle("POST /v1/chat/completions", dialect{
		result: `"role":"tool"`, tools: `"name":"bash"`,
		say: func(text string) []string { return completionOf(`"content":`+encode(text), "stop") },
		run: func(command string) []string {
			arguments := `{"description":"Run the unit tests","command":` + encode(command) + `}`
			return completionOf(`"tool_calls":[{"index":0,"id":"`+rand.Text()+`","type":"function","function":{"name":"bash","arguments":`+encode(arguments)+`}}]`, "tool_calls")
		},
	})
	return mux
}

func responseOf(item string) []string {
	return []string{`{"type":"response.output_item.done","item":` + item + `}`, `{"type":"response.completed","response":{"id":"` + rand.Text() + `"}}`}
}

func candidateOf(part string) []string {
	return []string{`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + part + `]}}]}`}
}

func completionOf(delta, reason string) []string {
	return []string{`{"choices":[{"index":0,"finish_reason":"` + reason + `","delta":{"role":"assistant",` + delta + `}}]}`, "[DONE]"}
}

func (d dialect) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body) // a request that breaks off has no order
	events := d.say("noted")
	if orders := shellOrder.FindAllSubmatchIndex(request, -1); orders != nil && bytes.Contains(request, []byte(d.tools)) {
		time.Sleep(thinking)
		order := orders[len(orders)-1]
		events = d.say("all finished")
		if order[2] >= 0 && !bytes.Contains(request[order[1]:], []byte(d.result)) {
			events = d.run(strings.TrimSpace(string(request[order[2]:order[3]])))
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}
