// Package launch describes what a workspace starts with, and builds that description for Claude Code.
package launch

// Spec is a launch, as data. It is made on the near side and resolved on the far side, and no
// part of it is ever read by a shell.
type Spec struct {
	Kind Kind `json:"kind,omitempty"`
	// Resume has Claude Code return to the conversation that the workspace's last lead was in.
	Resume bool `json:"resume,omitempty"`
	// Fresh has it start a new one even if that lead was lost.
	Fresh bool `json:"fresh,omitempty"`
	// Dir is relative to the far home, which "~" also names.
	Dir string `json:"dir,omitempty"`
	// NearHome is the user's home on the near side, where their shell has expanded any "~" in
	// Dir. A Dir under it that the host lacks is looked for under the far home.
	NearHome string `json:"near_home,omitempty"`
	// Program is empty for a login shell.
	Program string   `json:"program,omitempty"`
	Args    []string `json:"args,omitempty"`
	// The environment is the far login shell's, with those of Defaults that it lacks, less the
	// names in Unset, and then with Set. Defaults and Set are NAME=VALUE.
	Unset    []string `json:"unset,omitempty"`
	Set      []string `json:"set,omitempty"`
	Defaults []string `json:"defaults,omitempty"`
	// Search holds patterns of folders to look in for a Program that is not on PATH.
	Search []string `json:"search,omitempty"`
	// Pipes gives the process pipes, and no terminal.
	Pipes bool `json:"pipes,omitempty"`
	// Headless, with Pipes, is a Claude Code that takes turns as JSON. It ends with the command that started it.
	Headless bool `json:"headless,omitempty"`
	// Prompt is the first turn on those pipes. It stays on near until it is sent as one.
	Prompt string `json:"-"`
}

// Kind says which command made a Spec.
type Kind string

// The kinds. A shell workspace has a login shell or a command for its lead.
const (
	KindClaude Kind = "claude"
	KindShell  Kind = "shell"
)
