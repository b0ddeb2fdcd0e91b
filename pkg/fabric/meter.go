package fabric

import (
	"math"
	"time"
)

// Meter sums what the counters of one node gain from reading to reading. The zero
// value is ready. It is not safe for concurrent use.
type Meter struct {
	tallies map[counterKey]*tally
}

type counterKey struct {
	device string
	port   int
	name   string
}

func keyOf(port *Port, counter *Counter) counterKey {
	return counterKey{device: port.Device, port: port.Number, name: counter.Name}
}

// Gain is what a counter has counted since its first reading.
type Gain struct {
	// Value is in the counter's unit, and Elapsed the time that it covers.
	Value   uint64
	Elapsed time.Duration
	// Wraps and Resets count the times that the counter fell.
	Wraps, Resets int
	// AtLeast says that some was not counted, because of a reset or because the counter was stuck.
	AtLeast bool
}

// tally is what a Meter holds for one counter.
type tally struct {
	gain     Gain
	last     Counter
	lastTime time.Time
	// wide says that the counter has more than 32 bits.
	wide bool
}

// Gain gives false for a counter that has not been read twice. The counter may be nil.
func (m *Meter) Gain(port *Port, counter *Counter) (Gain, bool) {
	if counter == nil {
		return Gain{}, false
	}
	t := m.tallies[keyOf(port, counter)]
	if t == nil {
		return Gain{}, false
	}
	return t.gain, t.gain.Elapsed > 0
}

// Add takes in a reading. A 32-bit data counter fills in 1.4 s at 100 Gb/s, so
// readings must be closer than that if no wrap is to be missed.
func (m *Meter) Add(now time.Time, ports []Port) {
	if m.tallies == nil {
		m.tallies = map[counterKey]*tally{}
	}
	for i := range ports {
		m.addPort(now, &ports[i])
	}
}

func (m *Meter) addPort(now time.Time, port *Port) {
	portWasReset := m.wasReset(now, port)
	for i := range port.Counters {
		counter := &port.Counters[i]
		if !counter.readable() {
			continue
		}
		key := keyOf(port, counter)
		t := m.tallies[key]
		// A reset of the port leaves the driver's own counters alone.
		knownReset := portWasReset && !counter.Vendor
		switch {
		case t == nil:
			t = &tally{lastTime: now, wide: isKnownToBeWide(port, counter)}
			m.tallies[key] = t
		case !t.fellTo(counter):
			t.addRise(counter)
		case !knownReset && t.mayWrapTo(counter, now, port):
			t.addWrap(counter)
		default:
			t.addReset(counter)
		}
		t.remember(counter, now)
	}
}

// wasReset reports whether a standard counter fell that cannot have wrapped. A reset clears all of them at once, so
// that one tells of the others.
func (m *Meter) wasReset(now time.Time, port *Port) bool {
	for i := range port.Counters {
		counter := &port.Counters[i]
		t := m.tallies[keyOf(port, counter)]
		if t == nil || counter.Vendor || !counter.readable() {
			continue
		}
		if t.fellTo(counter) && !t.mayWrapTo(counter, now, port) {
			return true
		}
	}
	return false
}

func isKnownToBeWide(port *Port, counter *Counter) bool {
	k := counter.kind()
	if k.bits == 64 {
		return true
	}
	countsTraffic := !counter.Vendor && (k.unit == Bytes || k.unit == Packets)
	// Only devices with 64-bit traffic counters count unicast packets.
	return countsTraffic && port.Counter("unicast_xmit_packets") != nil
}

func (t *tally) fellTo(counter *Counter) bool { return counter.Value < t.last.Value }

func (t *tally) addRise(counter *Counter) {
	t.gain.Value += counter.Value - t.last.Value
	if counter.Saturated {
		t.gain.AtLeast = true
	}
}

func (t *tally) addWrap(counter *Counter) {
	t.gain.Value += t.gainOverWrap(counter)
	t.gain.Wraps++
}

func (t *tally) addReset(counter *Counter) {
	t.gain.Value += counter.Value
	t.gain.Resets++
	t.gain.AtLeast = true
}

func (t *tally) remember(counter *Counter, now time.Time) {
	t.gain.Elapsed += now.Sub(t.lastTime)
	t.last = *counter
	t.lastTime = now
	if counter.Value/counter.kind().scale() > math.MaxUint32 {
		t.wide = true
	}
}

// wrapPeriod is what a 32-bit counter counts from one wrap to the next, in its unit.
func wrapPeriod(k kind) uint64 { return k.scale() << 32 }

func (t *tally) gainOverWrap(counter *Counter) uint64 {
	return wrapPeriod(counter.kind()) - t.last.Value + counter.Value
}

// mayWrapTo reports whether a counter that has fallen could have got there by counting on.
func (t *tally) mayWrapTo(counter *Counter, now time.Time, port *Port) bool {
	k := counter.kind()
	canWrap := k.bits == 32 && !t.wide && !t.last.Saturated
	if !canWrap {
		return false
	}
	gain := t.gainOverWrap(counter)
	if gain >= wrapPeriod(k)/2 {
		return false
	}
	// A reading is not of one instant, so the link gets some time to spare.
	const slack = 100 * time.Millisecond
	seconds := (now.Sub(t.lastTime) + slack).Seconds()
	capacity := port.BitsPerSecond() / 8 * seconds
	boundByRate := capacity != 0 && k.unit != Ticks
	return !boundByRate || float64(gain) <= capacity
}
