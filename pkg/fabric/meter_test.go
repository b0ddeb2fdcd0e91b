package fabric

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// wrap is the number at which a 32-bit counter starts again.
const wrap = 1 << 32

// series is a counter's values, a second apart.
type series struct {
	name   string
	values []uint64
}

func packets(values ...uint64) series { return series{name: "port_xmit_packets", values: values} }

// gainOfFirst meters some counters of one port.
func gainOfFirst(rate string, counters []series) Gain {
	var meter Meter
	var port Port
	for second := range counters[0].values {
		port = Port{Rate: rate}
		for _, counter := range counters {
			value := counter.values[second]
			port.Counters = append(port.Counters, Counter{Name: counter.name, Value: value, Saturated: value == wrap-1})
		}
		meter.Add(time.Unix(int64(second), 0), []Port{port})
	}
	gain, _ := meter.Gain(&port, &port.Counters[0])
	return gain
}

func TestAMeterTellsAWrapFromAResetAndFromSaturation(t *testing.T) {
	tests := []struct {
		name     string
		rate     string
		counters []series
		want     Gain
	}{
		{
			name:     "rising",
			counters: []series{packets(5, 9, 20)},
			want:     Gain{Value: 15},
		},
		{
			name:     "two wraps",
			counters: []series{packets(wrap-10, 5, wrap/2, wrap-2, 1)},
			want:     Gain{Value: wrap + 11, Wraps: 2},
		},
		{
			name:     "a wrap of words",
			counters: []series{{name: "port_xmit_data", values: []uint64{4 * (wrap - 10), 4 * 5}}},
			want:     Gain{Value: 60, Wraps: 1},
		},
		{
			name:     "a reset",
			counters: []series{packets(1000, 7)},
			want:     Gain{Value: 7, Resets: 1, AtLeast: true},
		},
		{
			name:     "a narrow counter",
			counters: []series{{name: "symbol_error", values: []uint64{65530, 2}}},
			want:     Gain{Value: 2, Resets: 1, AtLeast: true},
		},
		{
			name:     "a wide counter",
			counters: []series{packets(wrap+9, 9, wrap-2, 1)},
			want:     Gain{Value: wrap - 1, Resets: 2, AtLeast: true},
		},
		{
			name:     "too fast for a wrap",
			rate:     "2.5 Gb/sec (1X)",
			counters: []series{{name: "port_xmit_data", values: []uint64{3 * wrap, 8}}},
			want:     Gain{Value: 8, Resets: 1, AtLeast: true},
		},
		{
			name:     "stuck",
			counters: []series{packets(wrap-1, wrap-1)},
			want:     Gain{AtLeast: true},
		},
		{
			name:     "stuck, then reset",
			counters: []series{packets(wrap-1, 3)},
			want:     Gain{Value: 3, Resets: 1, AtLeast: true},
		},
		{
			name:     "reset with the others",
			counters: []series{packets(wrap-5, 3), {name: "symbol_error", values: []uint64{4, 0}}},
			want:     Gain{Value: 3, Resets: 1, AtLeast: true},
		},
		{
			name:     "a device with 64-bit counters",
			counters: []series{packets(wrap-5, 3), {name: "unicast_xmit_packets", values: []uint64{0, 0}}},
			want:     Gain{Value: 3, Resets: 1, AtLeast: true},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			want := test.want
			want.Elapsed = time.Duration(len(test.counters[0].values)-1) * time.Second
			if diff := cmp.Diff(want, gainOfFirst(test.rate, test.counters)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
