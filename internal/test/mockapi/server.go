// Package mockapi stands in for the Messages API, so that the real Claude Code can be tested
// with no account and no network.
package mockapi

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Key is the only API key that the mock accepts. It is no secret, and works nowhere else.
const Key = "dummy-key-that-only-the-mock-accepts"

// Request is as much of a Messages request as a Model needs.
type Request struct {
	Model    string    `json:"model"`
	Stream   bool      `json:"stream"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools"`
}

// Tool is one that the client offers.
type Tool struct {
	Name string `json:"name"`
}

// Message is one side's turn.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// Content is a list of blocks, which the API also lets a client write as one string.
type Content []Block

// UnmarshalJSON implements json.Unmarshaler.
func (c *Content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = Content{say(text)}
		return nil
	}
	return json.Unmarshal(data, (*[]Block)(c))
}

// Block is text, a tool call or a tool's result.
type Block struct {
	Type  string          `json:"type"`
	Text  string          `json:"text,omitempty"`
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

func say(text string) Block { return Block{Type: "text", Text: text} }

func call(tool string, input json.RawMessage) Block {
	return Block{Type: "tool_use", ID: "toolu_" + rand.Text(), Name: tool, Input: input}
}

// Model answers a conversation. With no blocks the answer never comes, and the client is left
// to give up.
type Model func(Request) []Block

// Handler serves a model.
func Handler(model Model) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"input_tokens":1}`)
	})
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if r.Header.Get("X-Api-Key") != Key {
			http.Error(w, "not the mock's key", http.StatusUnauthorized)
		} else if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if blocks := model(request); len(blocks) == 0 {
			<-r.Context().Done()
		} else {
			answer(w, request, blocks)
		}
	})
	return mux
}

func answer(w http.ResponseWriter, request Request, blocks []Block) {
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	reason := "end_turn"
	if blocks[len(blocks)-1].Type == "tool_use" {
		reason = "tool_use"
	}
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%s,%s`, rand.Text(), encode(request.Model), usage)
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{%s,"content":%s,"stop_reason":%q}`, head, encode(blocks), reason)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind string, fields ...string) {
		fmt.Fprintf(w, "event: %s\ndata: {%s}\n\n", kind, strings.Join(append(fields, `"type":"`+kind+`"`), ","))
	}
	event("message_start", `"message":{`+head+`,"content":[]}`)
	for i, block := range blocks {
		index := fmt.Sprintf(`"index":%d`, i)
		empty := `{"type":"text","text":""}`
		delta := `{"type":"text_delta","text":` + encode(block.Text) + `}`
		if block.Type == "tool_use" {
			delta = `{"type":"input_json_delta","partial_json":` + encode(string(block.Input)) + `}`
			block.Input = json.RawMessage("{}")
			empty = encode(block)
		}
		event("content_block_start", index, `"content_block":`+empty)
		event("content_block_delta", index, `"delta":`+delta)
		event("content_block_stop", index)
	}
	event("message_delta", `"delta":{"stop_reason":"`+reason+`"}`, usage)
	event("message_stop")
}

func encode[T string | Block | []Block | []Step](value T) string {
	data, _ := json.Marshal(value) // these types always encode
	return string(data)
}
