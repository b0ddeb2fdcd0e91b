package polling

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// pause is how a thread is giving way.
type pause uint8

const (
	noPause pause = iota
	// briefPause yields, or reads the clock.
	briefPause
	shortSleep
	// longPause is what holds the thread up, whichever loop it is in.
	longPause
)

// longestSleep is far above the seconds that a loop sleeps between two tests.
const longestSleep = 60

func pauseOf(img *image.Image, call arch.Syscall) pause {
	switch call.Kind {
	case arch.NoSyscall:
		return noPause
	case arch.Yield, arch.Inquiry:
		return briefPause
	case arch.Sleep, arch.Restart:
		return pauseOfSleep(img, call)
	case arch.Poll:
		return shortSleep
	case arch.Futex:
		const timeout = 3
		if call.Slept && call.Arguments[timeout] == 0 {
			return longPause
		}
		return shortSleep
	default:
		if call.Slept {
			return longPause
		}
		return noPause
	}
}

// pauseOfSleep reads the time that was asked for. A call that the kernel has restarted keeps its arguments, but not its
// number, so the first argument must tell clock_nanosleep from nanosleep and from a wait on a futex.
func pauseOfSleep(img *image.Image, call arch.Syscall) pause {
	const clocks, absoluteTime = 16, 1
	var duration uint64
	switch {
	case call.Arguments[0] < clocks && call.Arguments[1] != absoluteTime:
		duration = call.Arguments[2]
	case call.Arguments[0] >= clocks && call.Kind == arch.Sleep:
		duration = call.Arguments[0]
	}
	seconds, _ := img.Word(target.Address(duration))
	if seconds > longestSleep {
		return longPause
	}
	return shortSleep
}
