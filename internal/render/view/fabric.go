package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Fabric is the last reading of some nodes, with what their counters have gained.
type Fabric struct {
	Nodes []snapshot.Node
	// Meters is keyed by host.
	Meters map[string]*fabric.Meter
}

// NewFabric takes all readings of a snapshot.
func NewFabric(s *snapshot.Snapshot) Fabric {
	nodes, meters := s.Fabric()
	return Fabric{Nodes: nodes, Meters: meters}
}

// Port is a port of one node.
type Port struct {
	*fabric.Port
	Host  string
	meter *fabric.Meter
}

// Ports lists the ports of all nodes.
func (f Fabric) Ports() []Port {
	var ports []Port
	for _, node := range f.Nodes {
		for i := range node.Ports {
			ports = append(ports, Port{Port: &node.Ports[i], Host: node.Host, meter: f.Meters[node.Host]})
		}
	}
	return ports
}

// Gain gives what one of the port's counters has gained, and whether that is known.
func (p Port) Gain(counter *fabric.Counter) (fabric.Gain, bool) {
	return p.meter.Gain(p.Port, counter)
}

// Heading names the port and gives the state of its link.
func (p Port) Heading() string {
	facts := []string{p.State, p.PhysicalState, p.LinkLayer, p.Rate}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return strings.TrimSpace(fmt.Sprintf("%s %v: %s", p.Host, p.Port, OrDash(strings.Join(facts, ", "))))
}

// RateColumn is the cell of a counter's row that is empty until there are two readings.
const RateColumn = 3

// CounterRows gives a row for each counter, with the cells: name, value, unit, rate, meaning.
// The style [Alarm] marks errors that have risen.
func (p Port) CounterRows() []Row {
	rows := make([]Row, len(p.Counters))
	for i := range p.Counters {
		rows[i] = p.counterRow(&p.Counters[i])
	}
	return rows
}

func (p Port) counterRow(counter *fabric.Counter) Row {
	gain, known := p.Gain(counter)
	rate := ""
	if known {
		rate = rateText(counter, gain)
	}
	style := Plain
	value := strconv.FormatUint(counter.Value, 10)
	meaning := counter.Description()
	switch {
	case counter.Problem != "":
		style = Faint
		value = "?"
		meaning += "; unreadable: " + counter.Problem
	case counter.Saturated:
		style = Warning
		meaning += "; saturated, so it counts no more"
	case counter.Unit() == fabric.Errors && gain.Value > 0:
		style = Alarm
		meaning += fmt.Sprintf("; rose by %d", gain.Value)
	}
	switch {
	case gain.Resets > 0:
		meaning += "; was reset"
	case gain.Wraps > 0:
		meaning += "; wrapped"
	}
	return Row{Style: style, Cells: []string{counter.Name, value, OrDash(string(counter.Unit())), rate, meaning}}
}

func rateText(counter *fabric.Counter, gain fabric.Gain) string {
	// A counter that is stuck at its maximum must not look like an idle link.
	if gain.AtLeast && gain.Value == 0 {
		return "?"
	}
	text := fmt.Sprintf("%.4g/s", PerSecond(gain))
	if counter.Unit() == fabric.Bytes {
		text = ByteSize(PerSecond(gain)) + "/s"
	}
	if gain.AtLeast {
		return "at least " + text
	}
	return text
}

// PerSecond gives 0 if no time has passed.
func PerSecond(gain fabric.Gain) float64 {
	return quotientOr(float64(gain.Value), gain.Elapsed.Seconds(), 0)
}

// ByteSize gives three digits and a decimal unit, such as "12.5 GB".
func ByteSize(bytes float64) string {
	const roundsToThousand = 999.5
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	unit := 0
	for bytes >= roundsToThousand && unit < len(units)-1 {
		bytes /= 1000
		unit++
	}
	return fmt.Sprintf("%.3g %s", bytes, units[unit])
}
