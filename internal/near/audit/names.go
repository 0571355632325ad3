package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"tethermux/internal/near/cells"
	"tethermux/relay"
)

const (
	leadName = "lead"
	// maxNames bounds what a host can make a reader remember.
	maxNames = 1 << 16
)

var agentFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--agent-name[ =]['"]?([^\s'"]+)`) })

// paneKey is one pane of all that a log has. Ids start again when a workspace's name is used again.
type paneKey struct {
	workspace relay.WorkspaceID
	id        string
}

type paneName struct {
	text string
	// agent is set if the name is an agent's own, which a title does not replace.
	agent bool
}

// names are what the panes of some logs are called, as the logs themselves tell.
type names struct {
	of map[paneKey]paneName
	// wanted is a name that a query asks for, and matching are the panes that have ever had it.
	wanted   string
	matching map[paneKey]bool
	found    bool
}

func newNames(wanted string) *names {
	return &names{of: map[paneKey]paneName{}, wanted: wanted, matching: map[paneKey]bool{}, found: wanted == leadName}
}

// readAll goes through a log beforehand, since a pane is opened before it is named.
func (n *names) readAll(dir string) error {
	c := cursor{dir: dir}
	defer c.close()
	for {
		line, err := c.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unreadable(dir, err)
		}
		n.learn(line)
	}
}

func (n *names) learn(line []byte) {
	key := func() paneKey {
		return paneKey{relay.WorkspaceID(field(line, "workspace_id")), string(field(line, "surface_id"))}
	}
	switch {
	case hasEvent(line, Tool):
		name := field(line, "agent")
		n.found = n.found || string(name) == n.wanted
		if field(line, "subagent") == nil {
			n.add(key(), paneName{string(name), true})
		}
	case !hasEvent(line, Decision):
	case string(field(line, "method")) == string(relay.MethodRename):
		var r struct {
			Decision string
			Params   relay.Rename
		}
		if json.Unmarshal(line, &r) == nil && r.Decision == Allow && (r.Params.Of == "" || r.Params.Of == "pane") {
			n.add(key(), paneName{text: r.Params.Title})
		}
	case bytes.Contains(line, []byte("--agent-name")):
		var r Record
		if json.Unmarshal(line, &r) == nil && r.Decision == Allow {
			n.add(key(), paneName{startedAgent(&r), true})
		}
	}
}

// startedAgent returns the name of the teammate that a request starts, or "".
func startedAgent(r *Record) string {
	if r.Method != relay.MethodSplit && r.Method != relay.MethodCreate && r.Method != relay.MethodRespawn {
		return ""
	}
	match := agentFlag().FindStringSubmatch(strings.Join(launchOf(r).Command, " "))
	if match == nil {
		return ""
	}
	return match[1]
}

func launchOf(r *Record) (launch relay.Launch) {
	_ = json.Unmarshal(r.RawParams, &launch) // A method that starts nothing leaves it empty.
	return launch
}

func (n *names) add(key paneKey, name paneName) {
	old, known := n.of[key]
	if name.text == "" || key.id == "" || !known && len(n.of) >= maxNames {
		return
	}
	if name.text == n.wanted {
		n.matching[key] = true
		n.found = true
	}
	// Every Claude Code that is nobody's teammate is a lead, so a title says more.
	name.agent = name.agent && (name.text != leadName || key.id == relay.Lead.String())
	if name.agent || !old.agent && (name.text != leadName || !known) {
		name.text, _ = cells.Fit(visible(name.text), maxLabel)
		n.of[key] = name
	}
}

// show returns a pane's name, or its id if it has none.
func (n *names) show(r *Record, id string) string {
	name := n.of[paneKey{r.WorkspaceID, id}].text
	switch {
	case id == relay.Lead.String():
		return cmp.Or(name, leadName)
	case name == leadName:
		return leadName + " " + id
	}
	return cmp.Or(name, id)
}

// concerns reports whether a record is of what the wanted pane did, or of what was done to it.
func (n *names) concerns(r *Record) bool {
	has := func(id string) bool {
		return n.matching[paneKey{r.WorkspaceID, id}] || n.wanted == leadName && id == relay.Lead.String()
	}
	return has(r.Caller) || has(r.SurfaceID) || r.Agent == n.wanted
}
