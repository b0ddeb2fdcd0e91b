package fabric_test

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/pkg/fabric"
)

func ExampleMeter() {
	var meter fabric.Meter
	port := fabric.Port{Device: "mlx4_0", Number: 1, Counters: []fabric.Counter{{Name: "port_xmit_packets"}}}
	for second, packets := range []uint64{4294967290, 4} {
		port.Counters[0].Value = packets
		meter.Add(time.Unix(int64(second), 0), []fabric.Port{port})
	}
	gain, _ := meter.Gain(&port, port.Counter("port_xmit_packets"))
	fmt.Println(gain.Value, "packets in", gain.Elapsed, "over", gain.Wraps, "wrap")
	// Output: 10 packets in 1s over 1 wrap
}
