package saved

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/archive"
	"tethermux/internal/test/keepertest"
)

// reopen returns the store as the next daemon would find it.
func reopen(t require.TestingT, s *Store) *Store {
	s.memory.close()
	next, err := Open(s.keeper, s.name, s.slack)
	require.NoError(t, err)
	return next
}

func newStore(t require.TestingT) *Store {
	return reopen(t, &Store{keeper: keepertest.Stores{}, name: "test", slack: 64})
}

func TestStoreIsAMapThatOutlivesItsUser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStore(t)
		defer func() { s.Drop() }()
		want := map[string]string{}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				var changes []Change
				for key, value := range rapid.MapOf(rapid.StringMatching("[a-e]"), rapid.StringN(0, 90, -1)).Draw(t, "changes") {
					changes = append(changes, Change{key, []byte(value)})
					want[key] = value
				}
				require.True(t, s.Write(changes...))
			},
			"restart": func(t *rapid.T) { s = reopen(t, s) },
			"": func(t *rapid.T) {
				for key, value := range want {
					require.Equal(t, value, string(s.Get(key)))
				}
				require.LessOrEqual(t, s.end, 2*s.live+2*s.slack, "replaced values are let go of")
			},
		})
	})
}

func TestABatchThatWasCutShortDoesNotCount(t *testing.T) {
	s := newStore(t)
	s.slack = 1000
	require.True(t, s.Write(Change{"a", []byte("old")}))
	torn := encode(nil, []Change{{"a", []byte(strings.Repeat("x", 100))}})
	require.NoError(t, s.memory.write(torn[lengthSize:80], s.end+lengthSize))

	s = reopen(t, s)
	require.True(t, s.Write(Change{"b", []byte("short")}))
	s = reopen(t, s)
	assert.Equal(t, "old", string(s.Get("a")))
	assert.Equal(t, []string{"a", "b"}, s.Keys(""))
}

func TestALongStringIsWrittenOnceAndGoesWithItsLastUse(t *testing.T) {
	long := strings.Repeat("\xff", 5000)
	texts := []string{"short", long, long}
	fields := func(a *archive.Archive) { archive.Slice(a, &texts, a.Text) }
	d := NewDocument(newStore(t))
	for range 3 {
		d.Save(fields)
	}
	assert.Equal(t, []string{"text 1"}, d.store.Keys(shelfPrefix))

	for _, want := range [][]string{{"short", long, long}, {"short", long}, {"short"}} {
		texts = nil
		d = NewDocument(reopen(t, d.store))
		require.NoError(t, d.Load(fields))
		require.Equal(t, want, texts)
		texts = texts[:len(texts)-1]
		d.Save(fields)
	}
	assert.Empty(t, d.store.Keys(shelfPrefix))
}

func TestThePinnedLogAndDocumentAreLoaded(t *testing.T) {
	want := []string{"short", strings.Repeat("long ", 300)}
	fields := func(texts *[]string) func(*archive.Archive) {
		return func(a *archive.Archive) { archive.Slice(a, texts, a.Text) }
	}
	today := keepertest.Stores{}
	s, err := Open(today, "test", 256)
	require.NoError(t, err)
	NewDocument(s).Save(fields(&want))
	s.Write(Change{"changed", []byte("old")}, Change{"deleted", []byte("x")})
	s.Write(Change{"changed", []byte("\xffnew\x00")}, Change{Key: "deleted"})

	for _, keeper := range today.AndPinned(t, "store-1.json") {
		s, err := Open(keeper, "test", 256)
		require.NoError(t, err)
		assert.Equal(t, []string{"changed", "document", "text 1"}, s.Keys(""))
		assert.Equal(t, "\xffnew\x00", string(s.Get("changed")))
		var got []string
		require.NoError(t, NewDocument(s).Load(fields(&got)))
		assert.Equal(t, want, got)
	}
}
