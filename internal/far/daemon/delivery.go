package daemon

import (
	"errors"
	"reflect"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// deliverRules serves wire.DeliverRules.
func (c client) deliverRules(_ *link.Stream, delivery wire.Delivery) (changed bool, err error) {
	d := c.daemon
	if err := errors.Join(c.checkUser(), d.connections.checkTarget(delivery.Target)); err != nil {
		return false, err
	}
	d.connections.attaching.Lock()
	defer d.connections.attaching.Unlock()
	before := d.admitter.Rules()
	switch {
	case before.Setter != delivery.Rules.Setter:
		return false, nil
	case d.uplink.current() != nil: // Its gate would not know the new policy.
		return false, errors.New("the workspace is attached, and takes its rules from there")
	}
	d.configure(delivery.Rules)
	return !reflect.DeepEqual(before, d.admitter.Rules()), nil
}
