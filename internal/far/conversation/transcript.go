package conversation

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/procinfo"
)

// coarse is how far a file system may round a time down, so that a change can share its time with an earlier one.
const coarse = 2 * time.Second

// Process is a running Claude Code. It is not safe for concurrent use.
type Process struct {
	PID       int       `json:"pid"`
	ConfigDir string    `json:"config_dir"`
	Started   time.Time `json:"started"`
	// Team and Name are a teammate's, and empty for a lead.
	Team string `json:"team,omitempty"`
	Name string `json:"name,omitempty"`
	// Session is the conversation that a lead's note last named. The note goes when the process ends.
	Session string `json:"session,omitempty"`

	// path is the transcript that was last found.
	path string
	// For a teammate, listed has each folder's time at its last listing. sizes has the files that were written
	// since the process started, each with the size at which it named nobody, or identified.
	listed map[string]time.Time
	sizes  map[string]int64
	// turn is what LatestTurn last read, from the file as turnOf describes it.
	turn   Turn
	turnOf os.FileInfo
	// leads is the team that ReadTeam has found.
	leads string
}

// NewProcess describes the Claude Code with this pid and these arguments.
func NewProcess(pid int, argv []string) *Process {
	p := &Process{PID: pid, ConfigDir: ConfigDir(procinfo.Environ(pid)), Started: procinfo.Started(pid)}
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
func projects(configDir, prefix string) (folders []string) {
	root := filepath.Join(configDir, "projects")
	entries, _ := os.ReadDir(root) // a missing folder holds nothing
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			folders = append(folders, filepath.Join(root, entry.Name()))
		}
	}
	return folders
}

// findTranscript returns the file of a conversation, or "".
func findTranscript(configDir, session string) string {
	for _, folder := range projects(configDir, "") {
		path := filepath.Join(folder, session+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func (p *Process) findLeads() {
	p.readNote()
	if p.Session != "" && p.path == "" {
		p.path = findTranscript(p.ConfigDir, p.Session)
	}
}

func (p *Process) readNote() {
	path := notePath(p.ConfigDir, p.PID)
	// An older note was left by a Claude Code that was killed, and had this pid before.
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(p.Started.Add(-coarse)) {
		return
	}
	if note, found := Load(path); found && note.ID != p.Session {
		p.Session, p.path = note.ID, ""
	}
}

// identified stands for the size of a file whose owner is known.
const identified = -1

// findTeammates takes the newest file whose messages carry the teammate's name, since nothing else names its conversation.
func (p *Process) findTeammates() {
	folders := []string{filepath.Dir(p.path)}
	if p.path == "" {
		_, dir := procinfo.Describe(p.PID)
		folders = projects(p.ConfigDir, agent.ClaudeProjectFolder(dir))
	}
	for _, folder := range folders {
		p.listNew(folder)
	}
	var newest time.Time
	for path, size := range p.sizes {
		if size == identified {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || info.Size() == size {
			continue
		}
		p.sizes[path] = info.Size()
		for record := range lastMessages(path) {
			p.sizes[path] = identified
			if record.Team == p.Team && record.Agent == p.Name && info.ModTime().After(newest) {
				p.path = path
				newest = info.ModTime()
			}
			break
		}
	}
}

// listNew adds a folder's new transcripts to sizes. It costs one system call unless the folder has changed.
func (p *Process) listNew(folder string) {
	info, err := os.Stat(folder)
	if err != nil || info.ModTime().Equal(p.listed[folder]) {
		return
	}
	if p.sizes == nil {
		p.listed, p.sizes = map[string]time.Time{}, map[string]int64{}
	}
	if time.Since(info.ModTime()) > coarse {
		p.listed[folder] = info.ModTime()
	}
	entries, _ := os.ReadDir(folder) // a folder that cannot be read holds nothing
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if _, known := p.sizes[path]; known || filepath.Ext(path) != ".jsonl" {
			continue
		}
		if file, err := entry.Info(); err == nil && file.ModTime().After(p.Started.Add(-coarse)) {
			p.sizes[path] = 0
		}
	}
}
