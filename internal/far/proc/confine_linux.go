package proc

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"tethermux/internal/far/login"
)

// When memory runs out, the kernel kills the process with the most of it, after adding oom_score_adj in thousandths
// of the host's. These steps above our own make teammates and jobs go before the lead, and the lead before us.
const (
	leadOOMStep     = 200
	teammateOOMStep = 800
	maxOOMScore     = 1000
)

// usualOpenFiles is the soft limit that logins start with.
const usualOpenFiles = 1024

var ownOOMScore = sync.OnceValue(func() int {
	text, _ := os.ReadFile("/proc/self/oom_score_adj") // without it, none can be set either
	score, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return score
})

// wrap leaves a program as it is, since confine can act on its process.
func (cs *Children) wrap(p Program) Program { return p }

// confine sets the limits of a child that waits to execute its program.
func (cs *Children) confine(ctx context.Context, c *Child, p Program, isPane bool) {
	// Go has raised the keeper's limit on open files, which breaks programs that use select. The profile's own replaces this.
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // the resource exists
	usual := login.Limit{Resource: unix.RLIMIT_NOFILE, Soft: min(usualOpenFiles, files.Max), Hard: files.Max}
	for _, limit := range append([]login.Limit{usual}, cs.Limits.Resources...) {
		// The profile's shell was able to set it, so this fails only for a child that has died.
		_ = unix.Prlimit(c.PID, limit.Resource, &unix.Rlimit{Cur: limit.Soft, Max: limit.Hard}, nil)
	}
	step := teammateOOMStep
	if p.IsLead {
		step = leadOOMStep
	}
	// The steps shrink with the room above our own score, which is high in some containers.
	score := ownOOMScore() + step*min(maxOOMScore-ownOOMScore(), maxOOMScore)/maxOOMScore
	_ = os.WriteFile("/proc/"+strconv.Itoa(c.PID)+"/oom_score_adj", []byte(strconv.Itoa(score)), 0) // a sandbox may have /proc read-only
	if isPane {
		cs.moveToScope(ctx, c, p.Env)
	}
}
