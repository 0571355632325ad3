package relay

// Params are a method's parameters, less the selectors. Values are structs, never pointers.
//
// The fields are the closed schema. A field without omitempty is required, and an
// `enum` tag lists the values of a string. A *SurfaceID field names a further pane,
// which the owner must hold too.
type Params interface {
	Method() Method
}

// Direction is left, right, up or down.
type Direction string

// The directions.
const (
	Left  Direction = "left"
	Right Direction = "right"
	Up    Direction = "up"
	Down  Direction = "down"
)

// Size is a number of cells ("20", or the JSON number 20) or a percentage ("70%").
type Size string

// Launch says what a pane runs.
type Launch struct {
	// Command is shell text if it has one word, and an argv if it has more.
	Command []string          `json:"command,omitempty"`
	Dir     string            `json:"working_directory,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Shell is the program that takes shell text, or runs if there is no command. Empty means the account's.
	Shell string `json:"shell,omitempty"`
}

// Split opens a pane beside the selected one.
type Split struct {
	Launch
	Direction Direction `json:"direction,omitempty" enum:"left,right,up,down"`
	Size      Size      `json:"size,omitempty"`
	Focus     bool      `json:"focus,omitempty"`
}

// Create opens a window, in a new tmux session or an existing one.
type Create struct {
	Launch
	SessionName string `json:"session_name,omitempty"`
	WindowName  string `json:"window_name,omitempty"`
	Focus       bool   `json:"focus,omitempty"`
}

// Respawn replaces the selected pane's process. With no command it replays the stored one.
type Respawn struct {
	Launch
	Kill bool `json:"kill,omitempty"`
}

// Close ends the selected pane.
type Close struct{}

// SendText types into the selected pane.
type SendText struct {
	Text string `json:"text"`
}

// Focus makes the selected pane the active one.
type Focus struct{}

// Resize changes the selected pane's share of its window.
type Resize struct {
	Width  Size `json:"width,omitempty"`
	Height Size `json:"height,omitempty"`
}

// Rename sets the selected pane's title, or the name of its window or tmux session.
type Rename struct {
	Title string  `json:"title"`
	Of    Subject `json:"of,omitempty" enum:"pane,window,session"`
}

// Subject says what a Rename is of. Empty means the pane.
type Subject string

// The subjects.
const (
	OfPane    Subject = "pane"
	OfWindow  Subject = "window"
	OfSession Subject = "session"
)

// Move gives the selected pane another place.
type Move struct {
	Destination *SurfaceID `json:"destination,omitempty"`
}

// Equalize changes a window's layout.
type Equalize struct {
	Layout string `json:"layout,omitempty"`
}

// RunShell announces shell text that runs on the host, outside any pane.
type RunShell struct {
	Command []string `json:"command"`
	Dir     string   `json:"working_directory,omitempty"`
}

// Detach stops showing the workspace on a terminal. No process ends.
type Detach struct{}

// List reads the panes of the workspace.
type List struct{}

// ReadText reads the selected pane's screen.
type ReadText struct{}

// OpenURL asks for a page to be opened in the user's browser.
type OpenURL struct {
	URL string `json:"url"`
}

// Each type names its method, and so implements Params.

func (Split) Method() Method    { return MethodSplit }
func (Create) Method() Method   { return MethodCreate }
func (Respawn) Method() Method  { return MethodRespawn }
func (Close) Method() Method    { return MethodClose }
func (SendText) Method() Method { return MethodSendText }
func (Focus) Method() Method    { return MethodFocus }
func (Resize) Method() Method   { return MethodResize }
func (Rename) Method() Method   { return MethodRename }
func (Move) Method() Method     { return MethodMove }
func (Equalize) Method() Method { return MethodEqualize }
func (RunShell) Method() Method { return MethodRunShell }
func (Detach) Method() Method   { return MethodDetach }
func (List) Method() Method     { return MethodList }
func (ReadText) Method() Method { return MethodReadText }

// Method implements Params.
func (OpenURL) Method() Method { return MethodOpenURL }
