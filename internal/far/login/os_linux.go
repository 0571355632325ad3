package login

import (
	"os"
	"strings"
)

// LeaveLoginNamespace has nothing to do on Linux.
func LeaveLoginNamespace() error { return nil }

// machineID is empty if the system has none, as in most containers.
func machineID() string {
	id, _ := os.ReadFile("/etc/machine-id")
	return strings.TrimSpace(string(id))
}
