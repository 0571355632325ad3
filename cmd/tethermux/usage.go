//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
)

// checkWords refuses the words that parse, but that cannot be what the user meant.
func checkWords(ctx *kong.Context, c *call) error {
	command := ctx.Selected()
	if len(c.words) > 0 && !command.Tag.Has("words") {
		return fault.New("see "+fault.Command(command.Name, "--help"), "%s takes nothing after --", command.Name)
	}
	// Most arguments mean "all" or "the usual one" when they are left out, so an unset variable must not pass for that.
	const hint = "is a shell variable unset? To give none, leave the word out"
	for _, step := range ctx.Path {
		if argument := step.Positional; argument != nil && argument.Name != "text" && isEmpty(argument) {
			return fault.New(hint, "the %s is empty", argument.Name)
		}
	}
	for i, arg := range c.args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(c.args) {
			value = c.args[i+1]
		} else if !joined {
			break
		}
		takesValue := func(f *kong.Flag) bool { return !f.IsBool() && (flag == "--"+f.Name || flag == "-"+string(f.Short)) }
		if value == "" && slices.ContainsFunc(command.Flags, takesValue) {
			return fault.New(hint, "the value of %s is empty", flag)
		}
	}
	return nil
}

func isEmpty(argument *kong.Value) bool {
	switch value := argument.Target.Interface().(type) {
	case string:
		return value == ""
	case *string:
		return *value == ""
	case []string:
		return slices.Contains(value, "")
	}
	return false
}

// givenFlags returns the flags that are on the command line.
func givenFlags(ctx *kong.Context) (flags []*kong.Flag) {
	for _, step := range ctx.Path {
		if step.Flag != nil && !slices.Contains(flags, step.Flag) {
			flags = append(flags, step.Flag)
		}
	}
	return flags
}

// reportIdleFlags tells of each flag that the rest of the line makes pointless. Its tag "idle" names the flags that do.
func (c *call) reportIdleFlags(command *kong.Node) {
	for _, argument := range command.Positional {
		if dest := argument.Target.String(); argument.Name == "dest" && argument.Tag.Optional && (dest == "" || dest == "local") {
			c.reportUnusedSSHFlags("no SSH host is named")
		}
	}
	for _, flag := range c.flags {
		for _, other := range c.flags {
			if slices.Contains(strings.Split(flag.Tag.Get("idle"), ","), other.Name) {
				reportUnused(flag, "it has no effect with --"+other.Name)
			}
		}
	}
}

// reportUnusedSSHFlags tells of each SSH flag that was given.
func (c *call) reportUnusedSSHFlags(why string) {
	for _, flag := range c.flags {
		if flag.Group != nil && flag.Group.Key == "SSH" {
			reportUnused(flag, why)
		}
	}
}

func reportUnused(flag *kong.Flag, why string) {
	fmt.Fprintf(os.Stderr, "tethermux: --%s was not used: %s\n", flag.Name, why)
}

// explainUsage adds to the parser's error the command that was probably meant.
func explainUsage(err error, c *call) error {
	parse, ok := errors.AsType[*kong.ParseError](err)
	if !ok || parse.Context == nil || parse.Context.Selected() == nil {
		return explainCommand(err, c.args)
	}
	command := parse.Context.Selected()
	hint := "see " + fault.Command(command.Name, "--help")
	stray := strings.HasPrefix(err.Error(), "unexpected argument") || strings.HasPrefix(err.Error(), "unknown flag")
	// Claude Code's -p is not ssh's.
	stray = stray || command.Name == "claude" && strings.HasPrefix(err.Error(), "--port")
	if !stray || !command.Tag.Has("words") {
		return &fault.Error{Cause: err, Hint: hint}
	}
	own, rest := splitOffStrays(c.args, command.Name == "claude")
	rest = append(rest, c.words...)
	switch {
	case own == nil:
	case command.Name != "send":
		hint = "words for the program on the host go after `--`: " + fault.Command(slices.Concat(own, []string{"--"}, rest)...)
	default:
		hint = "put the text in quotes, and after `--` if it starts with a dash; " + hint
	}
	return &fault.Error{Cause: err, Hint: hint}
}

// splitOffStrays finds the run of words without which a command line parses. It reaches the end of the line,
// unless flags of ours may follow it. Own is nil if there is no such run.
func splitOffStrays(args []string, oursMayFollow bool) (own, strays []string) {
	const maxSearched = 64
	parser := newParser()
	for start := min(len(args), maxSearched) - 1; start > 0; start-- {
		for end := start + 1; end <= len(args); end++ {
			if end < len(args) && (!oursMayFollow || end > maxSearched) {
				continue
			}
			own = slices.Concat(args[:start], args[end:])
			if trace, err := kong.Trace(parser, own); err == nil && trace.Error == nil {
				return own, slices.Clone(args[start:end])
			}
		}
	}
	return nil, nil
}

// explainCommand is for a first word that is no command.
func explainCommand(err error, args []string) error {
	meant := map[string]string{"version": "--version", "-v": "--version", "-V": "--version", "list": "ls", "log": "audit", "logs": "audit", "stop": "kill"}[args[0]]
	switch {
	case args[0] == "detach":
		return fault.New("press Ctrl-] and then d in any of the workspace's panes", "there is no such command")
	case meant != "":
		args = slices.Concat([]string{meant}, args[1:])
	case len(state.Matching(args[0])) > 0:
		args = slices.Concat([]string{"attach"}, args)
	default:
		return &fault.Error{Cause: err, Hint: "see `tethermux --help`"}
	}
	return fault.New("did you mean "+fault.Command(args...)+"?", "there is no such command")
}
