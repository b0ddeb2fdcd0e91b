package amd64

// This file has the registers and the memory of an interpreter, and execute.go its instructions.

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// interpreter runs integer code exactly, on a copy of a thread's stack. Unlike a machine it knows every value and takes
// one side of each branch. It fails where it cannot.
type interpreter struct {
	arch.Rehearsal
	analyser analyser
	code     map[target.Address]scriptedInstruction

	pc        target.Address
	registers [registerCount]datum
	flags     flags
	// flagSources are the variables from which the flags were computed.
	flagSources []target.Address
	// guess stands for the flags that the thread had. guessedAt is the first instruction that has needed them, or 0.
	guess     flags
	guessedAt target.Address

	// stackStart bounds, with StackEnd, the memory that can be written.
	stackStart target.Address
	// words has all that were read or written, and sources the origin of each write. changes is a digest of the writes.
	words   map[target.Address]uint64
	sources map[target.Address][]target.Address
	changes uint64
	// pages are those that data was read from.
	pages map[target.Address]bool

	current   scriptedInstruction
	hasFailed bool
	round     round
}

type scriptedInstruction struct {
	*instruction
	role arch.CodeRole
}

// datum is a number, with the variables from whose values it was computed. A pointer to one is not among them.
type datum struct {
	number  uint64
	sources []target.Address
}

func joined(a, b []target.Address) []target.Address {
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

func newInterpreter(a analyser, rehearsal arch.Rehearsal, guess flags) (*interpreter, bool) {
	const roomForCalls = 16 << 10
	c := &interpreter{
		Rehearsal: rehearsal,
		analyser:  a,
		code:      map[target.Address]scriptedInstruction{},
		pc:        rehearsal.PC,
		flags:     initialFlags,
		guess:     guess,
		words:     map[target.Address]uint64{},
		sources:   map[target.Address][]target.Address{},
		pages:     map[target.Address]bool{},
	}
	for register := range registerCount {
		number, known := rehearsal.Registers.Get(register)
		if !known {
			return nil, false
		}
		c.registers[register].number = number
	}
	c.stackStart = target.Address(c.registers[rsp].number).Add(-roomForCalls)
	return c, true
}

// step runs one instruction, and reports whether that could be done.
func (c *interpreter) step() bool {
	c.current = c.fetch()
	switch c.current.role {
	case arch.Foreign:
		return false
	case arch.Yielding:
		c.yield(^convention.CalleeSaved &^ arch.SetOf(rsp))
		c.pc = target.Address(c.pop().number)
	case arch.Own:
		c.round.Length++
		c.execute()
	case arch.Serving:
		c.execute()
	}
	return !c.hasFailed
}

func (c *interpreter) fetch() scriptedInstruction {
	next, isKnown := c.code[c.pc]
	if isKnown {
		return next
	}
	next.role = c.RoleOf(c.pc)
	if next.role == arch.Foreign {
		return next
	}
	next.instruction, isKnown = c.analyser.decode(c.pc)
	if !isKnown {
		return scriptedInstruction{}
	}
	c.code[c.pc] = next
	return next
}

// yield gives way, and clears the registers that are lost by that.
func (c *interpreter) yield(lost arch.RegisterSet) {
	c.round.GivesWay = true
	for register := range registerCount {
		if lost.Has(register) {
			c.registers[register] = datum{}
		}
	}
}

// read gives operand n.
func (c *interpreter) read(n int) datum {
	switch operand := c.current.Args[n].(type) {
	case x86asm.Imm:
		return datum{number: uint64(operand)}
	case x86asm.Rel:
		return datum{number: uint64(c.current.next().Add(int64(operand)))}
	case x86asm.Mem:
		return c.readMemory(operand)
	default:
		return c.readRegister(operand)
	}
}

func (c *interpreter) readRegister(operand x86asm.Arg) datum {
	register, width, isGeneral := generalRegister(operand)
	if !isGeneral {
		c.hasFailed = true
		return datum{}
	}
	held := c.registers[register]
	held.number = truncate(held.number>>shiftOf(operand), width)
	return held
}

// shiftOf gives the place of a register's lowest bit in the one that holds it.
func shiftOf(operand x86asm.Arg) int {
	if reg, _ := operand.(x86asm.Reg); reg >= x86asm.AH && reg <= x86asm.BH {
		return 8
	}
	return 0
}

func (c *interpreter) readMemory(operand x86asm.Mem) datum {
	at := c.address()
	loaded := c.load(at, c.current.MemBytes)
	// A library tests a lock of the application's by exchanging it. The thread's own segment has the stack's guard.
	isApplications := c.current.role == arch.Own || c.current.Op == x86asm.CMPXCHG || c.current.Op == x86asm.XCHG
	if _, wasWritten := c.sources[at]; !wasWritten && isApplications && operand.Segment != x86asm.FS {
		loaded.sources = []target.Address{at}
		c.round.Digest += mix(uint64(at), loaded.number)
	}
	return loaded
}

// write sets operand n.
func (c *interpreter) write(n int, result datum) {
	if _, isMemory := c.current.Args[n].(x86asm.Mem); isMemory {
		c.store(c.address(), c.current.MemBytes, result)
	} else {
		c.writeRegister(c.current.Args[n], result)
	}
}

func (c *interpreter) writeRegister(operand x86asm.Arg, result datum) {
	register, width, isGeneral := generalRegister(operand)
	switch {
	case !isGeneral:
		c.hasFailed = true
		return
	case width >= 4:
		result.number = truncate(result.number, width)
	default:
		result.number = withBytes(c.registers[register].number, shiftOf(operand), width, result.number)
	}
	c.registers[register] = result
}

// withBytes replaces size bytes of a word, from a bit upwards.
func withBytes(word uint64, shift, size int, number uint64) uint64 {
	mask := truncate(^uint64(0), size) << shift
	return word&^mask | number<<shift&mask
}

// address computes the memory operand.
func (c *interpreter) address() target.Address {
	if global, isGlobal := c.current.global(); isGlobal {
		return global
	}
	operand, _ := c.current.memoryOperand()
	at := uint64(operand.Disp)
	if operand.Base != 0 {
		at += c.readRegister(operand.Base).number
	}
	if operand.Index != 0 {
		at += c.readRegister(operand.Index).number * uint64(operand.Scale)
	}
	if operand.Segment == x86asm.FS {
		at += uint64(c.ThreadPointer)
		c.hasFailed = c.hasFailed || c.ThreadPointer == 0
	}
	c.hasFailed = c.hasFailed || operand.Segment == x86asm.GS
	return target.Address(at)
}

// wordAround gives the aligned word that holds some bytes, and their place in it. No variable lies in two words.
func (c *interpreter) wordAround(at target.Address, size int) (start target.Address, word uint64, shift int) {
	// A loop that reads more pages is a search, and each page lengthens the stop.
	const pageSize, mostPages = 4096, 24
	start = at &^ (arch.WordSize - 1)
	offset := int(at - start)
	word, isKnown := c.words[start]
	if !isKnown {
		c.pages[start/pageSize] = true
		word, isKnown = arch.Load(c.analyser.memory, start, arch.WordSize)
		c.words[start] = word
	}
	if !isKnown || size <= 0 || offset+size > arch.WordSize || len(c.pages) > mostPages {
		c.hasFailed = true
	}
	return start, word, 8 * offset
}

func (c *interpreter) load(at target.Address, size int) datum {
	_, word, shift := c.wordAround(at, size)
	if c.hasFailed {
		return datum{}
	}
	return datum{number: truncate(word>>shift, size), sources: c.sources[at]}
}

// store fails if it would change what another thread may see. To write the value that is there changes nothing.
func (c *interpreter) store(at target.Address, size int, stored datum) {
	start, before, shift := c.wordAround(at, size)
	if c.hasFailed {
		return
	}
	after := withBytes(before, shift, size, stored.number)
	if at < c.stackStart || at >= c.StackEnd {
		c.hasFailed = after != before
		return
	}
	c.words[start] = after
	c.sources[at] = stored.sources
	c.changes += mix(uint64(start), after) - mix(uint64(start), before)
	if c.round.stored != nil {
		c.round.stored[start] |= withBytes(0, shift, size, ^uint64(0))
	}
}

func (c *interpreter) push(pushed datum) {
	c.registers[rsp].number -= arch.WordSize
	c.store(target.Address(c.registers[rsp].number), arch.WordSize, pushed)
}

func (c *interpreter) pop() datum {
	popped := c.load(target.Address(c.registers[rsp].number), arch.WordSize)
	c.registers[rsp].number += arch.WordSize
	return popped
}
