package desk

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const (
	// maxPending bounds the URLs that wait for their question, or for the opener.
	maxPending = 4
	// After maxRefusals in a row, a host's URLs are refused with no question for quietPeriod.
	maxRefusals = 3
	quietPeriod = 5 * time.Minute
	// Past maxUnasked in unaskedPeriod, even a listed host's URL gets a question.
	maxUnasked    = 5
	unaskedPeriod = time.Minute
	// restartGrace is how long a page keeps its forward while its server is down, as during a rebuild.
	restartGrace = 5 * time.Minute
	// openerGrace is how long an opener has to fail. Some run for as long as the browser does.
	openerGrace = 2 * time.Second
)

var errNoTerminal = &relay.Error{Code: relay.CodeUnavailable, Message: "the user has no terminal on which to be asked"}

var errQuiet = &relay.Error{Code: relay.CodeLimitExceeded, Message: "the user has declined several URLs in a row, and is not asked again for a while"}

// OpenURL takes a call that the policy allows, or returns why it cannot. It does not wait.
func (d *Desk) OpenURL(call *gate.DeskCall) *relay.Error {
	if !d.Local && len(call.Page.Ports()) > 0 && slices.Contains(d.Settings().Policy.DenyMethods, relay.MethodForward) {
		return declined("denied by policy: the URL needs a forward, and deny_methods lists " + string(relay.MethodForward))
	}
	if !d.browser.enter() {
		return &relay.Error{Code: relay.CodeLimitExceeded, Message: "too many URLs are waiting for the user"}
	}
	d.start(func() {
		defer d.browser.leave()
		byRule := d.isListed(call.Page) && d.browser.takeUnasked(time.Now())
		reason := "open_hosts lists " + call.Page.Host()
		if !byRule {
			reason = "the user said yes"
			if denial := d.askToOpen(call); denial != nil {
				call.Deny(denial)
				return
			}
		}
		if allowed := call.Allow(reason); allowed {
			call.Finish(d.open(call, byRule))
		}
	})
	return nil
}

func declined(message string) *relay.Error {
	return &relay.Error{Code: relay.CodeMethodDenied, Message: message}
}

// isListed reports whether open_hosts lets a page open with no question.
func (d *Desk) isListed(page *planner.Page) bool {
	takesServicePort := slices.ContainsFunc(d.ports(page), func(port uint16) bool { return port < planner.FirstEphemeralPort })
	return page.Secure() && d.Settings().Policy.ListsHost(page.Host()) && !takesServicePort
}

// askToOpen returns nil after the user's yes.
func (d *Desk) askToOpen(call *gate.DeskCall) *relay.Error {
	page := call.Page
	if d.browser.isQuiet(time.Now()) {
		return errQuiet
	}
	select {
	case d.asking <- struct{}{}:
	case <-call.Context().Done():
		return errNoTerminal
	case <-d.ctx.Done():
		return errNoTerminal
	}
	if d.browser.isQuiet(time.Now()) {
		<-d.asking
		return errQuiet
	}
	panes := d.Panes(call.Caller)
	if call.Context().Err() != nil {
		panes = nil
	}
	q, err := d.showQuestion(panes, view.Question{Text: d.describe(page), Details: []string{page.URL()}})
	if err != nil {
		return errNoTerminal
	}
	q.pane.View.Alert()
	d.start(func() { d.Alert(q.pane.ID, "open "+page.Host()+" in your browser?") })
	// It counts from the start, so that the next in line already knows.
	quiet := d.browser.countQuestion(time.Now())
	answer := d.awaitAnswer(call.Context(), q)
	if answer == view.Yes {
		d.browser.resetRefusals()
		return nil
	}
	if quiet {
		d.Warn(fmt.Sprintf("%s keeps asking to open pages, so it is refused without a question for %.0f minutes", d.Host, quietPeriod.Minutes()))
	}
	if answer == view.No {
		return declined("the user said no")
	}
	return declined("the user gave no answer")
}

// ports returns the ports of this machine that opening a page would take. A page can be moved to a
// forward that leads to its server already, but a callback must have its own port.
func (d *Desk) ports(page *planner.Page) []uint16 {
	return slices.DeleteFunc(page.Ports(), func(port uint16) bool {
		near, found := d.Forwards.Leading(port)
		return d.Local || found && (near.Port == port || port == page.OwnPort())
	})
}

func (d *Desk) describe(page *planner.Page) string {
	text := fmt.Sprintf("%s asks to open %s in your browser", d.Host, page.Host())
	for _, port := range d.ports(page) {
		text += fmt.Sprintf(", and to have your port %d forwarded to it", port)
	}
	return text + "."
}

// open returns a failure as the host may know it, and its cause.
func (d *Desk) open(call *gate.DeskCall, byRule bool) (told string, err error) {
	page := call.Page
	caller := audit.User
	if byRule {
		caller = cmp.Or(call.Caller.String(), "host")
	}
	for _, port := range d.ports(page) {
		watch := wire.PortWatch{Port: port}
		if port == page.OwnPort() {
			watch.Grace = restartGrace
		}
		if err := d.Forwards.StartTemporary(watch, caller, "for a page at "+page.Host()); err != nil {
			d.Warn(fmt.Sprintf("a page at %s was not opened: %s", page.Host(), fault.WithHint(err)))
			return fmt.Sprintf("port %d cannot be forwarded from the user's machine", port), err
		}
		if byRule {
			d.Warn(fmt.Sprintf("your port %d leads to %s for now, for a page at %s", port, d.Host, page.Host()))
		}
	}
	if near, found := d.Forwards.Leading(page.OwnPort()); found {
		page = page.MovedTo(near.Host, near.Port)
	}
	if err := runOpener(d.Settings().Desk.Opener, page); err != nil {
		d.Warn("the browser did not open: " + err.Error() + "; set `opener` under [desk] in config.toml")
		return "the user's browser did not start", err
	}
	return "", nil
}

func runOpener(argv []string, page *planner.Page) error {
	switch {
	case len(argv) > 0:
	case runtime.GOOS == "darwin":
		argv = []string{"open"}
	default:
		argv = []string{"xdg-open"}
	}
	cmd := exec.Command(argv[0], append(slices.Clone(argv[1:]), page.URL())...)
	// A text browser must not get our terminal, and a new browser must outlive us.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
	case <-time.After(openerGrace):
	}
	return nil
}

// browserLimits keeps a host from wearing the user down, or filling their browser.
type browserLimits struct {
	mu      sync.Mutex
	pending int
	// refusals counts the questions since the last yes, and lastAsked is when the latest opened.
	refusals  int
	lastAsked time.Time
	unasked   []time.Time
}

func (b *browserLimits) enter() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending == maxPending {
		return false
	}
	b.pending++
	return true
}

func (b *browserLimits) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending--
}

func (b *browserLimits) takeUnasked(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unasked = slices.DeleteFunc(b.unasked, func(at time.Time) bool { return now.Sub(at) > unaskedPeriod })
	if len(b.unasked) == maxUnasked {
		return false
	}
	b.unasked = append(b.unasked, now)
	return true
}

func (b *browserLimits) isQuiet(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refusals >= maxRefusals && now.Sub(b.lastAsked) < quietPeriod
}

// countQuestion reports whether anything but a yes to this one starts a quiet period.
func (b *browserLimits) countQuestion(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals++
	b.lastAsked = now
	return b.refusals >= maxRefusals
}

func (b *browserLimits) resetRefusals() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = 0
}
