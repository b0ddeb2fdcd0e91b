package render

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Fabric is the last reading of some nodes, with what their counters have gained.
type Fabric struct {
	Nodes  []snapshot.Node
	Meters map[string]*fabric.Meter
}

// NewFabric takes all readings of a snapshot.
func NewFabric(s *snapshot.Snapshot) (f Fabric) {
	f.Nodes, f.Meters = s.Fabric()
	return f
}

func byteSize(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for bytes >= 999.5 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}

func perSecond(gain fabric.Gain) float64 {
	return ratio(float64(gain.Value), gain.Elapsed.Seconds(), 0)
}

// rateText never shows a counter that is stuck as an idle link.
func rateText(counter *fabric.Counter, gain fabric.Gain, known bool) string {
	if !known || gain.Value == 0 && gain.AtLeast {
		return "?"
	}
	text := fmt.Sprintf("%.4g/s", perSecond(gain))
	if counter.Unit() == fabric.Bytes {
		text = byteSize(perSecond(gain)) + "/s"
	}
	if gain.AtLeast {
		return "at least " + text
	}
	return text
}

func portHeading(host string, port *fabric.Port) string {
	var facts []string
	for _, fact := range []string{port.State, port.PhysicalState, port.LinkLayer, port.Rate} {
		if fact != "" {
			facts = append(facts, fact)
		}
	}
	return strings.TrimSpace(fmt.Sprintf("%s %v: %s", host, port, orDash(strings.Join(facts, ", "))))
}

// counterRows has the cells name, value, unit, rate and notes.
func (f Fabric) counterRows(host string, port *fabric.Port) (rows []row) {
	for i := range port.Counters {
		c := &port.Counters[i]
		gain, known := f.Meters[host].Gain(port, c)
		r := row{plain, []string{c.Name, fmt.Sprint(c.Value), orDash(string(c.Unit())), "", c.Description()}}
		if known {
			r.cells[3] = rateText(c, gain, known)
		}
		switch note := &r.cells[4]; {
		case c.Problem != "":
			r.style, r.cells[1], *note = faint, "?", *note+"; unreadable: "+c.Problem
		case c.Saturated:
			r.style, *note = yellow, *note+"; saturated, so it counts no more"
		case c.Unit() == fabric.Errors && gain.Value > 0:
			r.style, *note = red, fmt.Sprintf("%s; rose by %d", *note, gain.Value)
		}
		if gain.Resets > 0 {
			r.cells[4] += "; was reset"
		} else if gain.Wraps > 0 {
			r.cells[4] += "; wrapped"
		}
		rows = append(rows, r)
	}
	return rows
}

// Text prints every port and counter.
func (f Fabric) Text(w io.Writer, o Options) error {
	p := newPage(w, o)
	for n, node := range f.Nodes {
		for i := range node.Ports {
			if n+i > 0 {
				p.raw("")
			}
			port, look := &node.Ports[i], bold
			if port.Down() {
				look = red
			}
			p.line(look, portHeading(node.Host, port))
			rows, header := f.counterRows(node.Host, port), []string{"  COUNTER", "VALUE", "UNIT", "", "MEANING"}
			for _, r := range rows {
				if r.cells[0] = "  " + r.cells[0]; r.cells[3] != "" {
					header[3] = "RATE"
				}
			}
			if len(rows) == 0 {
				p.line(faint, "  Its driver shows no counters.")
			} else {
				p.table(header, rows)
			}
		}
	}
	return p.done()
}

type portJSON struct {
	Host          *string                `json:"host"`
	Device        string                 `json:"device"`
	Port          int                    `json:"port"`
	State         *string                `json:"state"`
	PhysicalState *string                `json:"physical_state"`
	LinkLayer     *string                `json:"link_layer"`
	Rate          *string                `json:"rate"`
	BitsPerSecond *uint64                `json:"bits_per_second"`
	Counters      map[string]counterJSON `json:"counters"`
}

type counterJSON struct {
	Value       *uint64      `json:"value"`
	Unit        *fabric.Unit `json:"unit"`
	Saturated   bool         `json:"saturated"`
	Description string       `json:"description"`
	Vendor      bool         `json:"vendor"`
	Reason      *string      `json:"reason"`
	Change      *changeJSON  `json:"change"`
}

type changeJSON struct {
	Value     uint64  `json:"value"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"per_second"`
	Wraps     int     `json:"wraps"`
	Resets    int     `json:"resets"`
	AtLeast   bool    `json:"at_least"`
}

// JSON prints every port and counter for a program.
func (f Fabric) JSON(w io.Writer) error {
	ports := []portJSON{}
	for _, node := range f.Nodes {
		for i := range node.Ports {
			port := &node.Ports[i]
			entry := portJSON{
				orNull(node.Host), port.Device, port.Number, orNull(port.State), orNull(port.PhysicalState), orNull(port.LinkLayer), orNull(port.Rate),
				orNull(uint64(min(port.BitsPerSecond(), math.MaxInt64))), map[string]counterJSON{},
			}
			for _, c := range port.Counters {
				counter := counterJSON{Unit: orNull(c.Unit()), Saturated: c.Saturated, Description: c.Description(), Vendor: c.Vendor, Reason: orNull(c.Problem)}
				if c.Problem == "" {
					counter.Value = &c.Value
				}
				if gain, known := f.Meters[node.Host].Gain(port, &c); known {
					counter.Change = &changeJSON{gain.Value, gain.Elapsed.Seconds(), perSecond(gain), gain.Wraps, gain.Resets, gain.AtLeast}
				}
				entry.Counters[c.Name] = counter
			}
			ports = append(ports, entry)
		}
	}
	return JSON(w, struct {
		Schema int        `json:"schema"`
		Ports  []portJSON `json:"ports"`
	}{Schema, ports})
}
