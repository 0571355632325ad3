//go:build claude

package mockapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/view"
)

// The login ends where Claude Code would trade the code for a token: its HTTPS proxy refuses that.
func TestRealClaudeLoginReachesItsCallback(t *testing.T) {
	m := newMachine(t, "bash")
	var connects atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		connects.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	m.env = append(m.env, "HTTPS_PROXY="+proxy.URL)
	config, err := os.OpenFile(m.home+"/.config/tethermux/config.toml", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	fmt.Fprintf(config, "[desk]\nopener = ['sh', '-c', 'echo \"$1\" >%s/opened', 'sh']\n", m.home)
	require.NoError(t, config.Close())
	m.viewer(append(append([]string{"new-session", "-d", "-x", "200", "-y", "50"}, m.launch("--no-api-key")...), "--", "auth", "login")...)
	t.Cleanup(func() { m.viewer("kill-server") })

	m.awaitText("asks to open claude.com")
	time.Sleep(view.ReadingTime) // An earlier yes does not count.
	m.viewer("send-keys", "-t", "%0", "C-]", "y")
	var opened []byte
	m.await("the opener runs", func() bool {
		opened, _ = os.ReadFile(m.home + "/opened")
		return len(opened) > 0
	})
	page, err := url.Parse(strings.TrimSpace(string(opened)))
	require.NoError(t, err)
	query := page.Query()
	require.True(t, strings.HasPrefix(query.Get("redirect_uri"), "http://localhost:"))
	before := connects.Load()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	go func() {
		if response, err := browser.Get(query.Get("redirect_uri") + "?code=made-up&state=" + query.Get("state")); err == nil {
			response.Body.Close()
		}
	}()
	m.await("Claude Code takes the code", func() bool { return connects.Load() > before })
}
