package state

import (
	"os"
	"slices"
	"strings"
)

// Running returns the names of the workspaces that were running when this machine last reached them.
func Running() []string {
	running, _ := namesWhere(func(string, Workspace) bool { return true })
	return running
}

// Matching returns the names that a word may stand for. That is the word alone if it is a name itself, and otherwise the
// names that end in it after a "-", or whose host it is. Workspaces that have ended count only if no running one matches.
func Matching(word string) []string {
	_, others, _ := loadListed() // The command reports a state folder that cannot be used.
	if folder, err := For(word); err == nil {
		_, err = os.Stat(folder.Path)
		if err == nil || slices.ContainsFunc(others, func(l listed) bool { return l.Name == word }) {
			return []string{word}
		}
	}
	matches := func(name string, w Workspace) bool {
		return strings.HasSuffix(name, "-"+word) || word == w.Target.Host() || word == w.Target.Account()
	}
	running, ended := namesWhere(matches)
	if len(running) > 0 {
		return running
	}
	return ended
}

// namesWhere looks at this machine's own workspaces, and at those that `ls DEST` has listed since.
func namesWhere(wanted func(name string, w Workspace) bool) (running, ended []string) {
	_, others, _ := loadListed() // The command reports a state folder that cannot be used.
	folders, _ := All()
	for _, folder := range folders {
		w := folder.LoadOrEmpty()
		superseded := func(l listed) bool {
			return l.Name == folder.Name && (w.Daemon != "" || l.Workspace.Seen.Before(w.Seen))
		}
		others = slices.DeleteFunc(others, superseded)
		switch {
		case !wanted(folder.Name, w):
		case w.Daemon != "":
			running = append(running, folder.Name)
		default:
			ended = append(ended, folder.Name)
		}
	}
	for _, l := range others {
		if wanted(l.Name, l.Workspace) {
			running = append(running, l.Name)
		}
	}
	slices.Sort(running)
	return slices.Compact(running), ended
}
