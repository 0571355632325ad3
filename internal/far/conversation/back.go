package conversation

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/launch"
)

// Enter makes a Claude Code lead return to the conversation of the one before, if that was lost and the launch
// does not ask for something else. lost is that lead's note, or zero. Enter returns the note that the new lead
// starts with, and what the user should be told.
func Enter(lost Note, spec launch.Spec, lead *login.Launch) (next Note, told string) {
	args := lead.Argv[1:]
	sum := sha256.Sum256([]byte(strings.Join(args, "\x00")))
	next.Start = Start{Dir: lead.Dir, Args: fmt.Sprintf("%x", sum[:8]), Mode: agent.AskedMode(args)}
	isRepeated := next.Start == lost.Start
	// A conversation without a turn has no transcript, and Claude Code refuses to resume it.
	isSaved := lost.ID != "" && findTranscript(ConfigDir(lead.Env), lost.ID) != ""
	switch {
	case spec.Resume && lost.ID == "":
		lead.Argv = append(lead.Argv, "--continue")
		return next, "the lead's conversation is not known, so Claude Code continues the latest one in " + lead.Dir
	case spec.Resume && !isSaved:
		return next, "Claude Code has nothing saved of the lead's conversation, so this is a new one"
	case spec.Resume:
		next.Start.Args = lost.Start.Args // its arguments are what is left of those
	case !isSaved || lost.Start.Dir != lead.Dir:
		return next, ""
	case spec.Fresh || !isRepeated && agent.StartsElsewhere(args):
		return next, "the lead before was lost in another conversation; `/resume " + lost.ID + "` returns to that"
	case isRepeated:
		args = agent.RepeatableArgs(args)
	}
	mode := lost.Mode
	if next.Start.Mode != lost.Start.Mode {
		mode = "" // the user has chosen another since
	}
	args, next.Mode = agent.ReturnArgs(args, lost.ID, mode)
	lead.Argv = append(lead.Argv[:1:1], args...)
	next.ID, next.Dir = lost.ID, lost.Dir
	if worktree := lost.worktree(); worktree != "" {
		lead.Dir = worktree
	}
	told = "the lead has returned to the conversation that it was lost in"
	if next.Mode != "" {
		told += ", in permission mode " + next.Mode
	}
	if !spec.Resume {
		told += "; --fresh starts a new one"
	}
	return next, told
}
