package learn

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// stageVariables is what the library of one rank held at one stage of the probe.
type stageVariables struct {
	segment mpich.Segment
	// blocks are those on the heap that the variables point at, by the variable's offset in segment.
	blocks     map[int][]byte
	cellDigest mpi.Value
}

func copyVariables(rank *probeRank) stageVariables {
	const largestBlock = 64 << 10
	segment := rank.library.Variables()
	blocks := map[int][]byte{}
	for offset, address := range segment.HeapPointers() {
		if rank.process.ModuleAt(address) == nil {
			blocks[offset] = rank.library.HeapBlock(address, largestBlock)
		}
	}
	return stageVariables{segment: segment, blocks: blocks, cellDigest: rank.library.CellDigest(segment)}
}

// learnActivity looks for something that changes with each message, and not with polling.
func (l *learner) learnActivity() {
	before := l.variables[beforeExchange].cellDigest
	after := l.variables[afterExchange].cellDigest
	polled := l.variables[afterPolling].cellDigest
	switch {
	case l.learnCompletionCounter():
		return
	case before != after && after == polled:
		l.MeasuredConstant(l.names.CellsTurn.Name, 1)
	default:
		l.learnCounterBlock()
	}
}

// messageCounters lists the offsets of numbers that have grown by about the probe's rounds, and not while it polled.
func messageCounters(before, after, polled mpich.Segment) []int {
	const rounds, mostForEachRound, largestStart = 20, 8, 1 << 16
	var found []int
	size := min(len(before.Bytes), len(after.Bytes), len(polled.Bytes))
	for offset := 0; offset+intSize <= size; offset += intSize {
		start := before.Int32(offset)
		growth := after.Int32(offset) - start
		startsSmall := start >= 0 && start <= largestStart
		followsRounds := growth >= rounds && growth <= mostForEachRound*rounds
		if startsSmall && followsRounds && polled.Int32(offset) == after.Int32(offset) {
			found = append(found, offset)
		}
	}
	return found
}

// learnCompletionCounter reports whether one of the variables counts completed requests.
func (l *learner) learnCompletionCounter() bool {
	first := l.ranks[0]
	polled := l.variables[afterPolling].segment
	last := l.variables[lastStage].segment
	counters := messageCounters(l.variables[beforeExchange].segment, l.variables[afterExchange].segment, polled)
	for _, offset := range counters {
		address := polled.Address(offset)
		symbol, _ := first.process.SymbolAt(address)
		inGlobal := symbol.Name == "MPIDI_global"
		// Variables with other names count the packets of one transport.
		nameFits := symbol.Name == "" || inGlobal || strings.Contains(symbol.Name, "completion")
		if !nameFits || last.Int32(offset) <= polled.Int32(offset) {
			continue
		}
		l.MeasuredConstant(l.names.Activity.Name, first.offsetInLibrary(address))
		if inGlobal {
			l.MeasuredConstant(l.names.ActivityInGlobal.Name, int64(address-symbol.Address))
			l.MeasuredConstant(l.names.GlobalSize.Name, symbol.Size)
		}
		return true
	}
	return false
}

// learnCounterBlock looks for a block on the heap that counts messages, and that polling leaves wholly alone.
func (l *learner) learnCounterBlock() {
	after := l.variables[afterExchange]
	for _, offset := range slices.Sorted(maps.Keys(after.blocks)) {
		blockAt := func(stage string) mpich.Segment { return mpich.Segment{Bytes: l.variables[stage].blocks[offset]} }
		counters := messageCounters(blockAt(beforeExchange), blockAt(afterExchange), blockAt(afterPolling))
		if len(counters) > 0 && bytes.Equal(after.blocks[offset], blockAt(afterPolling).Bytes) {
			l.MeasuredConstant(l.names.ActivityBlock.Name, l.ranks[0].offsetInLibrary(after.segment.Address(offset)))
			return
		}
	}
}

// learnThreadLevel needs two jobs with different levels, and takes a place only if it is the one that is left.
func (l *learner) learnThreadLevel(rank *probeRank) {
	segment := rank.library.Variables()
	var places offsets
	for offset := 0; offset < len(segment.Bytes); offset += intSize {
		if int64(segment.Int32(offset)) == rank.expected.threadLevel {
			places = append(places, rank.offsetInLibrary(segment.Address(offset)))
		}
	}
	if l.jobsSeen > 0 {
		places = places.where(l.threadLevelPlaces.has)
		if len(places) == 1 {
			l.MeasuredConstant(l.names.ThreadLevel.Name, places[0])
		}
	}
	l.threadLevelPlaces = places
	l.jobsSeen++
}
