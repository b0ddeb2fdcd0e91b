package diagnose

import (
	"cmp"
	"slices"
)

// Culprits leave out the victims: they are in the knots of a deadlock, or are the sinks of a stall.

func (c *conclusion) blameProcess(p *process) {
	if rank := p.owner().Rank; rank.IsNumber() {
		c.culprits = append(c.culprits, int(rank))
	}
	blameChainTo(p)
}

func (c *conclusion) blameThreads(threads []*thread) {
	for _, t := range threads {
		t.Culprit = true
		c.blameProcess(t.process)
	}
}

// blameKnot picks the rank that is gone or has failed, else those at an odd line of the user's, else the fewest ranks
// that a collective lacks, else every member that does not just queue behind the others.
func (c *conclusion) blameKnot(k knot) {
	if p := k.goneProcess(); p != nil {
		c.blameProcess(p)
		if focus := p.Focus(); focus != nil {
			focus.Culprit = true
		}
		return
	}

	if crashed := having(k.threads, (*thread).hasCrashed); len(crashed) > 0 {
		c.blameThreads(crashed)
		return
	}

	if groups := linesOf(k); groups != nil {
		c.blameThreads(oddOnesOut(groups))
		return
	}

	if failed := withFailedScripts(k.threads); len(failed) > 0 {
		c.blameThreads(failed)
		return
	}

	absent := map[int]bool{}
	for _, lacking := range collectivesLackingFewest(k.threads) {
		for _, rank := range lacking.absent {
			absent[rank] = true
		}
	}
	isAbsent := func(t *thread) bool { return absent[int(t.process.owner().Rank)] }
	suspects := suspectsAmong(k.threads)
	if slices.ContainsFunc(k.threads, isAbsent) {
		suspects = having(suspects, isAbsent)
	}
	c.blameThreads(suspects)
}

// goneProcess gives nil unless the knot is only the sender of a process, which then has no thread that could send.
func (k knot) goneProcess() *process {
	p := k.nodes[0].process
	if len(k.nodes) == 1 && p != nil && p.sender == k.nodes[0] {
		return p
	}
	return nil
}

// collectivesLackingFewest returns those of some threads' collectives that lack the fewest members. A rank that is in a
// call by itself may show only one of the many that it lacks, so of two that lack as many, the fuller one counts.
func collectivesLackingFewest(threads []*thread) []*collective {
	var lacking []*collective
	seen := map[*collective]bool{}
	for _, t := range threads {
		if c := t.collective; c != nil && len(c.absent) > 0 && !seen[c] {
			seen[c] = true
			lacking = append(lacking, c)
		}
	}
	// Where only some have unknown members, their counts cannot be compared.
	hasUnknownMembers := func(c *collective) bool { return c.comm == nil && c.absenceIsGuess }
	if slices.ContainsFunc(lacking, hasUnknownMembers) && slices.ContainsFunc(lacking, (*collective).hasKnownMembers) {
		return lacking
	}
	return allMinima(lacking, func(a, b *collective) int {
		return cmp.Or(cmp.Compare(len(a.absent), len(b.absent)), cmp.Compare(len(b.waiting), len(a.waiting)))
	})
}

func (c *collective) hasKnownMembers() bool { return c.comm != nil }

// barriersLackingFewest returns those of some threads' barriers that await the fewest members.
func barriersLackingFewest(threads []*thread) []*barrier {
	var lacking []*barrier
	for _, t := range threads {
		if b := t.barrier; b != nil && len(b.awaited) > 0 && !slices.Contains(lacking, b) {
			lacking = append(lacking, b)
		}
	}
	return allMinima(lacking, func(a, b *barrier) int {
		return cmp.Compare(len(a.awaited), len(b.awaited))
	})
}

// allMinima keeps, in their order, the items that tie for the least.
func allMinima[T any](items []T, compare func(a, b T) int) []T {
	if len(items) == 0 {
		return nil
	}
	least := slices.MinFunc(items, compare)
	return slices.DeleteFunc(items, func(item T) bool { return compare(item, least) > 0 })
}

// awaitedOrNotAtBarrier takes threads of one process. If it would keep none, it keeps all.
func awaitedOrNotAtBarrier(threads []*thread) []*thread {
	awaited := map[*thread]bool{}
	for _, b := range barriersLackingFewest(threads) {
		for _, t := range b.awaited {
			awaited[t] = true
		}
	}
	kept := having(threads, func(t *thread) bool { return awaited[t] || t.barrier == nil })
	if len(kept) == 0 {
		return threads
	}
	return kept
}

// blameStall blames the ends of the chains, and any thread that waits for its own lock. That is a stall and no
// deadlock, since another thread could unlock it.
func (c *conclusion) blameStall() {
	sortThreads(c.blocked)
	selfLocked := having(c.blocked, (*thread).holdsOwnLock)
	c.blameThreads(selfLocked)
	isUnprovenCycle := c.grounds == onlyQueuedTasks || c.grounds == oneWaitMayEnd
	if isUnprovenCycle && len(selfLocked) == 0 {
		c.blameThreads(suspectsAmong(c.blocked))
	}

	c.blameThreads(c.sinks.threads(sinkStopped))
	c.blameThreads(c.sinks.threads(sinkWorking))
	c.blameThreads(c.sinks.threads(sinkPolling))
	c.blameGoneRanksOfPollers()
	for _, n := range slices.Concat(c.stuckMessages(), c.sinks.byKind[sinkOutside]) {
		if n.process != nil {
			c.blameProcess(n.process)
		}
	}
}

// blameStoppedRanks is for a job whose other ranks go on for now.
func (c *conclusion) blameStoppedRanks() {
	for _, p := range c.stoppedProcesses() {
		c.blameProcess(p)
		if focus := p.Focus(); focus != nil {
			focus.Culprit = true
		}
	}
}

// stuckMessages returns the sinks that stand for messages which do not arrive. In a single pass, none had the time.
func (c *conclusion) stuckMessages() []*node {
	if c.singlePass {
		return nil
	}
	return c.sinks.byKind[sinkInFlight]
}
