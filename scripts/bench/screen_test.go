package bench

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/stretchr/testify/require"
)

// screenAlone runs the screen's own benchmark, which needs that package's internals.
func screenAlone(r *rig) (figures []figure) {
	out, err := exec.CommandContext(r.ctx, "go", "test", "tethermux/internal/shared/screen",
		"-run", "^$", "-bench", "AgainstTmux", "-benchtime", "3x").CombinedOutput()
	require.NoError(r, err, "%s", out)
	for _, load := range []string{"plain", "coloured", "redraw"} {
		metric := func(unit string) float64 {
			found := regexp.MustCompile(`AgainstTmux/` + load + `\b.*\s([\d.]+) ` + unit).FindSubmatch(out)
			require.NotNil(r, found, "no %s for %s in:\n%s", unit, load, out)
			value, err := strconv.ParseFloat(string(found[1]), 64)
			require.NoError(r, err)
			return value
		}
		figures = append(figures, figure{
			work: "Screen alone, " + load,
			ours: fmt.Sprintf("%.0f MB/s", metric("MB/s")), against: fmt.Sprintf("tmux %.0f MB/s", metric("tmux-MB/s")),
			value: metric("x-rate"), unit: times, reach: atLeast(3),
		})
	}
	return figures
}
