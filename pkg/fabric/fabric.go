// Package fabric reads the ports and counters of a node's InfiniBand and other
// RDMA adapters from sysfs, which needs no root.
//
// Counters belong to a port, not to a process: they include other jobs and
// storage, and leave out messages that go through shared memory.
package fabric

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// ErrNoPorts is the error for a machine without an adapter.
var ErrNoPorts = errors.New("no InfiniBand or other RDMA port")

// Port is one reading of one port. Its strings are empty where unknown.
type Port struct {
	Device string
	Number int
	// State is like "ACTIVE".
	State string
	// PhysicalState is like "LinkUp".
	PhysicalState string
	// LinkLayer is like "InfiniBand".
	LinkLayer string
	// Rate is like "100 Gb/sec (4X EDR)".
	Rate string
	// Counters are sorted by name.
	Counters []Counter
}

func (p *Port) String() string { return fmt.Sprintf("%s port %d", p.Device, p.Number) }

// Down reports whether the port is known to carry no traffic.
func (p *Port) Down() bool { return p.State != "" && !strings.HasPrefix(p.State, "ACTIVE") }

// BitsPerSecond is the number in Rate, or 0.
func (p *Port) BitsPerSecond() float64 {
	var gigabits float64
	if _, err := fmt.Sscanf(p.Rate, "%g Gb/sec", &gigabits); err != nil {
		return 0
	}
	if gigabits <= 0 || math.IsNaN(gigabits) || math.IsInf(gigabits, 0) {
		return 0
	}
	return gigabits * 1e9
}

// Counter finds a counter by its name. It may give nil.
func (p *Port) Counter(name string) *Counter {
	for i := range p.Counters {
		if p.Counters[i].Name == name {
			return &p.Counters[i]
		}
	}
	return nil
}

// Sent returns the best counter of the bytes that the port has sent. It may give nil.
func (p *Port) Sent() *Counter {
	return p.firstReadable("port_xmit_data_64", "port_xmit_data", "tx_bytes", "ip4OutOctets")
}

// Received is [Port.Sent] for the other direction.
func (p *Port) Received() *Counter {
	return p.firstReadable("port_rcv_data_64", "port_rcv_data", "rx_bytes", "ip4InOctets")
}

func (p *Port) firstReadable(names ...string) *Counter {
	for _, name := range names {
		counter := p.Counter(name)
		if counter != nil && counter.readable() {
			return counter
		}
	}
	return nil
}

// Counter is one reading of one counter.
type Counter struct {
	// Name is that of the kernel's file.
	Name string
	// Value is in the counter's [Counter.Unit], so data is in bytes and not in the port's four-byte words.
	Value uint64
	// Problem says why Value could not be read, or is empty.
	Problem string
	// Saturated says that the counter is stuck at its maximum, and counts no more.
	Saturated bool
	// Vendor marks a driver's own counter.
	Vendor bool
}

func (c *Counter) readable() bool { return c.Problem == "" }

// Unit is what a counter counts.
type Unit string

// The units. The empty Unit is unknown.
const (
	Bytes   Unit = "bytes"
	Packets Unit = "packets"
	// Errors do not rise on a healthy link.
	Errors Unit = "errors"
	Events Unit = "events"
	// Ticks have a length that depends on the device.
	Ticks Unit = "ticks"
)

// Unit says what the counter counts.
func (c *Counter) Unit() Unit { return c.kind().unit }

// Description says in a few words what the counter means.
func (c *Counter) Description() string { return c.kind().description }
