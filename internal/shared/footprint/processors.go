package footprint

import (
	"runtime"
	"sync/atomic"
	"time"
)

// FloodBytes is how much a goroutine may work through without waiting, before it must call Flooded.
const FloodBytes = 64 << 10

// widen is nil until ShareProcessors is called. Like the number of processors, it belongs to the whole program.
var widen atomic.Pointer[func()]

// ShareProcessors leaves the program with one processor, and with so many during a flood. A call or a key
// passes through several goroutines, and waking a thread for each costs more than their work.
func ShareProcessors(most int) {
	runtime.GOMAXPROCS(1)
	narrow := time.AfterFunc(quietTime, func() { runtime.GOMAXPROCS(1) })
	widen.Store(new(func() {
		runtime.GOMAXPROCS(most)
		narrow.Reset(quietTime)
		runtime.Gosched() // This wakes a thread to watch the network, which the flood may have taken this one from.
	}))
}

// Flooded says that a goroutine is keeping its processor busy, for which a key would otherwise wait up to 20 ms.
func Flooded() {
	if widen := widen.Load(); widen != nil {
		(*widen)()
	}
}
