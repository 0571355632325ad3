package wire

import (
	"net"
	"strconv"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/relay"
)

// Loopback is the host name for both 127.0.0.1 and ::1.
const Loopback = "localhost"

// PortClosed is the reason of a DialPort for which the host could not connect.
const PortClosed link.Reason = "port closed"

// Address is a TCP endpoint.
type Address struct {
	Host string `json:"host"`
	Port uint16 `json:"port"`
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

// Forward carries connections from an address on near to one that the host can reach.
type Forward struct {
	Near Address `json:"near"`
	Far  Address `json:"far"`
}

func (f Forward) String() string { return f.Near.String() + " -> " + f.Far.String() }

// PortWatch asks the host to say when nothing has listened on a port for longer than Grace.
type PortWatch struct {
	Port  uint16        `json:"port"`
	Grace time.Duration `json:"grace,omitempty"`
}

// Listener is a TCP port on which a process of the workspace listens. Pane is NoSurface if that is not known.
type Listener struct {
	Address
	Pane    relay.SurfaceID `json:"pane"`
	Command string          `json:"command"`
}

// ForwardOrder asks a proxy to start or stop a forward or, if it is empty, for the list.
type ForwardOrder struct {
	Forward Forward `json:"forward,omitzero"`
	// Stop with no Forward stops all.
	Stop bool `json:"stop,omitempty"`
}

// Ports has the forwards that an order started, stopped or listed. Only a list has the rest.
type Ports struct {
	Forwards  []Forward  `json:"forwards"`
	Listeners []Listener `json:"listeners"`
	// Error says why the listeners are not known.
	Error string `json:"error,omitempty"`
}
