package saved

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/archive"
)

// fakeKeeper has a descriptor of its own for each name.
type fakeKeeper map[string]int

func (k fakeKeeper) Hold(name string, files ...int) {
	k.Drop(name)
	k[name], _ = syscall.Dup(files[0])
}

func (k fakeKeeper) Take(name string) []int {
	if k[name] == 0 {
		return nil
	}
	fd, _ := syscall.Dup(k[name])
	return []int{fd}
}

func (k fakeKeeper) Drop(name string) {
	if k[name] != 0 {
		_ = syscall.Close(k[name])
	}
	delete(k, name)
}

func (k fakeKeeper) Warn(string) {}

// reopen returns the store as the next daemon would find it.
func reopen(t require.TestingT, s *Store) *Store {
	s.memory.close()
	next, err := Open(s.keeper, s.name, s.slack)
	require.NoError(t, err)
	return next
}

func newStore(t require.TestingT) *Store {
	return reopen(t, &Store{keeper: fakeKeeper{}, name: "test", slack: 64})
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
