package wire

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestElementsAreCountedOutsideStrings(t *testing.T) {
	for text, want := range map[string]int{
		`{"a":1,"b":2}`: 0, `[1,2,3]`: 3, `[[1],[2,3]]`: 5, `[{"a":1,"b":[2]}]`: 2, `[",,[{","\",","\\",":"]`: 4, `[]`: 1,
	} {
		assert.Equal(t, want, elements([]byte(text)), text)
	}
}

func TestListingThatInflatesIsRefused(t *testing.T) {
	listing := Frame{Kind: KindListing, Payload: []byte("[" + strings.Repeat("{},", maxElements) + "{}]")}
	_, err := Ask[[]Status](struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(listing.Append(nil)), io.Discard}, Frame{Kind: KindHello}, KindListing)
	assert.ErrorIs(t, err, ErrProtocol)
}
