package inspect

import (
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// kindsOfLibc gives a snapshot's name for each kind of wait that the C library's reader knows.
var kindsOfLibc = map[pthread.Kind]snapshot.WaitKind{
	pthread.Mutex:         snapshot.Mutex,
	pthread.Joining:       snapshot.Joining,
	pthread.Condition:     snapshot.Condition,
	pthread.Semaphore:     snapshot.Semaphore,
	pthread.ThreadBarrier: snapshot.ThreadBarrier,
	pthread.Future:        snapshot.Future,
	pthread.Futex:         snapshot.Futex,
	pthread.ReadWriteLock: snapshot.ReadWriteLock,
	pthread.SpinLock:      snapshot.SpinLock,
	pthread.Once:          snapshot.Once,
	pthread.StaticGuard:   snapshot.StaticGuard,
	pthread.HeapLock:      snapshot.HeapLock,
	pthread.StreamLock:    snapshot.StreamLock,
	pthread.LoaderLock:    snapshot.LoaderLock,
	pthread.FortranUnit:   snapshot.FortranUnit,
	pthread.LibraryLock:   snapshot.LibraryLock,
}

// waitFromLibc takes and gives nil for no wait.
func waitFromLibc(wait *pthread.Wait) *snapshot.Wait {
	if wait == nil {
		return nil
	}
	return &snapshot.Wait{
		Kind:     kindsOfLibc[wait.Kind],
		Object:   wait.Object,
		Name:     wait.Name,
		Thread:   wait.Thread,
		Inferred: wait.Inferred,
		Call:     wait.Call,
		Turn:     wait.Turn,
		Timed:    wait.Timed,
		Shared:   wait.Shared,
		Robust:   wait.Robust,
	}
}
