// Package pthread recognises the waits of glibc's threads that name whom they
// wait for, and loops that wait on a variable.
package pthread

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Mutex returns the mutex that keeps a thread waiting without a time limit, and the id of its owner.
func Mutex(img *image.Image, trace stack.Trace, all []stack.Trace) (mutex target.Address, owner int, ok bool) {
	futex, ok := sleepsOn(img, trace)
	if !ok || !futex.Private {
		return 0, 0, false
	}
	for _, frame := range trace.Frames {
		if !frame.InSystemLibrary() || frame.Signal {
			break
		}
		if strings.Contains(frame.Symbol, "pthread_mutex_lock") {
			// The owner follows the word and a count, as the public header says.
			return futex.Word, outerID(img, read(img, futex.Word+8), all), true
		}
	}
	return 0, 0, false
}

// outerID finds a thread by the id that it knows itself by, which is another inside a pid namespace.
func outerID(img *image.Image, inner uint32, all []stack.Trace) int {
	// This place in glibc's control block is part of its ABI with sanitizers and debuggers.
	const ownID = 0x2d0
	for _, other := range all {
		if registers := other.Thread.Registers; inner != 0 && registers != nil && read(img, registers.ThreadPointer+ownID) == inner {
			return other.Thread.ID
		}
	}
	return int(inner)
}

// Join returns the thread whose end a thread awaits without a time limit. The
// word that it sleeps on lies in that thread's own control block.
func Join(img *image.Image, trace stack.Trace, all []stack.Trace) (joined int, ok bool) {
	const controlBlock = 2048
	futex, ok := sleepsOn(img, trace)
	if !ok || futex.Private || len(trace.Frames) == 0 || !trace.Frames[0].InSystemLibrary() {
		return 0, false
	}
	i := slices.IndexFunc(all, func(other stack.Trace) bool {
		return other.Thread.Registers != nil && futex.Word-other.Thread.Registers.ThreadPointer < controlBlock
	})
	if i < 0 {
		return 0, false
	}
	return all[i].Thread.ID, true
}

// Spin returns the variable that a thread reads again and again, in a loop that does nothing else.
func Spin(img *image.Image, trace stack.Trace) (target.Address, bool) {
	if len(trace.Frames) == 0 {
		return 0, false
	}
	spin, ok := amd64.SpinAt(img, trace.Frames[0].PC, trace.Frames[0].Registers)
	return spin.At, ok && !spin.Computes
}

// sleepsOn leaves out a sleep that is about to end, because its word has changed.
func sleepsOn(img *image.Image, trace stack.Trace) (stack.Futex, bool) {
	futex, ok := stack.FutexOf(trace.Thread)
	return futex, ok && !futex.Timed && futex.Expected != 0 && read(img, futex.Word) == futex.Expected
}

func read(img *image.Image, address target.Address) uint32 {
	return layout.At(img, address).Uint32(layout.Field[uint32]{Present: true})
}
