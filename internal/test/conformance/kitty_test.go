//go:build viewers

package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// kittyUI is a real kitty on a virtual display, worked through kitty's own command.
type kittyUI struct {
	*rig
	at string
}

type kittyWindow struct {
	ID    int    `json:"id"`
	Title string `json:"title"`
}

func startKitty(r *rig) userInterface {
	kitty := testrig.Tool(r, "kitty")
	xvfb := testrig.Tool(r, "Xvfb")
	read, write, err := os.Pipe()
	require.NoError(r, err)
	defer read.Close()
	server := exec.Command(xvfb, "-displayfd", "3", "-nolisten", "tcp", "-screen", "0", "1600x900x24")
	server.ExtraFiles = []*os.File{write}
	r.serve(server)
	write.Close()
	require.NoError(r, read.SetDeadline(time.Now().Add(waitTimeout)))
	display, err := bufio.NewReader(read).ReadString('\n')
	require.NoError(r, err)

	r.env = append(r.env, "DISPLAY=:"+strings.TrimSpace(display), "LIBGL_ALWAYS_SOFTWARE=1")
	r.write(".config/kitty/kitty.conf", `allow_remote_control socket-only
enabled_layouts splits
remember_window_size no
initial_window_width 1600
initial_window_height 900
cursor_blink_interval 0
`)
	r.serve(exec.Command(kitty, append([]string{"--listen-on", "unix:" + r.dir + "/kitty"}, r.launch("auto")...)...))
	d := &kittyUI{rig: r}
	r.describe = func() (all string) {
		for _, w := range d.windows() {
			all += fmt.Sprintf("--- %v\n%s\n", w, d.text(w))
		}
		return all
	}
	return d
}

func (d *kittyUI) remote(args ...string) []string {
	return append([]string{"kitty", "@", "--to", "unix:" + d.dir + "/kitty"}, args...)
}

func (d *kittyUI) windows() (windows []kittyWindow) {
	var osWindows []struct {
		Tabs []struct{ Windows []kittyWindow }
	}
	require.NoError(d, json.Unmarshal([]byte(d.run(d.remote("ls")...)), &osWindows))
	for _, osWindow := range osWindows {
		for _, tab := range osWindow.Tabs {
			windows = append(windows, tab.Windows...)
		}
	}
	return windows
}

func (w kittyWindow) match() string { return fmt.Sprint("--match=id:", w.ID) }

func (d *kittyUI) text(w kittyWindow) string {
	out, _ := d.try(d.remote("get-text", w.match())...)
	return out
}

func (d *kittyUI) visit(text string) bool {
	for _, w := range d.windows() {
		if strings.Contains(d.text(w), text) {
			d.at = w.match()
			return true
		}
	}
	return false
}

func (d *kittyUI) enter(line string) { d.run(d.remote("send-text", d.at, line+`\r`)...) }
func (d *kittyUI) leave()            { d.run(d.remote("close-window", d.at)...) }
func (d *kittyUI) count() int        { return len(d.windows()) }
func (d *kittyUI) titles() string    { return fmt.Sprint(d.windows()) }
