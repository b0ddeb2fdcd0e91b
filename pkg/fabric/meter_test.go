package fabric

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAMeterTellsAWrapFromAResetAndFromSaturation(t *testing.T) {
	const top = 1 << 32
	for name, c := range map[string]struct {
		counter, rate string
		values        []uint64
		// beside is another counter of the port.
		beside       string
		besideValues []uint64
		want         Gain
	}{
		"rising":                {counter: "port_xmit_packets", values: []uint64{5, 9, 20}, want: Gain{Value: 15}},
		"two wraps":             {counter: "port_xmit_packets", values: []uint64{top - 10, 5, top / 2, top - 2, 1}, want: Gain{Value: top + 11, Wraps: 2}},
		"a wrap of words":       {counter: "port_xmit_data", values: []uint64{4 * (top - 10), 4 * 5}, want: Gain{Value: 60, Wraps: 1}},
		"a reset":               {counter: "port_xmit_packets", values: []uint64{1000, 7}, want: Gain{Value: 7, Resets: 1, AtLeast: true}},
		"a narrow one":          {counter: "symbol_error", values: []uint64{65530, 2}, want: Gain{Value: 2, Resets: 1, AtLeast: true}},
		"a wide one":            {counter: "port_xmit_packets", values: []uint64{top + 9, 9, top - 2, 1}, want: Gain{Value: top - 1, Resets: 2, AtLeast: true}},
		"too fast for a wrap":   {counter: "port_xmit_data", rate: "2.5 Gb/sec (1X)", values: []uint64{3 * top, 8}, want: Gain{Value: 8, Resets: 1, AtLeast: true}},
		"stuck":                 {counter: "port_xmit_packets", values: []uint64{top - 1, top - 1}, want: Gain{AtLeast: true}},
		"stuck, then reset":     {counter: "port_xmit_packets", values: []uint64{top - 1, 3}, want: Gain{Value: 3, Resets: 1, AtLeast: true}},
		"reset with the others": {counter: "port_xmit_packets", values: []uint64{top - 5, 3}, beside: "symbol_error", besideValues: []uint64{4, 0}, want: Gain{Value: 3, Resets: 1, AtLeast: true}},
		"an extended device":    {counter: "port_xmit_packets", values: []uint64{top - 5, 3}, beside: "unicast_xmit_packets", besideValues: []uint64{0, 0}, want: Gain{Value: 3, Resets: 1, AtLeast: true}},
	} {
		var meter Meter
		var port Port
		for i, value := range c.values {
			port = Port{Rate: c.rate, Counters: []Counter{{Name: c.counter, Value: value, Saturated: value == top-1}}}
			if c.beside != "" {
				port.Counters = append(port.Counters, Counter{Name: c.beside, Value: c.besideValues[i]})
			}
			meter.Add(time.Unix(int64(i), 0), []Port{port})
		}
		got, _ := meter.Gain(&port, &port.Counters[0])
		c.want.Elapsed = time.Duration(len(c.values)-1) * time.Second
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
