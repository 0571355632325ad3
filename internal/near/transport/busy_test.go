package transport

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

func TestAHostThatTurnsAConnectionAwayIsTriedAgain(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		sshd := testrig.StartSSHD(t, testrig.SSHDOptions{})
		relay := testrig.StartRelay(t, "127.0.0.1:"+strconv.Itoa(sshd.Port))
		relay.Down()
		target := sshTarget(t, sshd, "box", transport)
		target.Options = []string{"Port=" + strconv.Itoa(relay.Port), "StrictHostKeyChecking=no"}
		wait := background(t, NewDialer(target, nil))
		testrig.Until(t, "the first try", func() bool { return relay.Refused() > 0 })
		relay.Heal()
		require.NoError(t, wait())
	})
}
