//go:build unix

package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
)

// resolveNames puts whole names in place of short ones, in the argument called "name" of any command.
// An argument with the tag "whole" takes no short name, since its command destroys something.
func resolveNames(ctx *kong.Context, c *call) error {
	for _, argument := range ctx.Selected().Positional {
		if argument.Name != "name" {
			continue
		}
		words := []reflect.Value{argument.Target}
		if argument.IsSlice() {
			words = nil
			for _, word := range argument.Target.Seq2() {
				words = append(words, word)
			}
		}
		for _, word := range words {
			name, err := c.resolveName(word.String(), argument.Tag.Has("whole"))
			if err != nil {
				return err
			}
			word.SetString(name)
		}
	}
	return nil
}

// resolveName leaves a word that matches nothing to the command, which knows what it looked for.
func (c *call) resolveName(word string, whole bool) (string, error) {
	if word == "" {
		return word, nil
	}
	names := state.Matching(word)
	switch {
	case len(names) == 0 || names[0] == word:
		return word, nil
	case len(names) > 1:
		return "", fault.New("give the whole name of one", "%s could be %s", word, strings.Join(names, " or "))
	case whole:
		args := slices.Clone(c.args)
		args[slices.Index(args[1:], word)+1] = names[0]
		return "", fault.New("did you mean "+fault.Command(args...)+"?", "%s takes only a whole name, and no workspace is named %s", args[0], word)
	}
	return names[0], nil
}
