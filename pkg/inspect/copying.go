package inspect

// A library may copy or pack a large message with code of its own, which no name tells from a loop that waits. But a
// copy moves through the program's large buffers, so each stop finds a register that points to a new place in one.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// touchedPlaces has, by thread, where its registers have pointed into large buffers at the last stops.
type touchedPlaces map[int][]target.Address

// noteCopying takes back the Idles of each inferred call that seems to move through a buffer.
func (s *sample) noteCopying() {
	if !s.hasInferredCall() || !s.runsHere() {
		return
	}
	mappings, _, _ := procfs.AddressSpace(s.result.PID)
	buffers := slices.DeleteFunc(mappings, func(m linuxabi.Mapping) bool { return !mayBeLargeBuffer(m) })
	touched := touchedPlaces{}
	for i := range s.calls {
		call := &s.calls[i]
		trace := s.traceOf(call.Thread)
		if call.Inferred == nil || trace == nil || len(trace.Frames) == 0 {
			continue
		}
		const remembered = 64
		earlier := s.touched[call.Thread]
		fresh := newPlaces(&trace.Frames[0], buffers, earlier)
		call.Idles = call.Idles && (len(earlier) == 0 || len(fresh) == 0)
		places := slices.Concat(fresh, earlier)
		touched[call.Thread] = places[:min(len(places), remembered)]
	}
	s.touched = touched
}

// mayBeLargeBuffer leaves out mapped files, among which is the memory that ranks share.
func mayBeLargeBuffer(m linuxabi.Mapping) bool {
	const smallest = 4 << 20
	return m.End-m.Start >= smallest && (m.Path == "" || m.Path == "[heap]")
}

func newPlaces(frame *stack.Frame, buffers []linuxabi.Mapping, earlier []target.Address) []target.Address {
	var fresh []target.Address
	for value := range frame.Registers.Values() {
		place := target.Address(value)
		isNear := func(other target.Address) bool {
			const nearby = 128 << 10
			return max(place, other)-min(place, other) < nearby
		}
		holdsIt := func(m linuxabi.Mapping) bool { return m.Start <= place && place < m.End }
		if slices.ContainsFunc(buffers, holdsIt) && !isNear(frame.SP) && !slices.ContainsFunc(earlier, isNear) {
			fresh = append(fresh, place)
		}
	}
	return fresh
}
