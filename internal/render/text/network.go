package text

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/fabric"
)

// networkTotals adds up the ports of a job.
type networkTotals struct {
	ports, down int
	// sent and received are in bytes per second. They mean something only if ratesKnown.
	sent, received float64
	ratesKnown     bool
	// atLeast says that a counter has missed some of the traffic.
	atLeast   bool
	newErrors uint64
}

// networkText is the live view's line about the fabric.
func networkText(f view.Fabric) string {
	if len(f.Nodes) == 0 {
		return "Network: no InfiniBand port."
	}
	var totals networkTotals
	for _, port := range f.Ports() {
		totals.addPort(port)
	}
	text := fmt.Sprintf("Network: %s, %d down", view.Count(totals.ports, "port", "ports"), totals.down)
	if !totals.ratesKnown {
		return text + "."
	}
	text += "; "
	if totals.atLeast {
		text += "at least "
	}
	return text + fmt.Sprintf("%s/s out, %s/s in, %d new errors.",
		view.ByteSize(totals.sent), view.ByteSize(totals.received), totals.newErrors)
}

func (t *networkTotals) addPort(port view.Port) {
	t.ports++
	if port.Down() {
		t.down++
	}
	t.addRate(&t.sent, port, port.Sent())
	t.addRate(&t.received, port, port.Received())
	for i := range port.Counters {
		if counter := &port.Counters[i]; counter.Unit() == fabric.Errors {
			gain, _ := port.Gain(counter)
			t.newErrors += gain.Value
		}
	}
}

func (t *networkTotals) addRate(total *float64, port view.Port, counter *fabric.Counter) {
	gain, known := port.Gain(counter)
	*total += view.PerSecond(gain)
	t.ratesKnown = t.ratesKnown || known
	t.atLeast = t.atLeast || gain.AtLeast
}
