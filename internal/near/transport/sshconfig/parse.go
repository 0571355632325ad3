package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxIncludes is ssh's own limit on nesting.
const maxIncludes = 16

// configParser reads ssh_config on a machine that has no ssh to do it.
type configParser struct {
	*Config
	command   string
	final     bool // this is the second pass
	wantFinal bool
}

// CommandLine is what ssh would be told of a host. Empty fields are left to the files.
type CommandLine struct {
	Host, User, Port, Jump, File, Command string
	Identities, Options                   []string
	ForwardAgent                          bool
}

// Parse reads the files as ssh would.
func Parse(ctx context.Context, given CommandLine) (*Config, error) {
	p := &configParser{command: given.Command, Config: &Config{alias: given.Host, Values: map[string][]string{}}}
	if err := p.parse(ctx, given); err != nil {
		return nil, err
	}
	p.Values["hostname"] = []string{strings.ToLower(p.hostname())}
	p.set("user", localUser())
	p.set("port", "22")
	if given.User == "" {
		p.Values["user"] = []string{p.Expand(p.Get("user"))}
	}
	p.set("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	p.set("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")
	if len(p.Values["identityfile"]) == 0 {
		p.set("identityfile", "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519")
	}
	return p.Config, nil
}

func (p *configParser) parse(ctx context.Context, given CommandLine) error {
	p.set("user", given.User)
	p.set("port", given.Port)
	p.set("proxyjump", given.Jump)
	p.set("identityfile", given.Identities...)
	if given.ForwardAgent {
		p.set("forwardagent", "yes")
	}
	for _, option := range given.Options {
		key, rest := splitKeyword(option)
		if err := p.option(key, rest); err != nil {
			return fmt.Errorf("-o %s: %w", option, err)
		}
	}
	if err := p.readFiles(ctx, given.File); err != nil {
		return err
	}
	if !p.wantFinal && !p.On("canonicalizehostname", false) {
		return nil
	}
	p.Values["hostname"] = []string{p.canonical(ctx, strings.ToLower(p.hostname()))}
	p.final = true
	return p.readFiles(ctx, given.File)
}

func (p *configParser) hostname() string {
	if p.final {
		return p.Get("hostname")
	}
	return strings.NewReplacer("%%", "%", "%h", p.alias).Replace(cmp.Or(p.Get("hostname"), p.alias))
}

// canonical adds the first of CanonicalDomains under which the name resolves.
func (p *configParser) canonical(ctx context.Context, name string) string {
	proxied := p.Get("proxycommand") != "" || p.Get("proxyjump") != ""
	if !p.On("canonicalizehostname", false) || proxied && p.Get("canonicalizehostname") != "always" ||
		net.ParseIP(name) != nil || strings.Count(name, ".") > p.Number("canonicalizemaxdots", 1) {
		return name
	}
	for _, domain := range p.Values["canonicaldomains"] {
		if _, err := net.DefaultResolver.LookupHost(ctx, name+"."+domain+"."); err == nil {
			return name + "." + domain
		}
	}
	return name
}

func (p *configParser) readFiles(ctx context.Context, chosen string) error {
	own := p.Expand("~/.ssh")
	if chosen == "none" {
		return nil
	}
	if chosen != "" {
		return p.read(ctx, chosen, own, 0)
	}
	for _, path := range []string{own + "/config", "/etc/ssh/ssh_config"} {
		if err := p.read(ctx, path, filepath.Dir(path), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// read takes the options of one file; base is where its relative Includes are.
func (p *configParser) read(ctx context.Context, path, base string, depth int) error {
	if depth > maxIncludes {
		return errors.New("too many nested Includes")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	active := true
	for i, line := range strings.Split(string(data), "\n") {
		switch key, rest := splitKeyword(line); {
		case key == "" || key[0] == '#':
		case key == "host" && p.final:
			active = MatchList(splitWords(rest), p.hostname())
		case key == "host":
			active = MatchList(splitWords(rest), p.alias)
		case key == "match":
			active, err = p.match(ctx, splitWords(rest))
		case !active:
		case key == "include":
			err = p.include(ctx, splitWords(rest), base, depth)
		default:
			err = p.option(key, rest)
		}
		if err != nil {
			return fmt.Errorf("%s line %d: %w", path, i+1, err)
		}
	}
	return nil
}

func (p *configParser) include(ctx context.Context, patterns []string, base string, depth int) error {
	for _, pattern := range patterns {
		pattern = p.Expand(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil || info.IsDir() || hiddenFrom(pattern, path) {
				continue
			}
			if err := p.read(ctx, path, base, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// hiddenFrom reports whether a Wildcard matched the dot that starts a name, which in glob(3) it cannot.
func hiddenFrom(pattern, match string) bool {
	wanted := strings.Split(filepath.Clean(pattern), "/")
	for i, name := range strings.Split(filepath.Clean(match), "/") {
		if strings.HasPrefix(name, ".") && i < len(wanted) && !strings.HasPrefix(wanted[i], ".") {
			return true
		}
	}
	return false
}

func (p *configParser) match(ctx context.Context, words []string) (bool, error) {
	all := true
	for len(words) > 0 {
		if name, value, joined := strings.Cut(words[0], "="); joined {
			words = slices.Concat([]string{name, value}, words[1:])
		}
		criterion, negated := strings.CutPrefix(strings.ToLower(words[0]), "!")
		words = words[1:]
		var holds bool
		switch {
		case criterion == "all":
			holds = true
		case criterion == "final" || criterion == "canonical":
			holds = p.final
			p.wantFinal = p.wantFinal || criterion == "final"
		case len(words) == 0:
			return false, fmt.Errorf("%s lacks its argument", criterion)
		case criterion == "exec":
			holds = all && p.succeeds(ctx, words[0])
			words = words[1:]
		default:
			subject, ok := map[string]string{
				"host": strings.ToLower(p.hostname()), "originalhost": strings.ToLower(p.alias), "tagged": p.Get("tag"),
				"sessiontype": "exec", "command": p.command,
				"user": cmp.Or(p.Get("user"), localUser()), "localuser": localUser(),
			}[criterion]
			if !ok {
				return false, fmt.Errorf("matching by %s needs OpenSSH to be installed", criterion)
			}
			if strings.HasSuffix(criterion, "host") {
				words[0] = strings.ToLower(words[0])
			}
			holds = MatchList(strings.Split(words[0], ","), subject)
			words = words[1:]
		}
		all = all && holds != negated
	}
	return all, nil
}

func (p *configParser) succeeds(ctx context.Context, command string) bool {
	sofar := Config{alias: p.alias, Values: map[string][]string{
		"hostname": {p.hostname()}, "port": {cmp.Or(p.Get("port"), "22")}, "user": {cmp.Or(p.Get("user"), localUser())},
	}}
	return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", sofar.Tokens(command)).Run() == nil
}

func (p *configParser) option(key, rest string) error {
	words := splitWords(rest)
	switch {
	case len(words) == 0:
		return fmt.Errorf("%s lacks its value", key)
	case key == "proxycommand":
		words = []string{rest}
	case key == "localforward":
		words = []string{strings.Join(words, " ")}
	case key == "connecttimeout" && words[0] != "none":
		seconds, err := parseSeconds(words[0])
		if err != nil {
			return err
		}
		words = []string{strconv.Itoa(seconds)}
	case key == "challengeresponseauthentication":
		key = "kbdinteractiveauthentication"
	case key == "pubkeyacceptedkeytypes":
		key = "pubkeyacceptedalgorithms"
	}
	p.set(key, words...)
	return nil
}

// parseSeconds reads ssh's time format, such as 90 or 1m30s.
func parseSeconds(text string) (int, error) {
	units := map[rune]int{'s': 1, 'm': 60, 'h': 60 * 60, 'd': 24 * 60 * 60, 'w': 7 * 24 * 60 * 60}
	var total, number int
	for _, c := range strings.ToLower(text) {
		switch {
		case c >= '0' && c <= '9' && number < 1e8:
			number = number*10 + int(c-'0')
		case units[c] > 0:
			total += number * units[c]
			number = 0
		default:
			return 0, fmt.Errorf("%q is not a time", text)
		}
	}
	return total + number, nil
}

// set keeps an option's first value, but for the few that add up.
func (p *configParser) set(key string, values ...string) {
	switch {
	case len(values) == 0 || values[0] == "":
	case key == "identityfile" || key == "certificatefile" || key == "sendenv" || key == "localforward":
		for _, value := range values {
			if pattern, ok := strings.CutPrefix(value, "-"); ok && key == "sendenv" {
				p.Values[key] = slices.DeleteFunc(p.Values[key], func(name string) bool { return Wildcard(pattern, name) })
			} else if !slices.Contains(p.Values[key], value) {
				p.Values[key] = append(p.Values[key], value)
			}
		}
	case key == "proxyjump" && p.Values["proxycommand"] != nil, key == "proxycommand" && p.Get("proxyjump") != "":
	case p.Values[key] == nil:
		p.Values[key] = values
	}
}

// splitKeyword parts "Key value" or "Key=value".
func splitKeyword(line string) (key, rest string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line+" ", " \t=")
	return strings.ToLower(line[:end]), strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
}

// splitWords follows quotes and backslashes, and stops at a comment.
func splitWords(text string) []string {
	var (
		words  []string
		word   []byte
		quoted byte
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(`\"' `, text[i+1]) >= 0:
			i++
			word = append(word, text[i])
		case quoted != 0 && c == quoted:
			quoted = 0
		case quoted != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quoted = c
		case c == '#' && word == nil:
			return words
		case c != ' ' && c != '\t':
			word = append(word, c)
		case word != nil:
			words = append(words, string(word))
			word = nil
		}
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words
}

// MatchList reports whether one of ssh's patterns matches, and none that starts with ! does.
func MatchList(patterns []string, text string) bool {
	found := false
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); Wildcard(pattern, text) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

// literals escapes what path.Match treats specially and ssh does not.
var literals = strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")

// Wildcard matches * and ?.
func Wildcard(pattern, text string) bool {
	matched, _ := path.Match(literals.Replace(pattern), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}
