package manual

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// anyFile, as the only candidate, has the shell complete a file's name. No workspace or pane can have it as a candidate.
const anyFile = "<file>"

// CompletionScript returns the script for bash, zsh or fish. Each asks `tethermux complete` for the candidates.
func CompletionScript(shell string) string {
	return map[string]string{
		"bash": `_tethermux() {
	local found IFS=$'\n'
	found=$(tethermux complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
	if [ "$found" = '<file>' ]; then found=$(compgen -f -- "$2"); fi
	read -r -d '' -a COMPREPLY <<<"$found"
}
complete -o filenames -F _tethermux tethermux
`,
		"zsh": `#compdef tethermux
local found=$(tethermux complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)
if [[ $found = '<file>' ]]; then _files; else compadd -- ${(f)found}; fi
`,
		"fish": `function __tethermux_complete
	set -l current (commandline -ct)
	set -l found (tethermux complete -- (commandline -opc)[2..-1] "$current" 2>/dev/null)
	if test "$found" = '<file>'
		__fish_complete_path "$current"
	else
		string join \n -- $found
	end
end
complete -c tethermux -f -a '(__tethermux_complete)'
`,
	}[shell]
}

// Known returns the values of a positional argument or a flag, by its name. Given has the command and its arguments so far.
type Known func(argument string, given []string) []string

// Candidates returns what the last of a command line's words may become.
func Candidates(app *kong.Application, words []string, known Known) []string {
	if len(words) == 0 || slices.Contains(words[:len(words)-1], "--") {
		return nil
	}
	current := words[len(words)-1]
	found := slices.Clone(candidates(app, words[:len(words)-1], current, known))
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(word string) bool {
		return word == "" || word != anyFile && !strings.HasPrefix(word, current)
	})
}

func candidates(app *kong.Application, before []string, current string, known Known) []string {
	var command *kong.Node
	names := []string{"--help", "--version"}
	for _, c := range commands(app) {
		names = append(names, c.Name)
		if len(before) > 0 && before[0] == c.Name {
			command = c
		}
	}
	if len(before) == 0 {
		return names
	} else if command == nil {
		return nil
	}
	given, open := scan(command, before)
	switch position := len(given) - 1; {
	case open != nil && slices.Contains([]string{"FILE", "KEY"}, open.PlaceHolder):
		return []string{anyFile}
	case open != nil && open.Name == "pane":
		return known(open.Name, given)
	case open != nil:
		return open.EnumSlice()
	case strings.HasPrefix(current, "-"):
		flags := []string{"--help"}
		for _, flag := range command.Flags {
			flags = append(flags, "--"+flag.Name)
		}
		return flags
	case position < len(command.Positional):
		return append(command.Positional[position].EnumSlice(), known(command.Positional[position].Name, given)...)
	case position > 0 && len(command.Positional) > 0 && command.Positional[len(command.Positional)-1].IsSlice():
		return known(command.Positional[len(command.Positional)-1].Name, given)
	}
	return nil
}

// scan returns the words that are neither flags nor their values, and the flag that still waits for its value, if any.
func scan(command *kong.Node, words []string) (given []string, open *kong.Flag) {
	for _, word := range words {
		switch {
		case open != nil:
			open = nil
		case !strings.HasPrefix(word, "-"):
			given = append(given, word)
		default:
			for _, flag := range command.Flags {
				if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
					open = flag
				}
			}
		}
	}
	return given, open
}
