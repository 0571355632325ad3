package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
)

// figure is one line of the table.
type figure struct {
	row, work string
	// ours and against are the measurements, as text, from which value comes.
	ours, against string
	value         float64
	unit          unit
	reach, aim    goal
}

// unit is the format of a value.
type unit string

const (
	times   unit = "%.2fx"
	count   unit = "%.0f"
	trips   unit = "%.1f round trips"
	seconds unit = "%.2f s"
	millis  unit = "%+.0f ms"
)

// goal is a bound on a value. The zero goal is none.
type goal struct {
	relation string
	bound    float64
}

func atMost(bound float64) goal  { return goal{"<=", bound} }
func atLeast(bound float64) goal { return goal{">=", bound} }

func (g goal) judge(value float64) string {
	if g.relation == "" {
		return "-"
	}
	verdict := "MISSED"
	if g.relation == "<=" && value <= g.bound || g.relation == ">=" && value >= g.bound {
		verdict = "met"
	}
	return fmt.Sprintf("%s %g %s", g.relation, g.bound, verdict)
}

// timeRatio is the figure for our time against that of another.
func timeRatio(work string, ours time.Duration, other side, theirs time.Duration, reach, aim goal) figure {
	return figure{
		work: work, ours: short(ours), against: fmt.Sprint(other, " ", short(theirs)),
		value: float64(ours) / float64(theirs), unit: times, reach: reach, aim: aim,
	}
}

// table is Markdown that also lines up on a terminal.
func table(figures []figure) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	line("Row", "Work", "tethermux", "Against", "Figure", "Reach", "Aim")
	line(slices.Repeat([]string{"---"}, 7)...)
	for _, f := range figures {
		line(f.row, f.work, f.ours, f.against, fmt.Sprintf(string(f.unit), f.value), f.reach.judge(f.value), f.aim.judge(f.value))
	}
	w.Flush()
	return text.String()
}

func short(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms >= 1000:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case ms >= 10:
		return fmt.Sprintf("%.0f ms", ms)
	case ms >= 1:
		return fmt.Sprintf("%.2f ms", ms)
	default:
		return fmt.Sprintf("%.3f ms", ms)
	}
}

// percentile is by nearest rank, so it is always one of the samples.
func percentile[T cmp.Ordered](samples []T, p float64) T {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(p*float64(len(samples))/100))-1]
}

// inTurn returns each trial's median. Every round starts with a different trial, so that neither
// a change in the machine's load nor the tail of another trial's work always falls on the same one.
func inTurn[T cmp.Ordered](rounds int, trials ...func() T) []T {
	samples := make([][]T, len(trials))
	for round := range rounds {
		for turn := range trials {
			i := (round + turn) % len(trials)
			samples[i] = append(samples[i], trials[i]())
		}
	}
	medians := make([]T, len(trials))
	for i := range trials {
		medians[i] = percentile(samples[i], 50)
	}
	return medians
}

func TestGoalsJudgeTheUnroundedValue(t *testing.T) {
	assert.Equal(t, "<= 0.95 met", atMost(0.95).judge(0.95))
	assert.Equal(t, "<= 0.95 MISSED", atMost(0.95).judge(0.951))
	assert.Equal(t, ">= 3 met", atLeast(3).judge(4))
	assert.Equal(t, ">= 3 MISSED", atLeast(3).judge(2.999))
	assert.Equal(t, "<= 1 MISSED", atMost(1).judge(math.NaN()))
	assert.Equal(t, "-", goal{}.judge(1))
}

func TestInTurnAlternatesAndTakesMedians(t *testing.T) {
	var order string
	trial := func(name string, samples ...int) func() int {
		return func() int {
			order += name
			return samples[strings.Count(order, name)-1]
		}
	}
	assert.Equal(t, []int{5, 20}, inTurn(3, trial("a", 900, 1, 5), trial("b", 20, 30, 10)))
	assert.Equal(t, "abbaab", order)
}
