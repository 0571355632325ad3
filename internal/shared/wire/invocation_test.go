package wire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/link"
)

func TestInvocationKeepsEveryByte(t *testing.T) {
	word := rapid.Map(rapid.SliceOf(rapid.ByteMin(1)), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		sent := Invocation{
			Argv: rapid.SliceOf(word).Draw(t, "argv"), Env: rapid.SliceOf(word).Draw(t, "env"), Dir: word.Draw(t, "dir"),
			Size:  Size{rapid.IntRange(0, 999).Draw(t, "cols"), rapid.IntRange(0, 999).Draw(t, "rows")},
			Route: rapid.SampledFrom([]*Route{nil, {}, {Real: "/usr/bin/tmux"}}).Draw(t, "route"),
		}
		payload, err := sent.MarshalBinary()
		require.NoError(t, err)
		got, err := link.Decode[Invocation](payload)
		require.NoError(t, err)
		_ = append(got.Argv, "must not land in Env")
		assert.Equal(t, sent, got)

		payload, err = json.Marshal(TmuxRequest{Invocation: sent})
		require.NoError(t, err)
		request, err := link.Decode[TmuxRequest](payload)
		require.NoError(t, err)
		assert.Equal(t, sent, request.Invocation)
	})
}

func TestInvocationThatIsCutShortIsRefused(t *testing.T) {
	for _, payload := range []string{"", "0\x000\x000", "2\x000\x000\x00/\x00\x00ls", "-1\x000\x000\x00/\x00", "0\x000\x000\x00/\x00{"} {
		_, err := link.Decode[Invocation]([]byte(payload))
		assert.ErrorIs(t, err, link.ErrProtocol, "%q", payload)
	}
}
