package login

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// LogoutWarning says so if systemd-logind will kill a daemon started from this login when the
// login ends, and is otherwise empty.
func LogoutWarning() string {
	if name := currentAccount().name; killsAtLogout("/", name) {
		return logoutCause + "; " + logoutFix(name)
	}
	return ""
}

const logoutCause = "systemd-logind kills this login's processes when it ends, so the workspace will not outlive this connection"

func logoutFix(user string) string {
	return "have an administrator set KillExcludeUsers=" + user + " in /etc/systemd/logind.conf"
}

func killsAtLogout(root, user string) bool {
	// Only a login session's scope is killed. Lingering keeps the user's services, not that.
	cgroup, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	if !strings.Contains(string(cgroup), "/session-") {
		return false
	}
	var kill, exceptSet bool
	var only, except []string
	for _, path := range logindFiles(root) {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			value = strings.TrimSpace(value)
			switch strings.TrimSpace(key) {
			// The main file shows, commented out, the default that the distribution built in.
			case "#KillUserProcesses":
				if filepath.Base(path) == "logind.conf" && !strings.Contains("\n"+string(text), "\nKillUserProcesses") {
					kill = isYes(value)
				}
			case "KillUserProcesses":
				kill = isYes(value)
			case "KillOnlyUsers":
				only = appendSetting(only, value)
			case "KillExcludeUsers":
				except = appendSetting(except, value)
				exceptSet = true
			}
		}
	}
	switch {
	case slices.Contains(except, user), !exceptSet && user == "root":
		return false
	case len(only) > 0:
		return slices.Contains(only, user)
	}
	return kill
}

func isYes(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

// appendSetting adds to a list setting, which an empty value resets.
func appendSetting(list []string, value string) []string {
	if value == "" {
		return nil
	}
	return append(list, strings.Fields(value)...)
}

// logindFiles returns the main file and then the drop-ins, in the order that logind reads them.
func logindFiles(root string) []string {
	main := ""
	dropIns := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "run", "etc"} {
		path := filepath.Join(root, dir, "systemd/logind.conf")
		if _, err := os.Stat(path); err == nil {
			main = path
		}
		found, _ := filepath.Glob(path + ".d/*.conf")
		for _, file := range found {
			dropIns[filepath.Base(file)] = file
		}
	}
	files := []string{main}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}

// Lingers reports whether systemd keeps this user's own units running while they are logged out.
func Lingers() bool {
	_, err := os.Stat(filepath.Join("/var/lib/systemd/linger", lingerName()))
	return err == nil
}

var lingerName = sync.OnceValue(UserName)
