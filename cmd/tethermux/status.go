//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"tethermux/internal/near/board"
	"tethermux/internal/near/client"
	"tethermux/internal/near/listing"
	"tethermux/internal/near/monitor"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/syncutil"
)

type statusCmd struct {
	Names []string `arg:"" optional:"" name:"name" help:"The workspaces. Without any, all that this machine knows."`
	JSON  bool     `name:"json" help:"Print a JSON array, as ls does."`
	Watch bool     `help:"Keep it up to date, and give alerts. On a terminal, it shows the selected pane's dialog, and takes your answer."`
}

func (cmd statusCmd) Run() error {
	known, err := monitor.Find(cmd.Names, report)
	if err != nil {
		return err
	}
	if cmd.Watch {
		return cmd.watch()
	}
	workspaces := monitor.List(monitor.Ask(context.Background(), known))
	switch {
	case cmd.JSON:
		return listing.WriteJSON(os.Stdout, workspaces)
	case len(workspaces) == 0:
		fmt.Fprintln(os.Stderr, "No workspace is running. `tethermux claude HOST` starts one.")
		return nil
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 for a pipe
	return board.Write(os.Stdout, workspaces, width, inColour(), time.Now())
}

func inColour() bool { return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" }

func (cmd statusCmd) watch() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	live := !cmd.JSON && isTerminal(os.Stdin) && isTerminal(os.Stdout)
	updates := make(chan []listing.Workspace, 1)
	sequences := make(chan string, 8)
	warnings := make(chan error, 8)
	enclosing, err := pick.Choose(ctx, pick.Options{Kind: "none"})
	if err != nil {
		return err
	}
	pass := func(sequence string) bool {
		syncutil.TrySend(sequences, sequence)
		return true
	}
	terminal := notify.New(notify.Options{Clients: enclosing.Clients, Name: terminalName, Pass: pass})
	alerts := monitor.Alerts{Terminal: terminal.Alert, Warn: func(err error) { syncutil.TrySend(warnings, err) }}

	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { terminal.Run(ctx) })
	workers.Go(func() {
		defer alerts.Close()
		monitor.Watch(ctx, cmd.Names, func(reports []monitor.Report) {
			alerts.Observe(reports)
			syncutil.SendLatest(updates, monitor.List(reports))
		})
	})
	if live {
		return board.Live{In: os.Stdin, Out: os.Stdout, Colour: inColour(), Updates: updates, Alerts: sequences, Warnings: warnings, Go: goToPane, Answer: answerFromBoard}.Run(ctx)
	}
	return cmd.printEach(ctx, updates, sequences, warnings)
}

func terminalName() string {
	return cmp.Or(os.Getenv("TERM_PROGRAM"), os.Getenv("LC_TERMINAL"), os.Getenv("TERM"))
}

// printEach prints the whole state after each change: as one line of JSON, or as a table and a blank line.
func (cmd statusCmd) printEach(ctx context.Context, updates <-chan []listing.Workspace, sequences <-chan string, warnings <-chan error) (err error) {
	var last []listing.Workspace
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case warning := <-warnings:
			report(warning)
		case sequence := <-sequences:
			if isTerminal(os.Stderr) {
				fmt.Fprint(os.Stderr, sequence)
			}
		case workspaces := <-updates:
			if reflect.DeepEqual(workspaces, last) {
				continue
			}
			last = workspaces
			err = cmd.print(workspaces)
		}
	}
	return err
}

func (cmd statusCmd) print(workspaces []listing.Workspace) error {
	if cmd.JSON {
		return json.NewEncoder(os.Stdout).Encode(workspaces)
	}
	defer fmt.Println()
	return board.Write(os.Stdout, workspaces, 0, false, time.Now())
}

// goToPane has a running proxy show the pane, or else attaches on this terminal until the user detaches.
func goToPane(place board.Place) (string, error) {
	if client.Attached(place.Workspace) {
		return fmt.Sprintf("%s has the focus in the terminal where %s is attached", place.Pane, place.Workspace), client.GoTo(place.Workspace, place.Pane)
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	attach := exec.Command(self, "attach", place.Workspace, place.Pane.String())
	var said strings.Builder
	attach.Stdin = os.Stdin
	attach.Stdout = os.Stdout
	attach.Stderr = io.MultiWriter(os.Stderr, &said)
	err = attach.Run()
	if _, ended := errors.AsType[*exec.ExitError](err); ended {
		err = nil // The command has printed its own error.
	}
	_, last, _ := strings.Cut(said.String()[max(strings.LastIndex(said.String(), "tethermux: "), 0):], ": ")
	return last, err
}
