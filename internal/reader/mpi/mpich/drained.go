package mpich

// MPICH counts no messages. But one that has left its sender is in a queue of its receiver's, or in a socket.

import (
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/target"
)

// cacheLine separates the ends of a queue in shared memory.
const cacheLine = 64

// isDrained is [mpi.Info.Drained].
func (r *library) isDrained() bool {
	if r.queueProblem() != nil {
		return false
	}
	if r.usesCH3() {
		return r.nemesisIsDrained()
	}
	holdsMessage := func(matcher transport.Matcher) bool {
		progress, err := matcher.Progress()
		return err != nil || !progress.Drained
	}
	networkIsDrained := r.networkIsUnused() || !slices.ContainsFunc(r.network.matchers, holdsMessage)
	return networkIsDrained && r.sharedMemoryIsDrained()
}

func (r *library) sharedMemoryIsDrained() bool {
	if len(r.terminals) > 0 {
		return !slices.ContainsFunc(r.terminals, r.holdsCell)
	}
	return !r.mayUseSharedMemory() || r.ringsAreEmpty()
}

// ringsAreEmpty is for MVAPICH, which has a ring for each receiver and sender of a node. An entry of their table
// points to the count of the cells that were taken, to that of the cells that were filled, and to the cells.
func (r *library) ringsAreEmpty() bool {
	const entrySize, cellsIndex, mostRanks = 6 * word, 4, 1 << 12
	settings := r.Environment("MPI_LOCALNRANKS", "MPI_LOCALRANKID")
	ranks, ranksErr := strconv.ParseInt(settings["MPI_LOCALNRANKS"], 10, 64)
	own, ownErr := strconv.ParseInt(settings["MPI_LOCALRANKID"], 10, 64)
	variable := r.learnedVariable(r.layout.Fields.ActivityBlock)
	knowsPlace := ranksErr == nil && ownErr == nil && ranks >= 1 && ranks <= mostRanks
	if !knowsPlace || variable == 0 {
		return false
	}
	table := r.At(variable).Element(0).Address()
	for sender := range ranks {
		ring := r.At(table.Add((own*ranks + sender) * entrySize))
		taken := ring.Element(0)
		filled := ring.Element(1)
		cells := ring.Element(cellsIndex).Address()
		isRing := filled.Address() == taken.Address()+cacheLine && cells == filled.Address()+cacheLine
		if !isRing || taken.Uint32Element(0) != filled.Uint32Element(0) || ring.Err() != nil {
			return false
		}
	}
	return true
}

// mayUseSharedMemory is false for a build without it, and for a rank that is told, or known, to be alone on its node.
func (r *library) mayUseSharedMemory() bool {
	const noLocal = "MPIR_CVAR_NOLOCAL"
	settings := r.Environment(noLocal, "MPI_LOCALNRANKS")
	isTold := settings[noLocal] == "1"
	if variable := r.variable(noLocal); variable != 0 {
		isTold = r.At(variable).Int32Element(0) != 0
	}
	return r.layout.Fields.CH4.Type.Present && !isTold && settings["MPI_LOCALNRANKS"] != "1"
}

// holdsCell takes one of ch4's queues, which has its head and its tail in two cache lines.
func (r *library) holdsCell(queue target.Address) bool {
	return !r.areZero(queue, queue+cacheLine)
}

func (r *library) areZero(words ...target.Address) bool {
	return !slices.ContainsFunc(words, func(address target.Address) bool {
		value, err := r.Word(address)
		return err != nil || value != 0
	})
}

// nemesisIsDrained needs the library's symbols. A message to ch3 comes through its queue or one of its fastboxes.
func (r *library) nemesisIsDrained() bool {
	queue, found := r.nemesisQueue()
	// The head and the tail are the senders', and the owner has a head of its own.
	return found && r.areZero(queue, queue+word, queue+cacheLine) && r.fastboxesAreEmpty()
}

// nemesisQueue finds my_recvQ in MPID_nem_mem_region. It follows my_freeQ, and both are the rank's entries of two
// arrays that lie side by side too.
func (r *library) nemesisQueue() (target.Address, bool) {
	symbol, found := r.module.Lookup("MPID_nem_mem_region")
	if !found {
		return 0, false
	}
	region := r.At(symbol.Address)
	rank := int(r.place().rank)
	words := int(symbol.Code().Size / word)
	ownEntry := func(i int) target.Address { return r.At(region.Element(i).Address()).Element(rank).Address() }
	for arrays := range words - 1 {
		if region.Element(arrays).Address() < lowestAddress {
			continue
		}
		free := ownEntry(arrays)
		received := ownEntry(arrays + 1)
		for own := arrays + 2; own < words-1 && min(free, received) >= lowestAddress; own++ {
			if region.Element(own).Address() == free && region.Element(own+1).Address() == received {
				return received, true
			}
		}
	}
	return 0, false
}

// fastboxesAreEmpty goes through an array with an entry for each rank of the node. A fastbox starts with its flag.
func (r *library) fastboxesAreEmpty() bool {
	const entrySize, fastboxIndex, mostRanks = 5 * word, 4, 1 << 12
	first := r.At(r.variable("MPID_nem_fboxq_elem_list")).Element(0).Address()
	last := r.At(r.variable("MPID_nem_fboxq_elem_list_last")).Element(0).Address()
	if first == 0 || (last-first)%entrySize != 0 || last-first > mostRanks*entrySize {
		return false
	}
	for entry := first; entry <= last; entry += entrySize {
		fastbox := r.At(entry).Element(fastboxIndex)
		// The rank has no fastbox to itself.
		isFull := fastbox.Address() != 0 && fastbox.Int32Element(0) != 0
		if isFull || fastbox.Err() != nil {
			return false
		}
	}
	return true
}
