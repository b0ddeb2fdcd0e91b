package json

import (
	"io"
	"math"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/fabric"
)

type fabricDocument struct {
	Schema int    `json:"schema"`
	Ports  []port `json:"ports"`
}

type port struct {
	Host          *string            `json:"host"`
	Device        string             `json:"device"`
	Port          int                `json:"port"`
	State         *string            `json:"state"`
	PhysicalState *string            `json:"physical_state"`
	LinkLayer     *string            `json:"link_layer"`
	Rate          *string            `json:"rate"`
	BitsPerSecond *uint64            `json:"bits_per_second"`
	Counters      map[string]counter `json:"counters"`
}

type counter struct {
	Value       *uint64        `json:"value"`
	Unit        *fabric.Unit   `json:"unit"`
	Saturated   bool           `json:"saturated"`
	Description string         `json:"description"`
	Vendor      bool           `json:"vendor"`
	Reason      *string        `json:"reason"`
	Change      *counterChange `json:"change"`
}

type counterChange struct {
	Value     uint64  `json:"value"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"per_second"`
	Wraps     int     `json:"wraps"`
	Resets    int     `json:"resets"`
	AtLeast   bool    `json:"at_least"`
}

// Fabric prints every port and counter.
func Fabric(w io.Writer, f view.Fabric) error {
	return Write(w, fabricDocument{Schema: Schema, Ports: convertAll(f.Ports(), newPort)})
}

func newPort(p *view.Port) port {
	object := port{
		Host:          orNull(p.Host),
		Device:        p.Device,
		Port:          p.Number,
		State:         orNull(p.State),
		PhysicalState: orNull(p.PhysicalState),
		LinkLayer:     orNull(p.LinkLayer),
		Rate:          orNull(p.Rate),
		BitsPerSecond: orNull(uint64(min(p.BitsPerSecond(), math.MaxInt64))),
		Counters:      map[string]counter{},
	}
	for i := range p.Counters {
		object.Counters[p.Counters[i].Name] = newCounter(p, &p.Counters[i])
	}
	return object
}

func newCounter(p *view.Port, c *fabric.Counter) counter {
	object := counter{
		Unit:        orNull(c.Unit()),
		Saturated:   c.Saturated,
		Description: c.Description(),
		Vendor:      c.Vendor,
		Reason:      orNull(c.Problem),
	}
	if c.Problem == "" {
		object.Value = &c.Value
	}
	if gain, known := p.Gain(c); known {
		object.Change = &counterChange{
			Value:     gain.Value,
			Seconds:   gain.Elapsed.Seconds(),
			PerSecond: view.PerSecond(gain),
			Wraps:     gain.Wraps,
			Resets:    gain.Resets,
			AtLeast:   gain.AtLeast,
		}
	}
	return object
}
