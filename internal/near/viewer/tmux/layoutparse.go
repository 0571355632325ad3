package tmux

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// parseLayout reads a #{window_layout}. It returns nil for a form that it does not know, and for
// a window with floating panes, on which select-layout does not work.
func parseLayout(text string) *cell {
	if strings.HasPrefix(text, "{") {
		var layout struct {
			Version int      `json:"V"`
			Root    jsonCell `json:"L"`
		}
		if json.Unmarshal([]byte(text), &layout) != nil || layout.Version != 2 {
			return nil
		}
		return layout.Root.cell()
	}
	_, body, _ := strings.Cut(text, ",")
	root, rest := parseCell(body)
	if rest != "" {
		return nil
	}
	return root
}

// jsonCell is a cell as tmux 3.8 prints it.
type jsonCell struct {
	Type     string     `json:"t"`
	Width    int        `json:"w"`
	Height   int        `json:"h"`
	Children []jsonCell `json:"c"`
	Pane     string     `json:"I"`
	Index    int        `json:"i"` // Without this field, encoding/json would fold the key's case and put it in Pane.
	Floating *int       `json:"z"`
}

func (j jsonCell) cell() *cell {
	c := &cell{size: [2]int{j.Width, j.Height}}
	if j.Type == "p" && j.Floating == nil && paneID().MatchString(j.Pane) {
		c.pane = j.Pane
		return c
	}
	if j.Type != "h" && j.Type != "v" || len(j.Children) == 0 {
		return nil
	}
	c.axis = axisOf(j.Type == "v")
	for _, each := range j.Children {
		child := each.cell()
		if child == nil {
			return nil
		}
		c.children = append(c.children, child)
	}
	return c
}

var cellHead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)x(\d+),\d+,\d+(?:,(\d+))?`) })

func parseCell(text string) (*cell, string) {
	head := cellHead().FindStringSubmatch(text)
	if head == nil {
		return nil, ""
	}
	c := &cell{}
	rest := text[len(head[0]):]
	c.size[across], _ = strconv.Atoi(head[1])
	c.size[down], _ = strconv.Atoi(head[2])
	if head[3] != "" {
		c.pane = "%" + head[3]
		return c, rest
	}
	c.axis = axisOf(strings.HasPrefix(rest, "["))
	for rest != "" && rest[0] != "}]"[c.axis] {
		var child *cell
		child, rest = parseCell(rest[1:])
		if child == nil {
			return nil, ""
		}
		c.children = append(c.children, child)
	}
	if rest == "" || len(c.children) == 0 {
		return nil, ""
	}
	return c, rest[1:]
}
