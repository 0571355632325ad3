package format

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeScope is a session with two windows, and no pane to loop over.
type fakeScope struct{ window string }

func (s fakeScope) Lookup(name string) (string, bool) {
	value, ok := map[string]string{
		"session_name": "main", "window_name": s.window, "pane_id": "%3", "zero": "0", "empty": "",
		"path": "/a/b c.txt", "dir": "/a/b/", "wide": "日本語#[fg=red]x##y", "time": "1445765102", "shell": "a $b;#c",
		"format": "#S %Y", "self": "#{E:self}", "twice": "#{E:twice}#{E:twice}",
	}[name]
	return value, ok
}

func (fakeScope) Loop(over Over) ([]Item, bool) {
	switch over {
	case Sessions:
		return []Item{{Scope: fakeScope{"two"}}}, true
	case Windows:
		return []Item{{Scope: fakeScope{"one"}}, {Scope: fakeScope{"two"}, Current: true}}, true
	}
	return nil, false
}

func (fakeScope) Lines() []string { return []string{"$ make", "Error 2   ", ""} }

var testNow = time.Date(2026, time.January, 4, 9, 5, 7, 0, time.UTC)

func TestExpand(t *testing.T) {
	for _, c := range [][2]string{
		{"#S:#W #D #{session_name} #{nope}.", "main:two %3 main ."},
		{"## #, #} #x #: %Y #", "# , } #x #: %Y #"},
		{"#[fg=#S] ##[a] ###[b] ####c ###S", "#[fg=main] ##[a] ###[b] ##c #main"},
		{"a#(echo (b))c", "ac"},
		{"#{l:#{?a,b,c}} #{x#{zero}}", "#{?a,b,c} x0"},

		{"#{?path,y,n}#{?zero,y,n}#{?empty,y,n}#{?nope,y,n}#{?1,y,n}#{?#{l:1},y,n}", "ynnnny"},
		{"#{?#{==:#S,main},a#,b#},c} #{?zero,a,b,c}", "a,b} b,c"},
		{"#{==:a,a}#{!=:a,a}#{<:10,9}#{>:10,9}#{<=:a,a}#{>=:a,b}#{||:0,x}#{&&:1,}", "10101010"},
		{"#{m:*.txt,#{path}}#{m:A*,a}#{m/i:A*,a}#{m/r:^/a.*t$,#{path}}#{m/ri:B,b}#{m/r:(,(}", "101110"},
		{`#{m/r:\d,1}#{m/r:\d,d}#{m/r:[\],\}#{m/r:\<b\>,a b}`, "0111"},
		{"#{m/r:^a+?$,}#{m/r:^a++$,aa}#{m/r:^a??$,aa}#{m/r:^a**$,aa}", "1101"},
		{"#{C:make} #{C/i:error} #{C/r:2$} #{C:nope}", "1 2 2 0"},
		{"#{W:#W }|#{W:#W ,[#W]}|#{S:#S,}|#{N:one}#{N/w:main}#{N/s:main}", "one two |one [two]|main,|101"},

		{"#{=3:path}|#{=-3:path}|#{=/2/..:path}|#{=/-2/..:path}|#{=/20/..:path}|#{=x:zero}", "/a/|txt|/a..|..xt|/a/b c.txt|0"},
		{"#{=3:wide}|#{=8:wide}|#{=-2:wide}|#{w:wide}|#{n:wide}", "日|日本語#[fg=red]x##|#[fg=red]##y|9|22"},
		{"#{=9:#{l:a#b###c}}|#{e|==|f:#{e|m|f:1,0},2}", "a#b####c|0.00"},
		{"#{p3:zero}|#{p-3:zero}|#{p5;=4:wide}", "0  |  0|日本 "},
		{"#{b:path}|#{d:path}|#{b:dir}|#{d:dir}|#{d:zero}|#{b:empty}|#{b:nope}", "b c.txt|/a|b|/a|.|.|"},
		{"#{q:shell}|#{q/h:shell}", `a\ \$b\;\#c|a $b;##c`},
		{"#{E:format}|#{a:98}#{a:10}|#{c:red}#{c:nope}", "main %Y|b|800000"},
		{`#{s/b/X/:path}|#{s/(b) (c)/\2\1\3/:path}|#{s/A/-/i;s|/|_|:path}|#{s/(/x/:zero}`, "/a/X c.txt|/a/cb3.txt|_-_b c.txt|0"},
		{"#{s/x*/-/:session_name}|#{s/^./X/:session_name}", "m-a-i-n-|Xain"},

		{"#{e|+:2,3} #{e|/:7,2} #{e|m:-7,3} #{e|*|f:2.5,3} #{e|-|f|0:1.5,4} #{e|<:9,10}", "5 3 -1 7.50 -2 1"},
		{"#{e|+:0x10,1e2} #{e|+:,1} #{e|/|f:1,0}|#{e|+:x,1}#{e|?:1,1}#{e|+:1}", "116 1 inf|"},

		{"a#{session_name", "a"},
		{"a#(b", "a"},
		{"a#{?path,y}b", "a"},
		{"a#{==:x}b", "a"},
		{"a#{P:x}b", "a"},
	} {
		got, err := Expand(c[0], fakeScope{"two"})
		require.NoError(t, err, c[0])
		assert.Equal(t, c[1], got, c[0])
	}
}

func TestExpandTime(t *testing.T) {
	for _, c := range [][2]string{
		{"%a %A %b %B %c|%D %F %T %r %R", "Sun Sunday Jan January Sun Jan  4 09:05:07 2026|01/04/26 2026-01-04 09:05:07 09:05:07 AM 09:05"},
		{"%d|%e|%-d|%_m|%k|%l|%j|%C%y|%G-%V|%U %W|%u %w|%s", "04| 4|4| 1| 9| 9|004|2026|2026-01|01 00|7 0|1767517507"},
		{"%^a %#p %P %5Y %8B %Ey %z %Z %%", "SUN am am 02026  January 26 +0000 UTC %"},
		{"%q %Ed %1 %", "%q %Ed %1 %"},
		{"#{T:format} #{format}", "main 2026 #S %Y"},
		{"#{t:time}|#{t/p:time}|#{t/f/%%%%H#:%%%%M:time}|#{t:path}#{t:zero}", "Sun Oct 25 09:25:02 2015|Oct15|09:25|"},
	} {
		got, err := ExpandTime(c[0], fakeScope{}, testNow)
		require.NoError(t, err, c[0])
		assert.Equal(t, c[1], got, c[0])
	}
}

func TestPretty(t *testing.T) {
	for days, want := range map[int]string{-1: "09:05", 0: "09:05", 2: "Fri02", 40: "25Nov", 360: "Jan25"} {
		assert.Equal(t, want, pretty(testNow.AddDate(0, 0, -days), testNow), days)
	}
}

func TestLimits(t *testing.T) {
	const deep, large = "format nested too deeply (the limit is 100)", "format too large (the limit is 64 MiB of work)"
	for text, want := range map[string]string{
		"#{E:self}":                 deep,
		"#{E:twice}":                deep,
		"#{p2000000000:zero}":       large,
		"#{e|+|f|2000000000:1,1}":   large,
		"%99999999999Y":             large,
		"#{s/ /x/:#{p200000:zero}}": large,
		strings.Repeat("#{W:", 40) + strings.Repeat("}", 40): large,
	} {
		got, err := ExpandTime(text, fakeScope{}, testNow)
		assert.EqualError(t, err, want, text)
		assert.Empty(t, got, text)
	}
}

func TestGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"a*c", "a/b/c", true}, {"*ab", "aab", true}, {"a*b", "abc", false},
		{"?", "é", true}, {`\*`, "*", true}, {`\*`, "a", false}, {`a\`, `a\`, false},
		{"[a-c]", "b", true}, {"[!a-c]", "b", false}, {"[^a]", "b", true}, {"[]]", "]", true}, {"[a-]", "-", true},
		{`[\]]`, "]", true}, {"[", "[", true}, {"[[:digit:]x]", "7", true}, {"[[:upper:]]", "a", false},
	} {
		assert.Equal(t, c.want, Glob(c.pattern, c.text), "%q %q", c.pattern, c.text)
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{
		"#{?#{&&:#{==:#D,%3},#{m/ri:^[a-z]+,#S}},#{W:#W,#{=/-2/.:wide}},no}", `#{s/(a)|b/\1/i;p-9;q:path}`,
		"#{e|%|f|3:1,0} #{t/f/%c:time} %_10Ey", "#{m:[![:alpha:]-]*\\,#{C:x}} ##[a] #(b)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ExpandTime(text, fakeScope{}, testNow)
		require.LessOrEqual(t, len(got), maxWork)
		if err != nil {
			require.Empty(t, got)
		}
		// Doubling each # makes any text literal, except before a style, where the hashes stay doubled.
		if !strings.Contains(text, "#[") {
			got, err = Expand(strings.ReplaceAll(text, "#", "##"), fakeScope{})
			require.NoError(t, err)
			require.Equal(t, text, got)
		}
	})
}

func BenchmarkExpand(b *testing.B) {
	for b.Loop() {
		_, _ = Expand("#{?#{&&:#{==:#{pane_id},%3},#{!=:#W,x}},#S:#W,no}", fakeScope{})
	}
}
