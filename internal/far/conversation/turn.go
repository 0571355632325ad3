package conversation

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/shared/agent"
)

const (
	// maxTail is how far back from its end a transcript is read, and maxRecord the longest line that counts.
	maxTail   = 64 << 20
	maxRecord = 8 << 20
	firstRead = 64 << 10
)

// Turn is where a conversation stands.
type Turn struct {
	// Transcript is the file that it was read from.
	Transcript string
	// At is the time of its last message, or zero if it has none.
	At     time.Time
	Ending agent.Ending
	// Said is the text of the model's last reply, and Waiting are that reply's calls that have no result yet.
	Said    string
	Waiting []agent.Block
}

// LatestTurn reads the end of the process's transcript, if that has changed. One that cannot be read has no messages.
func (p *Process) LatestTurn() Turn {
	path := p.Transcript()
	info, err := os.Stat(path)
	if err != nil {
		return Turn{}
	}
	if !os.SameFile(info, p.turnOf) || info.Size() != p.turnOf.Size() {
		p.turn = readTurn(path, false)
		p.turnOf = info
	}
	return p.turn
}

// LastMessage returns the last text that the model wrote, however many tool calls have followed it.
func LastMessage(path string) string { return readTurn(path, true).Said }

func readTurn(path string, needsText bool) (turn Turn) {
	turn.Transcript = path
	var reply string
	var texts, answered []string
	for record := range lastMessages(path) {
		if turn.At.IsZero() {
			turn.At = record.Time
			turn.Ending = record.Ending()
		}
		if record.Type == "assistant" && reply != "" && record.Message.ID != reply && (len(texts) > 0 || !needsText) {
			break
		}
		for _, block := range slices.Backward(record.Message.Content) {
			if block.Type == "tool_result" {
				answered = append(answered, block.CallID)
			} else if block.Type == "tool_use" && !slices.Contains(answered, block.ID) {
				turn.Waiting = append(turn.Waiting, block)
			}
		}
		if record.Type != "assistant" {
			continue
		}
		reply = record.Message.ID
		if text := record.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	slices.Reverse(turn.Waiting)
	slices.Reverse(texts)
	turn.Said = strings.Join(texts, "\n\n")
	return turn
}

// lastMessages yields a transcript's messages, the newest first.
func lastMessages(path string) iter.Seq[agent.Record] {
	return func(yield func(agent.Record) bool) {
		for line := range lastLines(path) {
			var record agent.Record
			if json.Unmarshal(line, &record) == nil && record.IsMessage() && !yield(record) {
				return
			}
		}
	}
}

// lastLines yields a file's lines from the last to the first. An agent may have put a pipe in the file's place, so opening it does not wait.
func lastLines(path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return
		}
		// unread is the end of a line whose start has not been read.
		var unread []byte
		for at := info.Size(); at > max(info.Size()-maxTail, 0); {
			size := min(at, int64(max(firstRead, len(unread))))
			at -= size
			unread = append(make([]byte, size, int(size)+len(unread)), unread...)
			if _, err := file.ReadAt(unread[:size], at); err != nil {
				return
			}
			for end := bytes.LastIndexByte(unread, '\n'); end >= 0; end = bytes.LastIndexByte(unread, '\n') {
				if !yield(unread[end+1:]) {
					return
				}
				unread = unread[:end]
			}
			if len(unread) > maxRecord {
				unread = nil // what comes before it is no JSON
			}
		}
		yield(unread)
	}
}
