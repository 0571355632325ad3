package agent

import "time"

// These are all the durations that are guesses about what an agent does, and how soon.
const (
	// claudeDeafFor covers the 0.7 s in which a new dialog of Claude Code drops keys, as meant for something else.
	// A hook that grants a request at once has closed the dialog by then.
	claudeDeafFor = 900 * time.Millisecond

	// Frame is how long an agent is given to finish drawing before its screen is read.
	Frame = 50 * time.Millisecond
	// BetweenLooks spaces the readings of a screen that keeps changing.
	BetweenLooks = 200 * time.Millisecond
	// Reaction is how long an agent may take to show the effect of a key that it has read.
	Reaction = 500 * time.Millisecond
	// Patience is how long an agent on a busy host may take to act on a key or on a new size.
	Patience = 8 * time.Second
	// Redraw is how long an agent may take to draw for a new size, where nobody waits for the result.
	Redraw = 2 * time.Second
	// StartUp is how long a new agent may take to show its input box.
	StartUp = 30 * time.Second
	// BeforeEnter lets a program read text apart from its Enter. Agents take both in one read for a paste.
	BeforeEnter = 50 * time.Millisecond
	// TurnStart is how long after its Enter a prompt may start a turn. Input that has started none by then never will.
	TurnStart = 3 * time.Second
	// AfterInput is how long a bell or an exit counts as the answer to a key, and so as no news.
	AfterInput = time.Second
	// Launch is how long after a new process or an entered line an agent may start, and how long it may then take to note its conversation.
	Launch = 3 * time.Second
	// HandOver is how soon a lead exits after it has started itself again in another window.
	HandOver = 30 * time.Second

	// An agent writes its files, and ends, without a word. These space the looks for that.
	//
	// NoteLook is for one that has just started. Its note lasts only as long as it does, which can be 0.1 s.
	NoteLook = 10 * time.Millisecond
	// BusyLook is for one that works, or did within StaysActive.
	BusyLook    = 100 * time.Millisecond
	StaysActive = 30 * time.Second
	// IdleLook is for any other, and EmptyLook for a workspace in which none runs.
	IdleLook  = 2 * time.Second
	EmptyLook = 5 * time.Second

	// FirstRecord is how long Claude Code may work before it has a transcript.
	FirstRecord = 5 * time.Second
	// TranscriptLag is how long after an event Claude Code may write it down.
	TranscriptLag = time.Second
	// LatestRecord is more than Claude Code takes, at worst, to write a record that it has dated.
	LatestRecord = 10 * time.Second
	// IgnoredAfter is how long a headless Claude Code may give no event at all for a message with a uuid.
	// It acknowledges a new one at once, and says nothing to one that it has seen.
	IgnoredAfter = 30 * time.Second
	// TeamMail is how long a message may take between a teammate and its lead. Each looks at its inbox once a second.
	TeamMail = 2 * time.Second

	// BriefPrompt is the longest that a prompt stays open when a hook, and not a person, answers it.
	BriefPrompt = 500 * time.Millisecond
	// Attention is how long after a key its user is taken to be still looking at the pane.
	// Claude Code notifies of a prompt by itself after 6 s, if it has been told how.
	Attention = 10 * time.Second
)
