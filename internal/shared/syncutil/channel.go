package syncutil

import (
	"context"
	"time"
)

// TrySend drops the value if the channel is full.
func TrySend[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}

// SendLatest puts the value in place of one that has not been received. The channel must have room for one, and no other sender.
func SendLatest[T any](c chan T, value T) {
	select {
	case <-c:
	default:
	}
	c <- value
}

// IsClosed is for a channel on which nothing is ever sent.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
