package claude

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLeadLearnsTheRealTerminalsColours(t *testing.T) {
	const background = "\x1b]11;rgb:ffff/eeee/dddd\x1b\\"
	r := newRig(t)
	r.write(r.far.Home+"/bin/claude", `#!/bin/sh
PATH=/usr/bin:/bin
stty raw -echo
printf '\033]11;?\033\\'
dd bs=1 count=25 of="$HOME/answer" 2>/dev/null
echo "$COLORTERM" >~/colorterm
echo $$ >~/pid
exec cat`)
	cmd := r.claude("--viewer none")
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "COLORTERM=truecolor")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	require.NoError(t, err)
	defer terminal.Close()
	shown := bufio.NewReader(terminal)
	for text := ""; !strings.HasSuffix(text, "\x1b[c"); {
		more, err := shown.ReadString('c')
		require.NoError(t, err, text)
		text += more
	}
	go func() { _, _ = io.Copy(io.Discard, shown) }()
	_, err = terminal.WriteString(background + "\x1b[?62c")
	require.NoError(t, err)
	assert.Equal(t, background, r.recorded("answer"))
	assert.Equal(t, "truecolor", r.recorded("colorterm"))
}

func TestTheLeadAndItsPanesGetTheProfilesLimits(t *testing.T) {
	r := newRig(t)
	r.profile("GPG_TTY=stale; umask 027; ulimit -S -n 300")
	r.write(r.far.Home+"/bin/claude", `#!/bin/sh
PATH=$PATH:/usr/bin:/bin
echo "$(umask) $(ulimit -Sn) $([ "$GPG_TTY" = "$(tty)" ] && echo own)" >>~/seen
if [ "$TMUX_PANE" = %0 ]; then tmux split-window claude pane; else echo $$ >~/pid; fi
exec cat`)
	r.output(r.claude("--detach"))
	assert.Equal(t, "0027 300 own\n0027 300 own", r.recorded("seen"))
}

func TestHeadlessPromptAmongTheArguments(t *testing.T) {
	r := newRig(t)
	out, _ := r.claude("--headless", "--model", "m", "Run the tests").Output() // the stand-in exits with 3
	assert.Contains(t, string(out), `"result"`)
	assert.Contains(t, r.recorded("turns"), `"content":"Run the tests"`)
}
