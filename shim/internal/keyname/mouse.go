package keyname

import "strings"

// A mouse key is an event, a button and a place, such as MouseDown1Pane. Wheel events have no button.
var (
	mouseEvents = [...]string{
		"MouseDown", "MouseUp", "MouseDrag", "MouseDragEnd", "WheelUp", "WheelDown", "SecondClick", "DoubleClick", "TripleClick",
	}
	mouseButtons = [...]string{"", "1", "2", "3", "6", "7", "8", "9", "10", "11"}
	mousePlaces  = [...]string{"Pane", "Status", "StatusLeft", "StatusRight", "StatusDefault", "Border"}
)

// findMouse returns the usual spelling of a mouse key and its position among them, or "".
func findMouse(name string) (string, int) {
	for e, event := range mouseEvents {
		if len(name) < len(event) || !strings.EqualFold(name[:len(event)], event) {
			continue
		}
		for b, button := range mouseButtons {
			if (button == "") != strings.HasPrefix(event, "Wheel") {
				continue
			}
			for p, place := range mousePlaces {
				if strings.EqualFold(name[len(event):], button+place) {
					return event + button + place, (e*len(mouseButtons)+b)*len(mousePlaces) + p
				}
			}
		}
	}
	return "", 0
}

// IsMouse reports whether the key is a mouse event.
func (k Key) IsMouse() bool {
	name, _ := findMouse(k.Name)
	return name != ""
}
