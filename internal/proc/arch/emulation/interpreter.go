package emulation

// This file has the registers and the memory of an interpreter. Each processor has its instructions.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Interpreter runs integer code exactly, on a copy of a thread's stack. Unlike an [arch.Machine] it knows every value
// and takes one side of each branch. It fails where it cannot.
type Interpreter struct {
	arch.Rehearsal
	convention *arch.Convention
	memory     target.Memory

	// Next is the address of the next instruction, and current and role are those of the one that runs.
	Next    target.Address
	current target.Address
	role    arch.CodeRole
	// Data has the registers' values.
	Data  []Datum
	Flags Flags
	// FlagSources are the variables from which the flags were computed.
	FlagSources []target.Address
	// guess stands for the flags that the thread had. guessedAt is the first instruction that has needed them, or 0.
	guess     Flags
	guessedAt target.Address

	// stackStart bounds, with StackEnd, the memory that can be written.
	stackStart target.Address
	// words has all that were read or written, and sources the origin of each write. changes is a digest of the writes.
	words   map[target.Address]uint64
	sources map[target.Address][]target.Address
	changes uint64
	// pages are those that data was read from.
	pages map[target.Address]bool

	hasFailed bool
	round     round
}

// Datum is a number, with the variables from whose values it was computed. A pointer to one is not among them.
type Datum struct {
	Number  uint64
	Sources []target.Address
}

// Joined gives the sources of a result that has two operands.
func Joined(a, b []target.Address) []target.Address {
	const most = 16
	if len(a) == 0 {
		return b
	}
	for _, source := range b {
		if len(a) < most && !slices.Contains(a, source) {
			a = append(slices.Clip(a), source)
		}
	}
	return a
}

func newInterpreter(memory target.Memory, convention *arch.Convention, rehearsal arch.Rehearsal) (*Interpreter, bool) {
	const roomForCalls = 16 << 10
	c := &Interpreter{
		Rehearsal:  rehearsal,
		convention: convention,
		memory:     memory,
		Next:       rehearsal.PC,
		Data:       make([]Datum, convention.RegisterCount),
		Flags:      initialFlags,
		words:      map[target.Address]uint64{},
		sources:    map[target.Address][]target.Address{},
		pages:      map[target.Address]bool{},
	}
	for register := range convention.RegisterCount {
		number, known := rehearsal.Registers.Get(register)
		if !known {
			return nil, false
		}
		c.Data[register].Number = number
	}
	c.stackStart = c.stackPointer().Add(-roomForCalls)
	return c, true
}

func (c *Interpreter) stackPointer() target.Address {
	return target.Address(c.Data[c.convention.StackPointer].Number)
}

// FailIf ends the rehearsal at something that cannot be run exactly.
func (c *Interpreter) FailIf(cannot bool) { c.hasFailed = c.hasFailed || cannot }

// Yield gives way, and clears the registers that are lost by that.
func (c *Interpreter) Yield(lost arch.RegisterSet) {
	c.round.GivesWay = true
	for register := range c.convention.RegisterCount {
		if lost.Has(register) {
			c.Data[register] = Datum{}
		}
	}
}

// Read is [Interpreter.Load] for memory that may be a variable of the application's. A library tests a lock of the
// application's by exchanging it.
func (c *Interpreter) Read(at target.Address, size int, isExchange bool) Datum {
	loaded := c.Load(at, size)
	isApplications := c.role == arch.Own || isExchange
	if _, wasWritten := c.sources[at]; !wasWritten && isApplications {
		loaded.Sources = []target.Address{at}
		c.round.Digest += mix(uint64(at), loaded.Number)
	}
	return loaded
}

// wordAround gives the aligned word that holds some bytes, and their place in it. No variable lies in two words.
func (c *Interpreter) wordAround(at target.Address, size int) (start target.Address, word uint64, shift int) {
	// A loop that reads more pages is a search, and each page lengthens the stop.
	const pageSize, mostPages = 4096, 24
	start = at &^ (arch.WordSize - 1)
	offset := int(at - start)
	word, isKnown := c.words[start]
	if !isKnown {
		c.pages[start/pageSize] = true
		word, isKnown = arch.Load(c.memory, start, arch.WordSize)
		c.words[start] = word
	}
	c.FailIf(!isKnown || size <= 0 || offset+size > arch.WordSize || len(c.pages) > mostPages)
	return start, word, 8 * offset
}

// Load reads memory as the thread would find it.
func (c *Interpreter) Load(at target.Address, size int) Datum {
	_, word, shift := c.wordAround(at, size)
	if c.hasFailed {
		return Datum{}
	}
	return Datum{Number: arch.Truncate(word>>shift, size), Sources: c.sources[at]}
}

// Store fails if it would change what another thread may see. To write the value that is there changes nothing.
func (c *Interpreter) Store(at target.Address, size int, stored Datum) {
	start, before, shift := c.wordAround(at, size)
	if c.hasFailed {
		return
	}
	after := arch.WithBytes(before, shift, size, stored.Number)
	if at < c.stackStart || at >= c.StackEnd {
		c.hasFailed = after != before
		return
	}
	c.words[start] = after
	c.sources[at] = stored.Sources
	c.changes += mix(uint64(start), after) - mix(uint64(start), before)
	if c.round.stored != nil {
		c.round.stored[start] |= arch.WithBytes(0, shift, size, ^uint64(0))
	}
}

// Holds tests the flags.
func (c *Interpreter) Holds(wanted Condition) bool {
	if c.Flags&initialFlags != 0 {
		c.guessedAt = cmp.Or(c.guessedAt, c.current)
		return wanted.HoldsFor(c.guess)
	}
	c.FailIf(c.Flags&UndefinedFlags != 0)
	outcome := wanted.HoldsFor(c.Flags)
	if c.round.tested != nil && c.current == c.guessedAt && outcome == wanted.HoldsFor(c.guess) {
		c.round.repeatsGuess = true
	}
	return outcome
}

// JumpIf takes a conditional jump, which depends on some variables.
func (c *Interpreter) JumpIf(isTaken bool, destination target.Address, sources []target.Address) {
	if isTaken {
		c.Next = destination
	}
	if c.round.tested == nil || c.role != arch.Own {
		return
	}
	for _, source := range sources {
		c.round.tested[source] = true
	}
}
