package inspect

import (
	"context"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// Nothing else would notice if package live renamed one of these methods.
var (
	_ execNoticer   = (*live.Process)(nil)
	_ pauseTimer    = (*live.Process)(nil)
	_ threadSkipper = (*live.Process)(nil)
)

const (
	memoryStart = 0x10000
	memorySize  = 0x8000
)

// frozenTarget is like a core with some memory and no files.
type frozenTarget struct {
	memory  [memorySize]byte
	threads []target.Thread
	// onThreads, if not nil, is called when the threads are listed.
	onThreads func()
}

func (f *frozenTarget) Arch() target.Arch { return target.AMD64 }

func (f *frozenTarget) ReadMemory(p []byte, addr target.Address) error {
	if addr < memoryStart || addr+target.Address(len(p)) > memoryStart+memorySize {
		return target.ErrUnreadable
	}
	copy(p, f.memory[addr-memoryStart:])
	return nil
}

func (f *frozenTarget) putWord(addr target.Address, word uint64) {
	binary.LittleEndian.PutUint64(f.memory[addr-memoryStart:], word)
}

func (f *frozenTarget) Threads() ([]target.Thread, error) {
	if f.onThreads != nil {
		f.onThreads()
	}
	return slices.Clone(f.threads), nil
}

// liveTarget runs unless it is stopped.
type liveTarget struct {
	frozenTarget
	// stopErr, if not nil, keeps it from being stopped.
	stopErr error
	// onStop, if not nil, is called with true when it stops, and with false when it goes on.
	onStop     func(stopped bool)
	passedOver []int
}

func (l *liveTarget) WhileStopped(_ context.Context, read func() error) error {
	if l.stopErr != nil {
		return l.stopErr
	}
	if l.onStop != nil {
		l.onStop(true)
		defer l.onStop(false)
	}
	return read()
}

func (l *liveTarget) PassOver(threads []int) { l.passedOver = threads }

func newTestInspector(t *testing.T) *Inspector {
	in := New(Options{})
	t.Cleanup(func() { _ = in.Close() })
	return in
}

func membersOf(targets ...target.Target) []Member {
	members := make([]Member, len(targets))
	for rank, t := range targets {
		members[rank] = Member{Target: t, Known: Identity{HasRank: true, Rank: rank, PID: 100 + rank}}
	}
	return members
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
