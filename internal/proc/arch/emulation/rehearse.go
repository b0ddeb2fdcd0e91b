package emulation

// This file runs an interpreter until its state repeats. A loop that counts or computes never gets there.

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// InstructionSet is a processor's part of an [Interpreter].
type InstructionSet[I controlflow.Instruction] interface {
	Decode(target.Address) (I, bool)
	Convention() *arch.Convention
	// Execute runs an instruction. The interpreter's Next is that of the following one by then.
	Execute(*Interpreter, I)
	// Return leaves a function from its first instruction.
	Return(*Interpreter)
}

// run is an interpreter with its code.
type run[I controlflow.Instruction] struct {
	*Interpreter
	set  InstructionSet[I]
	code map[target.Address]scripted[I]
}

type scripted[I controlflow.Instruction] struct {
	instruction I
	role        arch.CodeRole
}

// Rehearse is that of [arch.WaitAnalyser].
func Rehearse[I controlflow.Instruction](
	memory target.Memory, set InstructionSet[I], rehearsal arch.Rehearsal,
) (arch.Circuit, bool) {
	// A target does not give the processor's flags, so a branch that comes before any test is tried each way. A wrong
	// one may lead back to the circuit too, but with other leftovers in the registers.
	for _, guess := range []Flags{Zero, 0, Less | Sign | Carry} {
		cpu, ok := newInterpreter(memory, set.Convention(), rehearsal)
		if !ok {
			break
		}
		cpu.guess = guess
		attempt := run[I]{Interpreter: cpu, set: set, code: map[target.Address]scripted[I]{}}
		circuit, found := attempt.findCircuit()
		if cpu.guessedAt == 0 || cpu.round.repeatsGuess {
			return circuit, found
		}
	}
	return arch.Circuit{}, false
}

// step runs one instruction, and reports whether that could be done.
func (c run[I]) step() bool {
	next := c.fetch()
	c.current = c.Next
	c.role = next.role
	switch next.role {
	case arch.Foreign:
		return false
	case arch.Yielding:
		c.set.Return(c.Interpreter)
		c.Yield(^c.convention.CalleeSaved &^ arch.SetOf(c.convention.StackPointer))
		return !c.hasFailed
	case arch.Own:
		c.round.Length++
	case arch.Serving:
	}
	c.Next = next.instruction.Next()
	c.set.Execute(c.Interpreter, next.instruction)
	return !c.hasFailed
}

func (c run[I]) fetch() scripted[I] {
	next, isKnown := c.code[c.Next]
	if isKnown {
		return next
	}
	next.role = c.RoleOf(c.Next)
	if next.role == arch.Foreign {
		return next
	}
	next.instruction, isKnown = c.set.Decode(c.Next)
	if !isKnown {
		return scripted[I]{}
	}
	c.code[c.Next] = next
	return next
}

func (c run[I]) findCircuit() (arch.Circuit, bool) {
	if !c.runUntilRepeated() {
		return arch.Circuit{}, false
	}
	return c.goRound(), true
}

// The process stands still meanwhile, so the steps are bounded. Each word that a loop reads earns it more, up to two
// looks at a flag of each of 256 threads in code that is not optimised.
const fewestSteps, stepsPerWord, mostSteps = 1500, 64, 10000

// runUntilRepeated reports whether the thread comes to its first instruction twice in the same state.
func (c run[I]) runUntilRepeated() bool {
	seen := map[uint64]bool{}
	for steps := 0; steps < min(fewestSteps+stepsPerWord*len(c.words), mostSteps); steps++ {
		if !c.step() {
			return false
		}
		if c.Next != c.PC {
			continue
		}
		state := c.digestWithStack()
		if seen[state] {
			return true
		}
		seen[state] = true
	}
	return false
}

// goRound takes the circuit once more, and describes it.
func (c run[I]) goRound() arch.Circuit {
	start := c.digestWithStack()
	c.round = round{tested: map[target.Address]bool{}, stored: map[target.Address]uint64{}}
	for range mostSteps {
		c.round.SP = max(c.round.SP, c.stackPointer())
		c.round.Digest += c.digest()
		if !c.step() || c.Next == c.PC && c.digestWithStack() == start {
			break
		}
	}
	circuit := c.round.Circuit
	circuit.Tested = slices.Sorted(maps.Keys(c.round.tested))
	circuit.Digest += c.digestOfFrames()
	return circuit
}

// round is what an interpreter notes of a circuit. Its maps are nil until there is one.
type round struct {
	arch.Circuit
	tested map[target.Address]bool
	// repeatsGuess says that the circuit takes the way that was guessed.
	repeatsGuess bool
	// stored has the bits that are written, for each word of the stack.
	stored map[target.Address]uint64
}

func (c *Interpreter) digest() uint64 {
	sum := uint64(c.Next)
	for i := range c.Data {
		sum = mix(sum, c.Data[i].Number)
	}
	return sum
}

func (c *Interpreter) digestWithStack() uint64 {
	return mix(mix(c.digest(), c.changes), uint64(c.Flags))
}

// digestOfFrames covers the variables that the loop leaves alone, such as the counter of a loop around it.
func (c *Interpreter) digestOfFrames() uint64 {
	const mostBytes = 2048
	var sum uint64
	for at := c.round.SP; at < min(c.StackEnd, c.round.SP+mostBytes); at += arch.WordSize {
		word, _ := arch.Load(c.memory, at, arch.WordSize)
		sum = mix(sum, word&^c.round.stored[at])
	}
	return sum
}

// mix hashes two numbers.
func mix(a, b uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	a = (a ^ a>>29) * goldenRatio
	a = (a ^ a>>32 ^ b) * goldenRatio
	return a ^ a>>31
}
