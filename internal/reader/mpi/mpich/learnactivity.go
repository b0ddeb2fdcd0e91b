package mpich

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// stage is what rank 0 held at one stage of the probe.
type stage struct {
	data
	// blocks are those that the library's variables point at, by the variable's place in data.
	blocks map[int][]byte
	cells  mpi.Value
}

func (p *pupil) readStage() stage {
	const largest = 64 << 10
	s := stage{data: readData(p.Image, p.module), blocks: map[int][]byte{}}
	for at := 0; at < len(s.bytes); at += word {
		if pointer := s.pointer(at); pointer >= 1<<16 && pointer < 1<<47 && pointer%(2*word) == 0 && p.ModuleAt(pointer) == nil {
			s.blocks[at] = p.block(pointer, largest)
		}
	}
	p.findFreeCells(s.data)
	s.cells = p.cellDigest()
	return s
}

// counters lists the places of numbers that have grown by about the probe's rounds, and not while it polled.
func counters(before, after, polled data) (places []int) {
	const rounds = 20
	for at := 0; at+4 <= min(len(before.bytes), len(after.bytes), len(polled.bytes)); at += 4 {
		grown := after.int32(at) - before.int32(at)
		if grown >= rounds && grown <= 8*rounds && polled.int32(at) == after.int32(at) && before.int32(at) >= 0 && before.int32(at) <= 1<<16 {
			places = append(places, at)
		}
	}
	return places
}

// learnActivity looks for something that changes with each message, and not with polling.
func (l *Learner) learnActivity() {
	before, after, polled, last := l.stages["before"], l.stages["after"], l.stages["polled"], l.stages["queues"]
	first := l.ranks[0]
	for _, at := range counters(before.data, after.data, polled.data) {
		address := before.start.Add(int64(at))
		// Other variables with names count the packets of one transport.
		symbol, _ := first.SymbolAt(address)
		if last.int32(at) > polled.int32(at) && (symbol.Name == "" || symbol.Name == "MPIDI_global" || strings.Contains(symbol.Name, "completion")) {
			if l.Constant(l.n.Activity.Name, int64(address-first.module.Start)); symbol.Name == "MPIDI_global" {
				l.Constant(l.n.ActivityInGlobal.Name, int64(address-symbol.Address))
			}
			return
		}
	}
	if before.cells != after.cells && after.cells == polled.cells {
		l.Constant(l.n.CellsTurn.Name, 1)
		return
	}
	for _, at := range slices.Sorted(maps.Keys(after.blocks)) {
		in := func(s stage) data { return data{bytes: s.blocks[at]} }
		if bytes.Equal(after.blocks[at], polled.blocks[at]) && len(counters(in(before), in(after), in(polled))) > 0 {
			l.Constant(l.n.ActivityBlock.Name, int64(after.start.Add(int64(at))-first.module.Start))
			return
		}
	}
}
