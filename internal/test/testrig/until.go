package testrig

import (
	"testing"
	"time"
)

// Timeout bounds a wait that should succeed. A loaded machine may need much of it.
const Timeout = 2 * time.Minute

// Until polls until holds is true, and fails the test after Timeout, with what each describe returns.
func Until(t testing.TB, what string, holds func() bool, describe ...func() string) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			for _, state := range describe {
				t.Log(state())
			}
			t.Fatalf("still not true after %s: %s", Timeout, what)
		}
		time.Sleep(pause)
	}
}
