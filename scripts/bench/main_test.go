package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// rows are what `make bench ROW=name` chooses from.
var rows = []struct {
	name    string
	measure func(*rig) []figure
}{
	{"read", readCall},
	{"gated", gatedCall},
	{"team", teamStart},
	{"cat", catFile},
	{"echo", keyEcho},
	{"typing", typingAtAShell},
	{"typing-claude", typingToClaude},
	{"flood", echoBesideFlood},
	{"interrupt", interruptFlood},
	{"connect", connect},
	{"memory", wholeFootprint},
	{"screen", screenAlone},
	{"idle", idleWakeUps},
	{"scale", scale},
	{"attach", attachToFullPanes},
	{"unseen", unseenOutput},
	{"unseen-echo", echoBesideUnseen},
	{"return", returnToFullPanes},
	{"team-bytes", teamBytes},
	{"status", statusOfManyHosts},
	{"board", changeOnTheBoard},
	{"answer", answerToAPrompt},
	{"send", sendToDetached},
	{"trips", commandTrips},
	{"drop", dropOfSmallFiles},
	{"hidden-bytes", bytesOfHiddenPane},
	{"read-lines", readOfLongHistory},
	{"commands", everyCommand},
	{"forward", forwardBulk},
	{"forward-connect", forwardConnection},
	{"forward-echo", echoBesideUpload},
	{"get", getFiles},
	{"outlive", changeOfDaemons},
}

// measured is printed at the end, where the testing package's own lines do not break it up.
var measured []figure

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == callerVerb {
		if err := serveCalls(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	code := m.Run()
	switch {
	case len(measured) > 0:
		fmt.Printf("\n%s\n", table(measured))
	case code == 0 && flag.Lookup("test.bench").Value.String() != "":
		fmt.Print("nothing was measured\nhint: the rows are")
		for _, row := range rows {
			fmt.Print(" ", row.name)
		}
		fmt.Println()
		code = 1
	}
	os.Exit(code)
}

// BenchmarkRow is meant for -benchtime 1x: a row takes its own rounds, to alternate between the sides.
func BenchmarkRow(b *testing.B) {
	// Far servers outlive their terminals, so an interrupted run must still get to its clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, row := range rows {
		if ctx.Err() != nil {
			b.Fatal("interrupted")
		}
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				for _, f := range row.measure(newRig(ctx, b)) {
					f.row = row.name
					measured = append(measured, f)
				}
			}
		})
	}
}
