package conversation

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/procinfo"
)

// Process is a running Claude Code. It is not safe for concurrent use.
type Process struct {
	PID       int
	ConfigDir string
	// Team and Name are a teammate's, and empty for a lead.
	Team, Name string

	// path is the transcript that was last found, and others are those known to be someone else's.
	path   string
	others map[string]bool
	// turn is what LatestTurn last read, from the file as turnOf describes it.
	turn   Turn
	turnOf os.FileInfo
	// leads is the team that ReadTeam has found.
	leads string
}

// NewProcess describes the Claude Code with this pid and these arguments.
func NewProcess(pid int, argv []string) *Process {
	env := []string{"CLAUDE_CONFIG_DIR=" + procinfo.Getenv(pid, "CLAUDE_CONFIG_DIR"), "HOME=" + procinfo.Getenv(pid, "HOME")}
	p := &Process{PID: pid, ConfigDir: ConfigDir(env), others: map[string]bool{}}
	if !filepath.IsAbs(p.ConfigDir) {
		_, dir := procinfo.Describe(pid)
		p.ConfigDir = filepath.Join(dir, p.ConfigDir)
	}
	p.Team, p.Name = agent.ClaudeTeammate(argv)
	return p
}

// Transcript returns the file of the conversation that the process is in, or was last seen in. It is "" before the first prompt.
func (p *Process) Transcript() string {
	if p.Name != "" {
		p.findTeammates()
	} else {
		p.findLeads()
	}
	return p.path
}

// projects returns the folders of transcripts whose names start with prefix.
func (p *Process) projects(prefix string) (folders []string) {
	root := filepath.Join(p.ConfigDir, "projects")
	entries, _ := os.ReadDir(root) // a missing folder holds nothing
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			folders = append(folders, filepath.Join(root, entry.Name()))
		}
	}
	return folders
}

func (p *Process) findLeads() {
	note, found := Load(filepath.Join(p.ConfigDir, "sessions", strconv.Itoa(p.PID)+".json"))
	if !found || filepath.Base(p.path) == note.ID+".jsonl" {
		return
	}
	p.path = ""
	for _, folder := range p.projects("") {
		path := filepath.Join(folder, note.ID+".jsonl")
		if _, err := os.Stat(path); err == nil {
			p.path = path
			return
		}
	}
}

// findTeammates takes the newest file whose messages carry the teammate's name, since nothing else names its conversation.
func (p *Process) findTeammates() {
	type file struct {
		path    string
		written time.Time
	}
	folders := []string{filepath.Dir(p.path)}
	if p.path == "" {
		_, dir := procinfo.Describe(p.PID)
		folders = p.projects(agent.ClaudeProjectFolder(dir))
	}
	var files []file
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // as above
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if p.others[path] || filepath.Ext(path) != ".jsonl" {
				continue
			}
			if info, err := entry.Info(); err == nil {
				files = append(files, file{path, info.ModTime()})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.written.Compare(a.written) })
	const mostRead = 64
	for _, f := range files[:min(len(files), mostRead)] {
		if f.path == p.path {
			return
		}
		for record := range lastMessages(f.path) {
			if record.Team == p.Team && record.Agent == p.Name {
				p.path = f.path
				return
			}
			p.others[f.path] = true
			break
		}
	}
}
