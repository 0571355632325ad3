package shim

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
)

func sourceFile(c *call) error {
	var files []string
	var failure error
	for _, name := range c.args {
		if c.has('F') {
			name = c.formatFor(c.script.currentTarget()).expand(name)
		}
		matches := []string{name}
		if name != "-" {
			pattern := c.globPath(name)
			c.script.onDisk(func() { matches, _ = filepath.Glob(pattern) }) // a bad pattern matches nothing
		}
		if len(matches) == 0 && !c.has('q') {
			c.script.report(fmt.Errorf("%s: %s", name, strerror(syscall.ENOENT)))
			failure = errReported
		}
		files = append(files, matches...)
	}
	for _, name := range files {
		if err := c.sourceOne(name); fatal(err) {
			return err
		} else if err != nil {
			c.script.report(err)
		}
	}
	if len(files) > 0 {
		return nil
	}
	return failure
}

// globPath is path for a pattern, in which the directory must stay literal.
func (c *call) globPath(pattern string) string {
	if filepath.IsAbs(pattern) {
		return pattern
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(c.script.path("")) + pattern
}

func (c *call) sourceOne(name string) error {
	text, err := c.script.readFile(name, maxSource)
	if err != nil {
		return err
	}
	parser := c.script.parser()
	if c.has('v') {
		parser.Trace = func(line string) { c.script.print(line) }
	}
	if c.has('n') {
		parser.Setenv = nil
	}
	list, err := parser.File(name, text.Head(text.Len))
	if err != nil {
		c.script.print(c.script.recordUnknown(c.argv(), err).Error())
		return errReported
	}
	if c.has('n') {
		return nil
	}
	return c.script.runList(list)
}
