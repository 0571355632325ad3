package manual

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// Shell text that prints the candidates for an argument, one a line, in all three shells.
const (
	workspaces = `tethermux ls 2>/dev/null | awk '/^[^ ]/ { print $1 }'`
	hosts      = `awk 'tolower($1) == "host" { for (i = 2; i <= NF; i++) if ($i !~ /[*?!]/) print $i }' ~/.ssh/config 2>/dev/null`
)

func candidates(command *kong.Node) string {
	if len(command.Positional) == 0 {
		return "true"
	}
	switch first := command.Positional[0]; {
	case first.Name == "name":
		return workspaces
	case first.Name == "dest":
		return hosts
	case first.Enum != "":
		return `printf '%s\n' ` + values(first)
	}
	return "true"
}

func values(v *kong.Value) string { return strings.TrimSpace(strings.ReplaceAll(v.Enum, ",", " ")) }

func takesFile(flag *kong.Flag) bool { return flag.PlaceHolder == "FILE" || flag.PlaceHolder == "KEY" }

func spellings(flag *kong.Flag) []string {
	if flag.Short == 0 {
		return []string{"--" + flag.Name}
	}
	return []string{"--" + flag.Name, "-" + string(flag.Short)}
}

// Completion returns the script for bash, zsh or fish.
func Completion(app *kong.Application, shell string) string {
	switch shell {
	case "fish":
		return fish(app)
	case "zsh":
		return "#compdef tethermux\nlocal command=$words[2] current=$words[CURRENT] previous=$words[CURRENT-1] position=$((CURRENT - 1)) found\n" +
			candidateCases(app) + "if [ \"$found\" = FILE ]; then _files; else compadd -- ${=found}; fi\n"
	}
	return "_tethermux() {\nlocal command=${COMP_WORDS[1]} current=$2 previous=$3 position=$COMP_CWORD found\n" + candidateCases(app) +
		"if [ \"$found\" = FILE ]; then COMPREPLY=($(compgen -f -- \"$current\")); else COMPREPLY=($(compgen -W \"$found\" -- \"$current\")); fi\n" +
		"}\ncomplete -o filenames -F _tethermux tethermux\n"
}

// candidateCases returns the text, for bash and zsh alike, that sets $found to the candidates or to FILE.
func candidateCases(app *kong.Application) string {
	var names []string
	var cases strings.Builder
	for _, command := range commands(app) {
		names = append(names, command.Name)
		flags := []string{"--help"}
		for _, flag := range command.Flags {
			flags = append(flags, "--"+flag.Name)
			found := values(flag.Value)
			if takesFile(flag) {
				found = "FILE"
			}
			for _, spelling := range spellings(flag) {
				if !flag.IsBool() {
					fmt.Fprintf(&cases, "*:%s:%s:*) found='%s' ;;\n", command.Name, spelling, found)
				}
			}
		}
		fmt.Fprintf(&cases, "*:%s:*:-*) found='%s' ;;\n", command.Name, strings.Join(flags, " "))
		fmt.Fprintf(&cases, "*:%s:*) found=$(%s) ;;\n", command.Name, candidates(command))
	}
	return fmt.Sprintf("case $position:$command:$previous:$current in\n1:*) found='%s --help --version' ;;\n%sesac\n", strings.Join(names, " "), &cases)
}

func fish(app *kong.Application) string {
	quote := func(text string) string { return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'" }
	var script strings.Builder
	script.WriteString("complete -c tethermux -f\n")
	for _, command := range commands(app) {
		fmt.Fprintf(&script, "complete -c tethermux -n __fish_use_subcommand -a %s -d %s\n", command.Name, quote(command.Help))
		prefix := "complete -c tethermux -n '__fish_seen_subcommand_from " + command.Name + "'"
		fmt.Fprintf(&script, "%s -a %s\n", prefix, quote("("+candidates(command)+")"))
		for _, flag := range command.Flags {
			fmt.Fprintf(&script, "%s -l %s -d %s", prefix, flag.Name, quote(flag.Help))
			if flag.Short != 0 {
				fmt.Fprintf(&script, " -s %c", flag.Short)
			}
			if takesFile(flag) {
				script.WriteString(" -rF")
			} else if !flag.IsBool() {
				fmt.Fprintf(&script, " -xa %s", quote(values(flag.Value)))
			}
			script.WriteString("\n")
		}
	}
	return script.String()
}
