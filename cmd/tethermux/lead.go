//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/relay/proxy"
)

// open starts a lead or returns to its workspace. Without --name, the host has the last word on the name.
func (f openFlags) open(c *call, target transport.Target, lead state.Lead) (err error) {
	lead.Dir = f.Dir
	if target.Kind == transport.Local && !strings.HasPrefix(lead.Dir, "~") {
		lead.Dir, err = filepath.Abs(lead.Dir)
	}
	if err != nil {
		return err
	}
	if f.Name != "" {
		return f.openAs(c, target, lead, nil, nil)
	}
	settings, _ := config.Load(f.Near.Config, target.Account()) // A broken config is reported later.
	redactor := settings.Audit.Log.Redactor
	masked := state.Mask(redactor, target.Absolute())
	stored := lead.Storable(redactor)
	names, name, err := state.UsableNames(state.DefaultNames(f.defaultName(target), masked, stored), masked, stored, redactor)
	if err != nil {
		return err
	}
	const tries = 4
	var connection *proxy.Connection
	for i := 0; i < tries && slices.Contains(names, name); i++ {
		f.Name = name
		err = f.openAs(c, target, lead, names, connection)
		rename, again := errors.AsType[proxy.RenameError](err)
		if !again {
			return err
		}
		name, connection = cmp.Or(rename.Name, name), rename.Connection
	}
	return fault.New("give it one with --name", "%w", proxy.RenameError{})
}

func (f openFlags) openAs(c *call, target transport.Target, lead state.Lead, names []string, connection *proxy.Connection) error {
	o, err := f.options(target)
	if err != nil {
		return err
	}
	setLead(&o, lead, false)
	o.Names, o.Connection = names, connection
	if short := f.defaultName(target); len(names) > 0 && f.Name != short {
		o.Renamed = fmt.Sprintf("this workspace is named %s, since %s belongs to another %s", f.Name, short, whatDiffers(short, f.Name, o))
	}
	o.Restart = lead.Kind == launch.KindClaude
	o.Exclusive = lead.Kind == launch.KindShell && len(lead.Words) > 0
	if unused := launchWords(lead, o, len(names) == 0 && f.Dir != ""); unused != "" {
		o.Unused = fmt.Sprintf("%s was running already, so %s not used; --name starts another team", f.Name, unused)
	}
	return f.Near.run(c, o)
}

// whatDiffers says why a lead got another name than the short one.
func whatDiffers(short, name string, o proxy.Options) string {
	folder, _ := state.For(short)
	owner := folder.LoadOrEmpty()
	switch {
	case owner.Target.Kind != "" && !owner.Target.Same(state.Mask(o.Folder.Redactor, o.Target)):
		return "destination"
	case owner.Lead != nil && owner.Lead.Kind != o.Lead.Kind, owner.Lead == nil && name == short+"-"+string(o.Lead.Kind):
		return "kind of workspace"
	}
	return "directory"
}

// launchWords names what a command line has that only a new workspace can use, with its verb, or returns "".
// A default name belongs to one directory, so ownDir is set only for -C with a name that the user chose.
func launchWords(lead state.Lead, o proxy.Options, ownDir bool) string {
	stored := o.Folder.LoadOrEmpty()
	var words []string
	if ownDir && (stored.Lead == nil || stored.Lead.Dir != o.Lead.Dir) {
		words = append(words, "-C")
	}
	if lead.NoAPIKey && (stored.Lead == nil || !stored.Lead.NoAPIKey) {
		words = append(words, "--no-api-key")
	}
	if len(lead.Words) > 0 {
		words = append(words, "the words after --")
	}
	switch {
	case len(words) == 0:
		return ""
	case len(words) == 1 && len(lead.Words) == 0:
		return words[0] + " was"
	}
	return strings.Join(words, " and ") + " were"
}

// setLead sets what to launch, and what to remember of it.
func setLead(o *proxy.Options, lead state.Lead, headless bool) {
	o.Launch = &launch.Spec{Kind: launch.KindShell, Dir: lead.Dir}
	if agent := o.Settings.Agent; lead.Kind == launch.KindClaude {
		*o.Launch = launch.Claude(launch.ClaudeOptions{
			Dir: lead.Dir, Program: agent.Program, Env: agent.Env, UnsetEnv: agent.UnsetEnv, ConfigArgs: agent.Args,
			Args: lead.Words, NoAPIKey: lead.NoAPIKey, Headless: headless,
		})
		o.Launch.Fresh = lead.Fresh
	} else if len(lead.Words) > 0 {
		o.Launch.Program = lead.Words[0]
		o.Launch.Args = lead.Words[1:]
	}
	o.Lead = new(lead.Storable(o.Folder.Redactor))
}

type resumeCmd struct {
	Name   string    `arg:"" help:"The workspace."`
	Detach bool      `help:"Start the lead and return."`
	Near   nearFlags `embed:""`
	SSH    sshFlags  `embed:"" group:"SSH"`
}

func (resumeCmd) Help() string {
	return "Words after `--` replace those that the lead was started with."
}

func (cmd resumeCmd) Run(c *call) error {
	folder, w, err := reachable(cmd.Name)
	switch {
	case err != nil:
		return err
	case w.Lead == nil:
		return fault.New("a lead that ended well, was killed or was started from another machine is started with "+
			fault.Command(slices.Concat([]string{"claude"}, w.Target.Words(), []string{"--name", cmd.Name, "--", "--continue"})...),
			"this machine has no lead of %s to resume", cmd.Name)
	case w.Lead.MaskedDir:
		return fault.New("run the command that opened it, with -- --continue", "the directory of %s holds a secret, so it was not stored", cmd.Name)
	case w.Lead.MaskedWords && len(c.words) == 0:
		return fault.New("give them again, with the secret in its place: "+fault.Command(append([]string{"resume", cmd.Name, "--"}, w.Lead.Words...)...),
			"the arguments of %s hold a secret, so they were not stored", cmd.Name)
	}
	cmd.Near.Config = cmp.Or(cmd.Near.Config, w.Config)
	target, err := cmd.SSH.over(c, w.Target)
	if err != nil {
		return err
	}
	o, err := cmd.Near.options(folder, target)
	if err != nil {
		return err
	}
	lead := *w.Lead
	if len(c.words) > 0 {
		lead.Words = c.words
	}
	setLead(&o, lead, false)
	o.Launch.Resume = lead.Kind == launch.KindClaude && !agent.ChoosesConversation(o.Launch.Args)
	o.Restart = true
	o.Detach = cmd.Detach
	o.Unused = "the lead of " + cmd.Name + " has not failed, so none was started"
	return cmd.Near.run(c, o)
}

// forgetLead frees a name for the user's kill of its workspace, before an attached proxy can offer
// to resume that. The returned function undoes it.
func forgetLead(name string) (undo func()) {
	folder, w, _ := reachable(name) // The kill itself reports an error.
	set := func(lead *state.Lead) {
		if w.Lead != nil {
			_ = folder.Update(func(w *state.Workspace) { w.Lead = lead }) // The kill goes ahead even if this fails.
		}
	}
	set(nil)
	return func() { set(w.Lead) }
}
