package e2e

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const slowTrip = 200 * time.Millisecond

// typist types into a lead over a slow link.
type typist struct {
	*team
	random *rand.Rand
}

// press types keys, named as tmux names them, at a person's pace.
func (p *typist) press(keys ...string) {
	for _, key := range keys {
		p.viewer("send-keys", "-t", p.lead, key)
		time.Sleep(time.Duration(p.random.IntN(60)) * time.Millisecond)
	}
}

func (p *typist) run(command string) { p.viewer("send-keys", "-t", p.lead, command, "Enter") }

func (p *typist) farShows(text string) {
	p.t.Helper()
	p.until("far shows "+text, func() bool { return strings.Contains(p.tmux("capture-pane", "-p", "-J", "-t", "%0"), text) })
}

// requireGuess types until a key shows that far cannot have got.
func (p *typist) requireGuess() {
	p.t.Helper()
	p.until("a key shows ahead of the link", func() bool {
		p.press("C-u", "o", "k")
		time.Sleep(3 * slowTrip)
		p.press("a")
		time.Sleep(2 * slowTrip)
		p.far.WAN.Freeze()
		defer p.far.WAN.Heal()
		p.press("y")
		return strings.Contains(p.screen(p.lead), "okay") && !strings.Contains(p.tmux("capture-pane", "-p", "-t", "%0"), "okay")
	})
	p.press("C-u")
}

// requireSettled waits for near to have far's text and cursor.
func (p *typist) requireSettled() {
	p.t.Helper()
	var near, far string
	ask := func(pane string) []string {
		return []string{"capture-pane", "-p", "-t", pane, ";", "display-message", "-p", "-t", pane, "#{cursor_x},#{cursor_y}"}
	}
	testrig.Until(p.t, "near's screen is far's", func() bool {
		time.Sleep(2 * slowTrip)
		near = p.viewer(ask(p.lead)...)
		far = p.tmux(ask("%0")...)
		return near == far
	}, func() string { return "near:\n" + near + "\nfar:\n" + far })
}

// disturb now and then resizes the terminal or cuts the link.
func (p *typist) disturb() {
	switch p.random.IntN(40) {
	case 0, 1:
		p.viewer("resize-window", "-t", p.lead, "-x", strconv.Itoa(30+p.random.IntN(30)), "-y", strconv.Itoa(8+p.random.IntN(8)))
	case 2:
		accepted := p.far.WAN.Accepted()
		p.far.WAN.Cut()
		p.until("a new link", func() bool { return p.far.WAN.Accepted() > accepted })
		p.requireSettled()
	}
}

func newTypist(r *rig, seed uint64) *typist {
	p := &typist{team: r.open("w", "wan"), random: rand.New(rand.NewPCG(seed, 0))}
	p.viewer("resize-window", "-t", p.lead, "-x", "50", "-y", "12")
	p.far.WAN.Delay(slowTrip)
	return p
}

// The seed fixes the keys and the faults, not the scheduler.
func TestPredictedEchoSettlesAndHidesPasswords(t *testing.T) {
	seed := uint64(setting(t, "TETHERMUX_SOAK_SEED", "1"))
	keys := append(strings.Split("aabbcdeé漢字-.", ""), "Space", "Space", "BSpace", "BSpace", "Left")
	for i, program := range [][]string{{"bash", "--norc"}, {"zsh", "-f"}, {"fish", "--no-config"}, {"vim", "-u", "NONE", "-N", "-n", "+startinsert"}} {
		t.Run(program[0], func(t *testing.T) {
			t.Parallel()
			path := testrig.Tool(t, program[0])
			p := newTypist(newRig(t), seed+uint64(i))
			drawn := p.home + "/drawn"
			p.viewer("pipe-pane", "-t", p.lead, "cat > "+drawn)
			const askPassword = "#!/bin/sh\nstty -echo; printf 'Password: '; read -r word; stty echo; echo; echo \"got ${#word} letters\"\n"
			require.NoError(t, os.WriteFile(p.far.Home+"/ask", []byte(askPassword), 0o700))
			p.run("cd; LANG=C.UTF-8 exec " + path + " " + strings.Join(program[1:], " "))
			p.requireGuess()
			for range 3 {
				for range 30 {
					p.press(keys[p.random.IntN(len(keys))])
					p.disturb()
				}
				p.requireSettled()
			}

			if program[0] == "vim" {
				p.press("Escape", ":", "!")
			} else {
				p.press("C-e", "C-u")
			}
			p.press(append(strings.Split("./ask", ""), "Enter")...)
			p.farShows("Password:")
			p.press(append(strings.Split("askQQkQ", ""), "Enter")...)
			p.farShows("got 7 letters")
			p.requireSettled()
			text, err := os.ReadFile(drawn)
			require.NoError(t, err)
			require.Contains(t, string(text), "Password:")
			assert.NotContains(t, string(text), "Q", "seed %d", seed)
		})
	}
}

func TestPredictedEchoCanBeTurnedOff(t *testing.T) {
	r := newRig(t)
	r.configure("[viewer]\npredict = 'off'\n")
	p := newTypist(r, 1)
	p.viewer("pipe-pane", "-t", p.lead, "cat > "+p.home+"/drawn")
	const word = "abcdefghijklmnopqrstuvwxyz"
	for n := range word { // this outlasts the pings that find the link slow
		p.press(word[n : n+1])
		p.showing(word[:n+1])
	}
	p.until("the terminal has got the echoes and nothing else", func() bool {
		text, _ := os.ReadFile(p.home + "/drawn") // it is missing until cat starts
		return strings.HasSuffix(string(text), word)
	})
}

func TestAPINInsideATmuxOnTheHostIsNotDrawn(t *testing.T) {
	p := newTypist(newRig(t), 1)
	drawn := p.home + "/drawn"
	p.viewer("pipe-pane", "-t", p.lead, "cat > "+drawn)
	const ask = `read -r -t 60 -n 20 -p ID: id; read -r -s -t 60 pin; echo "got ${#pin} letters"; read -r -t 60`
	require.NoError(t, os.WriteFile(p.far.Home+"/ask", []byte(ask), 0o600))
	p.run("cd; TMUX= " + p.tmuxPath + " -S inner -f /dev/null new-session bash ask")
	p.showing("ID:")
	const id = "abcdefghijklmnopqrst"
	for n := range id { // this outlasts the pings that find the link slow
		p.press(id[n : n+1])
		p.farShows(id[:n+1])
		time.Sleep(slowTrip)
	}
	p.press("Q", "Q", "Q", "Enter")
	p.showing("got 3 letters")
	p.press("Enter")
	p.showing("[exited]")
	text, err := os.ReadFile(drawn)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "Q")
}
