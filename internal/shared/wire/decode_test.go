package wire

import (
	"encoding"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
)

// message is a type that one process decodes from another.
type message struct {
	kind   reflect.Type
	decode func(payload []byte) (any, error)
}

func messageOf[T any]() message {
	return message{reflect.TypeFor[T](), func(payload []byte) (any, error) { return link.Decode[T](payload) }}
}

type method struct {
	name           string
	request, reply message
}

func methodOf[Request, Reply any](m link.Method[Request, Reply]) method {
	return method{m.Name, messageOf[Request](), messageOf[Reply]()}
}

var methods = []method{
	methodOf(AskVisibility),
	methodOf(Attach),
	methodOf(Browse),
	methodOf(CallRelay),
	methodOf(ChangeForward),
	methodOf(Collect),
	methodOf(Copy),
	methodOf(Describe),
	methodOf(DialPort),
	methodOf(Evict),
	methodOf(FindPane),
	methodOf(GiveAlert),
	methodOf(GoTo),
	methodOf(Invoke),
	methodOf(Join),
	methodOf(Journal),
	methodOf(KillPanes),
	methodOf(List),
	methodOf(ListListeners),
	methodOf(OpenShell),
	methodOf(OpenURL),
	methodOf(Pipe),
	methodOf(Probe),
	methodOf(TryAlert),
	methodOf(Read),
	methodOf(RunTmux),
	methodOf(Send),
	methodOf(SetRules),
	methodOf(ShowOnBridge),
	methodOf(StopLead),
	methodOf(UploadFile),
	methodOf(ViewPane),
	methodOf(Wait),
	methodOf(Warn),
	methodOf(AnswerPrompt),
	methodOf(DeliverRules),
	methodOf(Exec),
	methodOf(SteerExec),
	methodOf(Watch),
	methodOf(WatchPort),
}

// allMessages has each type once: the events, and then the requests and replies.
func allMessages() []message {
	all := []message{
		messageOf[Answer](), messageOf[CallEvent](), messageOf[Size](), messageOf[Update](), messageOf[News](), messageOf[ViewEvent](), messageOf[Welcome](), messageOf[screen.Traits](),
	}
	for _, m := range methods {
		for _, next := range []message{m.request, m.reply} {
			if !slices.ContainsFunc(all, func(other message) bool { return other.kind == next.kind }) {
				all = append(all, next)
			}
		}
	}
	return all
}

// findInSource returns what a pattern's group matches in the product's files under a folder.
func findInSource(t *testing.T, dir, pattern string) (found []string) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range expression.FindAllSubmatch(text, -1) {
			found = append(found, string(match[1]))
		}
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

func TestEveryMethodHasItsOwnNameAndEveryMessageIsFuzzed(t *testing.T) {
	var names, kinds []string
	for _, m := range methods {
		assert.NotContains(t, names, m.name)
		names = append(names, m.name)
	}
	assert.ElementsMatch(t, findInSource(t, ".", `link\.Method\[.*\]\{Name: "(.*?)"`), names, "add the new method to methods, above")
	for _, m := range allMessages() {
		kinds = append(kinds, m.kind.String())
	}
	assert.Subset(t, kinds, findInSource(t, "../..", `link\.(?:Receive|Decode)\[(\w+\.\w+)\]`), "add the new event to allMessages, above")
}

func encode(t testing.TB, value any) []byte {
	t.Helper()
	marshal := func() ([]byte, error) { return json.Marshal(value) }
	if binary, ok := value.(encoding.BinaryMarshaler); ok {
		marshal = binary.MarshalBinary
	}
	payload, err := marshal()
	require.NoError(t, err, "%T", value)
	return payload
}

// fill gives a value something in each of its fields, so that a seed names them all.
func fill(v reflect.Value, depth int) {
	switch {
	case !v.CanSet() || depth == 0:
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("a")
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, depth-1)
		}
	}
}

// FuzzMessages decodes a payload as every type. A value that is accepted may be passed on, so it must also survive that.
func FuzzMessages(f *testing.F) {
	messages := allMessages()
	for _, m := range messages {
		seed := reflect.New(m.kind).Elem()
		fill(seed, 8)
		f.Add(encode(f, seed.Interface()))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, m := range messages {
			value, err := m.decode(payload)
			if err != nil {
				require.ErrorIs(t, err, link.ErrProtocol)
				continue
			}
			passed := encode(t, value)
			again, err := m.decode(passed)
			require.NoError(t, err, "%s", passed)
			require.Equal(t, string(passed), string(encode(t, again)))
		}
	})
}
