package fabric

import (
	"math"
	"slices"
	"time"
)

// Meter sums what the counters of one node gain from reading to reading. The zero
// value is ready. It is not safe for concurrent use.
type Meter struct{ sums map[counterKey]*sum }

type counterKey struct {
	device string
	port   int
	name   string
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

type sum struct {
	Gain
	last Counter
	time time.Time
	// wide says that the counter has more than 32 bits.
	wide bool
}

// Gain gives false for a counter that has not been read twice. The counter may be nil.
func (m *Meter) Gain(port *Port, counter *Counter) (Gain, bool) {
	if counter != nil {
		if s := m.sums[counterKey{port.Device, port.Number, counter.Name}]; s != nil {
			return s.Gain, s.Elapsed > 0
		}
	}
	return Gain{}, false
}

// Add takes in a reading. A 32-bit data counter fills in 1.4 s at 100 Gb/s, so
// readings must be closer than that if no wrap is to be missed.
func (m *Meter) Add(now time.Time, ports []Port) {
	if m.sums == nil {
		m.sums = map[counterKey]*sum{}
	}
	for i := range ports {
		m.addPort(now, &ports[i])
	}
}

func (m *Meter) addPort(now time.Time, port *Port) {
	sumOf := func(c Counter) *sum { return m.sums[counterKey{port.Device, port.Number, c.Name}] }
	fell := func(c Counter) bool { return c.Problem == "" && sumOf(c) != nil && c.Value < sumOf(c).last.Value }
	// A reset clears all standard counters at once, so one that cannot have wrapped gives the others away.
	cleared := slices.ContainsFunc(port.Counters, func(c Counter) bool {
		return !c.Vendor && fell(c) && !sumOf(c).mayWrapTo(c, now, port)
	})
	// Only devices with 64-bit traffic counters count unicast packets.
	extended := port.Counter("unicast_xmit_packets") != nil
	for _, c := range port.Counters {
		s, k := sumOf(c), c.kind()
		switch {
		case c.Problem != "":
			continue
		case s == nil:
			s = &sum{time: now, wide: k.bits == 64 || extended && !c.Vendor && (k.unit == Bytes || k.unit == Packets)}
			m.sums[counterKey{port.Device, port.Number, c.Name}] = s
		case !fell(c):
			s.Value += c.Value - s.last.Value
			s.AtLeast = s.AtLeast || c.Saturated
		case s.mayWrapTo(c, now, port) && (c.Vendor || !cleared):
			s.Value, s.Wraps = s.Value+s.overWrap(c), s.Wraps+1
		default:
			s.Value, s.Resets, s.AtLeast = s.Value+c.Value, s.Resets+1, true
		}
		s.Elapsed += now.Sub(s.time)
		s.last, s.time, s.wide = c, now, s.wide || c.Value/k.scale > math.MaxUint32
	}
}

func (s *sum) overWrap(c Counter) uint64 { return c.kind().scale<<32 - s.last.Value + c.Value }

// mayWrapTo reports whether a counter that has fallen could have got there by counting on.
func (s *sum) mayWrapTo(c Counter, now time.Time, port *Port) bool {
	k := c.kind()
	if s.wide || k.bits != 32 || s.last.Saturated || s.overWrap(c) >= k.scale<<31 {
		return false
	}
	// A reading is not of one instant, so the link gets some time to spare.
	const slack = 100 * time.Millisecond
	carried := port.BitsPerSecond() / 8 * (now.Sub(s.time) + slack).Seconds()
	return carried == 0 || k.unit == Ticks || float64(s.overWrap(c)) <= carried
}
