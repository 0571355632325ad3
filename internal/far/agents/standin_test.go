package agents_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

// standInAgent has the habits of Claude Code that make an answer hard. It draws a moment after it acts. A
// queued dialog takes keys at once. An urgent one takes the place of the one that shows, and does so too.
type standInAgent struct {
	queue           []string
	selected        int
	hasAmbushed     bool
	deafUntil       time.Time
	draft, stashed  string
	state, reported string
}

// standIn runs the stand-in. With a seed and a count, it asks to run that many commands at random
// moments, or all at once if the seed is no number.
func standIn(args []string) {
	_, _ = term.MakeRaw(0)
	fmt.Print("\x1b[?1049h\x1b[?2004h")
	keys := make(chan string)
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := os.Stdin.Read(buf)
			if err != nil {
				os.Exit(0)
			}
			keys <- string(buf[:n])
		}
	}()
	requests := make(chan string)
	if len(args) == 2 {
		go makeRequests(args[0], args[1], requests)
	}
	a := &standInAgent{state: "idle"}
	redraw := time.After(0)
	for {
		select {
		case typed := <-keys:
			// With "ambush", an urgent request comes between the last look at the screen and the key.
			if len(args) == 2 && args[0] == "ambush" && len(a.queue) == 1 && !a.hasAmbushed && strings.ContainsAny(typed, "12\r") {
				a.hasAmbushed = true
				a.ask("urgent-ambush")
			}
			a.press(typed)
			redraw = time.After(30 * time.Millisecond)
		case command := <-requests:
			a.ask(command)
			redraw = time.After(30 * time.Millisecond)
		case <-redraw:
			a.draw()
		}
	}
}

func makeRequests(seed, count string, requests chan<- string) {
	total, _ := strconv.Atoi(count)
	number, err := strconv.ParseUint(seed, 10, 64)
	if err != nil {
		for i := range total {
			requests <- fmt.Sprintf("queued-%d", i)
		}
		return
	}
	random := rand.New(rand.NewPCG(number, 0))
	for i := range total {
		requests <- fmt.Sprintf("%s-%d", []string{"queued", "queued", "urgent"}[random.IntN(3)], i)
		time.Sleep(time.Duration(random.IntN(1300)) * time.Millisecond)
	}
}

func isUrgent(command string) bool { return strings.HasPrefix(command, "urgent") }

func (a *standInAgent) ask(command string) {
	if len(a.queue) > 0 && (!isUrgent(command) || isUrgent(a.queue[0])) {
		a.queue = append(a.queue, command)
		return
	}
	if len(a.queue) == 0 {
		a.deafUntil = time.Now().Add(700 * time.Millisecond)
	}
	a.queue = slices.Insert(a.queue, 0, command)
	a.selected = 0
}

func (a *standInAgent) note(what string) {
	file, _ := os.OpenFile("did", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	defer file.Close()
	fmt.Fprintln(file, what)
}

func (a *standInAgent) press(typed string) {
	switch {
	case len(a.queue) > 0:
		for _, key := range strings.NewReplacer("\x1b[A", "^", "\x1b[B", "v").Replace(typed) {
			if len(a.queue) > 0 && time.Now().After(a.deafUntil) {
				a.pressInDialog(key)
			}
		}
	case typed == "\x13":
		if a.draft == "" {
			a.draft, a.stashed = a.stashed, ""
		} else {
			a.draft, a.stashed = "", a.draft
		}
	case typed == "\r" && a.draft == "stuck":
	case typed == "\r" && a.draft == "/exit":
		fmt.Print("\x1b[?1049l\x1b[?2004l")
		os.Exit(0)
	case typed == "\r":
		a.note("heard " + a.draft)
		if !strings.HasPrefix(a.draft, "/") {
			a.report("working")
			a.state = "done"
		}
		a.draft = ""
		if !strings.HasPrefix(a.stashed, "!") {
			a.draft, a.stashed = a.stashed, ""
		}
	default:
		a.draft += strings.TrimSpace(strings.NewReplacer("\x1b[200~", "", "\x1b[201~", "").Replace(typed))
	}
}

func (a *standInAgent) pressInDialog(key rune) {
	switch key {
	case '^':
		a.selected = 1 - a.selected
	case 'v':
		a.selected = 1
	case '1', '2', '\r':
		if key != '\r' {
			a.selected = int(key - '1')
		}
		a.note([]string{"ran ", "refused "}[a.selected] + a.queue[0])
		a.queue = a.queue[1:]
		a.selected = 0
	}
}

func (a *standInAgent) report(pairs string) {
	if pairs != a.reported {
		fmt.Printf("\x1b]7501;app=claude-code:state=%s\a", pairs)
		a.reported = pairs
	}
}

func (a *standInAgent) draw() {
	cols, _, _ := term.GetSize(0)
	rule, dashes := strings.Repeat("─", cols), strings.Repeat("╌", cols)
	if len(a.queue) == 0 {
		var notice string
		if a.stashed != "" {
			notice = "draft stashed"
		}
		fmt.Printf("\x1b[H\x1b[2J%s\r\n❯ %s\x1b7\r\n%[1]s\r\n%[3]s\x1b8", rule, a.draft, notice)
		a.report(a.state)
		return
	}
	heading, message := " Bash command · from the helper agent", "permission prompt"
	if isUrgent(a.queue[0]) {
		heading, message = " Bash command", "approve Bash: "+a.queue[0]
	}
	options := [][]string{{" ❯ 1. Yes", "   2. No"}, {"   1. Yes", " ❯ 2. No"}}[a.selected]
	rows := []string{rule, heading, " A harmless test", "", dashes, " " + a.queue[0], dashes, "", " Do you want to proceed?", options[0], options[1], "", " esc to cancel"}
	fmt.Print("\x1b[H\x1b[2J" + strings.Join(rows, "\r\n"))
	a.report("blocked:kind=permission:msg=" + base64.StdEncoding.EncodeToString([]byte(message)))
}
