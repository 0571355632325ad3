package planner_test

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/planner"
)

func TestPagesAreWrittenOutAgain(t *testing.T) {
	const login = "https://claude.com/authorize?code=true&redirect_uri=http%3A%2F%2Flocalhost%3A34125%2Fcallback&scope=a+b"
	for given, want := range map[string]struct {
		url   string
		ports []uint16
	}{
		"HTTPS://Example.COM/A?b=c#d":  {"https://example.com/A?b=c#d", nil},
		"http://a.b/$(x) `y`'é\\":      {"http://a.b/%24(x)%20%60y%60%27%C3%A9%5C", nil},
		"http://[2001:db8::1]:8080":    {"http://[2001:db8::1]:8080", nil},
		"http://10.0.0.1/":             {"http://10.0.0.1/", nil},
		"http://localhost":             {"http://localhost", []uint16{80}},
		"https://app.localhost.:08443": {"https://app.localhost.:8443", []uint16{8443}},
		"http://0.0.0.0:8000/":         {"http://localhost:8000/", []uint16{8000}},
		"http://[::1]:5173":            {"http://[::1]:5173", []uint16{5173}},
		login:                          {login, []uint16{34125}},

		"http://127.0.0.1:1?redirect%5Furi=http://[::1]:2": {"http://127.0.0.1:1?redirect%5Furi=http://[::1]:2", []uint16{1, 2}},
		"https://a.b/?redirect_uri=https://c.d:9/":         {"https://a.b/?redirect_uri=https://c.d:9/", nil},
		"https://a.b/?redirect_uri=vscode://x":             {"https://a.b/?redirect_uri=vscode://x", nil},
	} {
		page, err := planner.NewPage(given)
		require.NoError(t, err, given)
		assert.Equal(t, want.url, page.URL())
		assert.Equal(t, want.ports, page.Ports(), given)
	}
}

func TestACallbackIsFoundUnderAnyName(t *testing.T) {
	for query, want := range map[string][]uint16{
		"callback_url=http%3A%2F%2F127.0.0.1%3A9%2Fcb":                          {9},
		"a=b&x=http://localhost:9/cb#top":                                       {9},
		"next=%2Fauthorize%3Fredirect_uri%3Dhttp%253A%252F%252Flocalhost%253A9": {9},
		"next=https://c.d/?back=http://[::1]:9":                                 {9},
		"cliPort=41000":                                                         {41000},
		"port=5432&report=41000&q=http://127.1:9":                               nil,
	} {
		page, err := planner.NewPage("https://a.b/?" + query)
		require.NoError(t, err, query)
		assert.Equal(t, want, page.Ports(), query)
	}
}

func TestAPageMovesToAForward(t *testing.T) {
	page, err := planner.NewPage("http://app.localhost:5173/a?b")
	require.NoError(t, err)
	assert.Equal(t, "http://app.localhost:8080/a?b", page.MovedTo("localhost", 8080).URL())
	assert.Equal(t, "http://[::1]:5173/a?b", page.MovedTo("::1", 5173).URL())
}

var refusedURLs = []string{
	"", "--help", "file:///etc/passwd", "javascript:alert(1)//http://a", " http://a", "http:a", "http://", "http:///a", "http://a/\n",
	"https://ok.example@other.example/", `https://ok.example\.other.example/`, "http://a:0", "http://a:65536", "http://a:", "http://a..b",
	"http://127.1", "http://127.0.0.2", "http://0x7f000001", "http://2130706433", "http://0177.0.0.1", "http://0", "http://127.0.0.1.",
	"http://[::ffff:127.0.0.1]", "http://[0000::1]", "http://[::1", "http://ｌocalhost", "http://%6cocalhost", "http://\u212a.example",
	"https://a.b/?redirect_uri=http://127.1:9/", "https://a.b/?redirect_uri=+http://localhost:9/",
	"http://localhost:1/?redirect_uri=http://localhost:2&redirect_uri=http://localhost:3",
	"http://a/" + strings.Repeat("x", 8<<10),
}

func TestURLsThatCouldBeReadTwoWaysAreRefused(t *testing.T) {
	for _, given := range refusedURLs {
		page, err := planner.NewPage(given)
		require.Error(t, err, given)
		assert.Empty(t, page.URL())
	}
}

func FuzzPage(f *testing.F) {
	for _, seed := range append(refusedURLs, "https://a.b:1/c?redirect_uri=http%3A%2F%2Flocalhost%3A2#e", "http://[::1]:2/é") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		page, err := planner.NewPage(given)
		if err != nil {
			return
		}
		require.Regexp(t, "^https?://[^\\x00-\\x20\\x7f-\\x{10ffff}\"$'<>\\\\^`{|}]+$", page.URL())
		if again, err := planner.NewPage(page.URL()); len(page.URL()) <= 8<<10 {
			require.NoError(t, err)
			require.Equal(t, page, again)
		}
		parsed, err := url.Parse(page.URL())
		if err != nil {
			return // net/url refuses a stray "%", which browsers take
		}
		require.Nil(t, parsed.User)
		require.Equal(t, strings.Trim(page.Host(), "[]"), parsed.Hostname())
		if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && (address.Unmap().IsLoopback() || address.IsUnspecified()) {
			require.NotEmpty(t, page.Ports())
		}
	})
}
