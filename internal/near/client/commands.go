package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tethermux/internal/near/gate"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxChanges bounds what a host can pass off as the doing of one tmux command.
const maxChanges = 10000

// ErrMayHaveRun means that a command which changes something was cut off after it had been sent.
var ErrMayHaveRun = errors.New("it may have been carried out")

// ErrUntyped means that a send was cut off, before or while its text was typed.
var ErrUntyped = errors.New("the text may not have been typed")

func wasCutOff(err error) bool { return errors.Is(err, link.Lost) || errors.Is(err, link.Cancelled) }

// Find returns the id of the pane that a word means.
func (w Workspace) Find(ctx context.Context, word string) (relay.SurfaceID, error) {
	return Call(ctx, w, wire.FindPane, word, Streams{})
}

// Send types a text, at most once. If the request waits, Send returns the state that met it.
func (w Workspace) Send(ctx context.Context, request wire.SendRequest) (agentstate.State, error) {
	recorder, err := w.NewRecorder(1, relay.MethodSendText)
	if err != nil {
		return "", err
	}
	request.Receipt = recorder.Receipt()
	var waiting *wire.Progress
	met, err := Call(ctx, w, wire.Send, request, Streams{
		Progress: func(p wire.Progress) { waiting = &p },
		Change:   recorder.typing(request.Typed()),
	})
	if err == nil && recorder.left > 0 {
		err = fmt.Errorf("%w: the host did not say that it typed the text", link.ErrProtocol)
	}
	err = recorder.Close(err)
	switch {
	case waiting == nil && (wasCutOff(err) || err != nil && ctx.Err() != nil):
		return "", fault.New("look with `tethermux read` before you send it again", "%w; %w", err, ErrUntyped)
	case errors.Is(err, wire.Unreachable) && waiting != nil:
		met, err = w.await(ctx, wire.WaitRequest{Pane: waiting.Pane.String(), Until: request.Until, From: waiting.From}, true)
		return met.State, err
	case err != nil || len(request.Until) == 0:
		return "", err
	}
	return met.State.Known(), nil
}

// typing returns what records the one change of a command that types this text.
func (r *Recorder) typing(text string) func(wire.Change) error {
	return func(change wire.Change) error {
		typed := relay.Decode(change.Line)
		// At a password prompt, only the text's length is kept.
		if typed.Params != (relay.SendText{Text: redact.Length(text)}) {
			typed.Params = relay.SendText{Text: text}
		}
		return r.record(change, typed)
	}
}

// Answer gives an answer, at most once, and returns nil when the agent has taken it.
func (w Workspace) Answer(ctx context.Context, request wire.AnswerRequest) error {
	recorder, err := w.NewRecorder(1, relay.MethodSendText)
	if err != nil {
		return err
	}
	recorder.Argv = []string{"answer", request.Prompt, request.Choice}
	request.Receipt = recorder.Receipt()
	_, err = Call(ctx, w, wire.AnswerPrompt, request, Streams{Change: recorder.typing(request.Typed())})
	return mayHaveRun(recorder.Close(err))
}

// Wait returns what met the request. After the first connection it outlasts lost ones, and misses nothing of one pane meanwhile.
func (w Workspace) Wait(ctx context.Context, request wire.WaitRequest) (wire.Progress, error) {
	return w.await(ctx, request, false)
}

func (w Workspace) await(ctx context.Context, request wire.WaitRequest, begun bool) (wire.Progress, error) {
	var backoff wire.Backoff
	for {
		met, err := Call(ctx, w, wire.Wait, request, Streams{Progress: func(p wire.Progress) {
			request.Pane, request.From = p.Pane.String(), p.From
			begun = true
			backoff = wire.Backoff{}
		}})
		if err == nil {
			return wire.Progress{Pane: met.Pane, State: met.State.Known(), Name: fault.Short(met.Name)}, nil
		}
		if !begun || !errors.Is(err, wire.Unreachable) || transport.Permanent(err) {
			return wire.Progress{}, err
		}
		waited := syncutil.Sleep(ctx, backoff.Next())
		if !waited {
			return wire.Progress{}, err
		}
	}
}

// Read writes a pane's screen, its last lines or its agent's last message, as text. notes gets what the host says of it.
func (w Workspace) Read(ctx context.Context, request wire.ReadRequest, out, notes io.Writer) error {
	text := &TextWriter{Out: out, Colours: request.ANSI}
	_, err := Call(ctx, w, wire.Read, request, Streams{Stdout: text, Stderr: &TextWriter{Out: notes}})
	return errors.Join(err, text.Close())
}

// Tmux runs a tmux command line in the workspace, and returns its status. Its output is passed on as it is.
func (w Workspace) Tmux(ctx context.Context, argv []string, streams Streams) (int, error) {
	reads := onlyReads(argv)
	methods := slices.DeleteFunc(relay.Methods(), func(m relay.Method) bool {
		return strings.HasPrefix(string(m), "desk.") || reads && m.Kind() == relay.Gated
	})
	recorder, err := w.NewRecorder(maxChanges, methods...)
	if err != nil {
		return 1, err
	}
	recorder.Argv = argv
	streams.Change = recorder.Record
	code, err := Call(ctx, w, wire.RunTmux, wire.TmuxRequest{Invocation: wire.Invocation{Argv: argv}, Receipt: recorder.Receipt()}, streams)
	// Options, hooks, buffers and variables change with no request.
	if recorder.left == maxChanges && !reads && (err == nil || wasCutOff(err)) {
		err = cmp.Or(err, recorder.recordCommand(int(code)))
	}
	if err = recorder.Close(err); err != nil {
		return 1, mayHaveRun(err)
	}
	return gate.ExitStatus(new(int(code))), nil
}

func mayHaveRun(err error) error {
	if !wasCutOff(err) {
		return err
	}
	return fault.New("look with `tethermux status` before you run it again", "%w; outcome unknown: %w", err, ErrMayHaveRun)
}

// Shell opens a login shell beside a pane, or beside the lead for NoSurface.
func (w Workspace) Shell(ctx context.Context, beside relay.SurfaceID) (wire.OpenedPane, error) {
	// It takes a split, and a window of its own if there is no room for that.
	recorder, err := w.NewRecorder(2, relay.MethodSplit, relay.MethodCreate)
	if err != nil {
		return wire.OpenedPane{}, err
	}
	opened, err := Call(ctx, w, wire.OpenShell, wire.ShellRequest{Beside: beside, Receipt: recorder.Receipt()}, Streams{Change: recorder.Record})
	return opened, mayHaveRun(recorder.Close(err))
}
