package conversation

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
)

// Team is what a lead's files say of its team.
type Team struct {
	Name string
	// MailFor names the members to whom a message is on its way.
	MailFor []string
	// WorksInProcess is set if a teammate that has no pane is at work.
	WorksInProcess bool
}

type teamConfig struct {
	Lead struct {
		PID int `json:"pid"`
	} `json:"leadProcess"`
	LeadID  string `json:"leadAgentId"`
	Members []struct {
		ID      string `json:"agentId"`
		Backend string `json:"backendType"`
		Active  *bool  `json:"isActive"`
	} `json:"members"`
}

// ReadTeam returns the team that the process leads, or the zero Team.
func (p *Process) ReadTeam() Team {
	root := filepath.Join(p.ConfigDir, "teams")
	if p.leads == "" {
		p.leads = teamOf(root, p.PID)
	}
	if p.leads == "" {
		return Team{}
	}
	team := Team{Name: p.leads, MailFor: mailFor(filepath.Join(root, p.leads, "inboxes"))}
	config, _ := readTeamConfig(filepath.Join(root, p.leads))
	for _, member := range config.Members {
		if member.ID != config.LeadID && member.Backend == "in-process" && (member.Active == nil || *member.Active) {
			team.WorksInProcess = true
		}
	}
	return team
}

// teamOf returns the newest team whose lead has this pid. An older one had it before a reboot.
func teamOf(root string, pid int) (name string) {
	var newest time.Time
	entries, _ := os.ReadDir(root) // a missing folder holds nothing
	for _, entry := range entries {
		config, written := readTeamConfig(filepath.Join(root, entry.Name()))
		if config.Lead.PID == pid && written.After(newest) {
			name = entry.Name()
			newest = written
		}
	}
	return name
}

func readTeamConfig(folder string) (config teamConfig, written time.Time) {
	path := filepath.Join(folder, "config.json")
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxRecord {
		return teamConfig{}, time.Time{}
	}
	data, _ := os.ReadFile(path)      // a missing file is no JSON
	_ = json.Unmarshal(data, &config) // one that is half written names no lead
	return config, info.ModTime()
}

// mailFor returns whose inboxes hold a message. One that has lain there for long is for a teammate that never started.
func mailFor(folder string) (names []string) {
	const empty = len("[]\n")
	entries, _ := os.ReadDir(folder) // as above
	for _, entry := range entries {
		name, isInbox := strings.CutSuffix(entry.Name(), ".json")
		info, err := entry.Info()
		if err == nil && isInbox && info.Size() > int64(empty) && time.Since(info.ModTime()) < agent.StartUp {
			names = append(names, name)
		}
	}
	return names
}
