package control

import "tethermux/internal/shared/wire"

// Forward has the proxy start, stop or list forwards.
func Forward(name string, order wire.ForwardOrder) (wire.Ports, error) {
	answer, err := ask(name, wire.Message(wire.KindForward, 0, order), orderTimeout)
	if err != nil {
		return wire.Ports{}, err
	}
	return wire.Parse[wire.Ports](answer)
}
