package syscalls

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

// The clocks.
const (
	realTimeClock  = 0
	monotonicClock = 1
)

// deadline is a time limit that is given as a reading of a clock. Only a live process's clock can be asked.
type deadline struct {
	clock int
	// at is 0 for none.
	at time.Duration
}

func milliseconds(position int) signature {
	return func(d *decoder) {
		limit := d.integer(position)
		d.System.Timed = limit >= 0
		d.System.Limit = time.Duration(max(limit, 0)) * time.Millisecond
	}
}

func timespec(position int) signature {
	return func(d *decoder) { d.System.Limit = d.readTime(position, time.Nanosecond) }
}

func timeval(position int) signature {
	return func(d *decoder) { d.System.Limit = d.readTime(position, time.Microsecond) }
}

func untilRealTime(position int) signature {
	return func(d *decoder) { d.until(realTimeClock, position) }
}

func (d *decoder) until(clock, position int) {
	d.deadline = deadline{clock: clock, at: d.readTime(position, time.Nanosecond)}
}

// readTime reads seconds and their fraction, and notes whether there is a limit at all.
func (d *decoder) readTime(position int, fractionUnit time.Duration) time.Duration {
	const mostSeconds = uint64(math.MaxInt64/time.Second) - 1
	d.System.Timed = d.pointer(position) != 0
	if !d.System.Timed {
		return 0
	}
	data, _ := d.bytesAt(position, 2*arch.WordSize)
	seconds := min(binary.LittleEndian.Uint64(data), mostSeconds)
	fraction := binary.LittleEndian.Uint64(data[arch.WordSize:]) % uint64(time.Second/fractionUnit)
	return time.Duration(seconds)*time.Second + time.Duration(fraction)*fractionUnit
}

func (d *decoder) clockSleep() {
	const (
		absolute        = 1 // TIMER_ABSTIME
		requestPosition = 2
	)
	if d.arguments[1]&absolute != 0 {
		d.until(d.integer(0), requestPosition)
	} else {
		timespec(requestPosition)(d)
	}
}

func (d *decoder) futex() {
	const (
		commandMask   = 0x7f
		commandWait   = 0
		commandLockPI = 6
		realTimeFlag  = 0x100
		limitPosition = 3
	)
	operation := d.arguments[1]
	// The word is no object of ours.
	d.System.Complete = false
	switch command := operation & commandMask; {
	case command == commandWait:
		timespec(limitPosition)(d)
	case command == commandLockPI, operation&realTimeFlag != 0:
		d.until(realTimeClock, limitPosition)
	default:
		d.until(monotonicClock, limitPosition)
	}
}

// left gives 0 for a deadline that has passed, or whose clock is not the machine's.
func (d deadline) left() time.Duration {
	if d.at == 0 {
		return 0
	}
	now, known := readClock(d.clock)
	if !known {
		return 0
	}
	return max(d.at-now, 0)
}
