package screen

// Events are what a program did that its pane's owner may want to act on.
type Events struct {
	Title bool // the title changed
	Bell  bool
	// Name is the window name that it last asked for, or nil.
	Name *string
	// Copied is the base64 of its last OSC 52.
	Copied string
}

// Traits are what is known of the real terminal, for answering queries.
// Colours are "rgb:rrrr/gggg/bbbb", or empty if unknown.
type Traits struct {
	// Name is what the terminal calls itself, such as "ghostty 1.2.0".
	Name       string `json:"name,omitempty"`
	Foreground string `json:"foreground,omitempty"`
	Background string `json:"background,omitempty"`
	Cursor     string `json:"cursor,omitempty"`
	KittyKeys  bool   `json:"kitty_keys,omitempty"`
	// Palette has the first colours, which themes change. CellWidth and CellHeight are in pixels, or zero.
	Palette    [16]string `json:"palette,omitzero"`
	CellWidth  int        `json:"cell_width,omitempty"`
	CellHeight int        `json:"cell_height,omitempty"`
}

// Modes are the switches that a program has set.
type Modes struct {
	AltScreen      bool
	CursorVisible  bool
	CursorBlink    bool
	CursorKeys     bool // application cursor keys
	Keypad         bool // application keypad
	Insert         bool
	Origin         bool
	Wrap           bool
	ReverseVideo   bool
	BracketedPaste bool
	Focus          bool
	MouseStandard  bool // 1000
	MouseButton    bool // 1002
	MouseAll       bool // 1003
	MouseUTF8      bool // 1005
	MouseSGR       bool // 1006
	MousePixels    bool // 1016
	AltScroll      bool // 1007
	Synchronized   bool // 2026
	SchemeReports  bool // 2031

	CursorShape     int // as in DECSCUSR; 0 is the terminal's own
	ModifyOtherKeys int // 0 to 2
	KittyKeys       int // the flags in force
}

// CaptureOptions are the flags of tmux's capture-pane.
type CaptureOptions struct {
	// Start and End are -S and -E: 0 is the top row and history is negative.
	// They are clamped, so math.MinInt and math.MaxInt stand for "-".
	Start, End     int
	Escapes        bool // -e
	Join           bool // -J
	TrailingSpaces bool // -N
	Octal          bool // -C
	Alternate      bool // -a: the main grid behind the alternate screen
}

// Mark says how much history a terminal already has in its scrollback. Zero is none.
type Mark uint64
