package arm64

// Code builds an address in several instructions, and a member's offset may be spread over them. This file makes one
// pass over some code, and keeps for each register what kind of thing it holds.

import (
	"encoding/binary"
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

type termKind uint8

const (
	// anyPointer is whatever else a register holds, plus the offset that the code has added to it.
	anyPointer termKind = iota
	number
	// page and static are fixed addresses. The first is not yet whole.
	page
	static
	// staticValue is what the static word at source holds, plus the offset.
	staticValue
	inStack
	// threadLocal is the offset past a variable, which lies at source from the thread pointer.
	threadLocal
)

// term is what a register holds.
type term struct {
	kind   termKind
	offset int64
	source int64
}

func (t term) isFixed() bool { return t.kind == page || t.kind == static }

// isInStructure is true of the address of a member, in something that is neither static nor on the stack.
func (t term) isInStructure() bool {
	return t.kind == anyPointer || t.kind == staticValue || t.kind == threadLocal
}

type terms [registerCount]term

// traced is an instruction with what it works out.
type traced struct {
	*instruction
	// value is its result, and place the address of the memory that it uses.
	value, place term
}

// trace takes the call of an atomic operation's helper for that operation.
func (a analyser) trace(code arch.Code) iter.Seq[traced] {
	return a.traceWith(a.decodeInlined, code)
}

func (a analyser) traceWith(decode func(target.Address) (*instruction, bool), code arch.Code) iter.Seq[traced] {
	return func(yield func(traced) bool) {
		state := termsAtEntry()
		// atTarget has what holds at the first jump to a later instruction.
		atTarget := map[target.Address]*terms{}
		isReached := true
		for address := code.Start; address < code.End(); address += instructionSize {
			if !isReached {
				state = termsOr(atTarget[address])
			}
			delete(atTarget, address)
			inst, ok := decode(address)
			isReached = ok && inst.fallsThrough()
			if ok && !yield(a.follow(&state, inst)) {
				return
			}
			if ok && inst.jumpsWithin(address, code.End()) && atTarget[inst.destination] == nil {
				atTarget[inst.destination] = new(state)
			}
		}
	}
}

func (i *instruction) jumpsWithin(after, end target.Address) bool {
	return i.op != call && i.destination > after && i.destination < end
}

// termsAtEntry also serve where only a later jump leads. Code that has not set x29 there uses it as its frame pointer.
func termsAtEntry() terms { return terms{stackPointer: {kind: inStack}, framePointer: {kind: inStack}} }

func termsOr(known *terms) terms {
	if known == nil {
		return termsAtEntry()
	}
	return *known
}

// follow applies an instruction.
func (a analyser) follow(state *terms, inst *instruction) traced {
	step := traced{instruction: inst}
	var stepped term
	switch {
	case inst.memory != nil:
		base := state.of(inst.memory.base, arch.WordSize)
		step.place = a.placeOf(base, state.of(inst.memory.offset, arch.WordSize))
		stepped = a.sum(base, term{kind: number, offset: inst.memory.step})
	case inst.op == readThreadPointer:
		step.value = term{kind: threadLocal}
	case inst.isPure():
		step.value = a.resultOf(state, inst)
	}
	written := inst.Written()
	for register := range stackPointer {
		if written.Has(register) {
			state[register] = term{}
		}
	}
	state.set(inst.result, step.value)
	if inst.memory != nil && inst.memory.step != 0 {
		state.set(inst.memory.base.register, stepped)
	}
	if inst.op == load && step.place.isFixed() {
		state.set(inst.memory.parts[0], term{kind: staticValue, source: step.place.offset})
	}
	return step
}

func (s *terms) set(register arch.Register, value term) {
	if register < stackPointer {
		s[register] = value
	}
}

func (s *terms) of(o operand, width int) term {
	switch {
	case o.register == noRegister:
		return term{kind: number, offset: int64(o.valueFrom(0, width))}
	case s[o.register].kind == number:
		return term{kind: number, offset: int64(o.valueFrom(uint64(s[o.register].offset), width))}
	case o.isPlain() && o.size == arch.WordSize:
		return s[o.register]
	default:
		return term{}
	}
}

func (a analyser) resultOf(state *terms, inst *instruction) term {
	var inputs [3]term
	var numbers [3]uint64
	areNumbers := true
	for n, input := range inst.inputs {
		inputs[n] = state.of(input, inst.width)
		numbers[n] = uint64(inputs[n].offset)
		areNumbers = areNumbers && inputs[n].kind == number
	}
	switch {
	case inst.makes == pageAddress:
		return term{kind: page, offset: inputs[0].offset}
	case inst.makes == wholeAddress:
		return term{kind: static, offset: inputs[0].offset}
	case areNumbers:
		return term{kind: number, offset: int64(inst.compute(numbers))}
	case inst.op == move:
		return inputs[0]
	case inst.op == add:
		return a.sum(inputs[0], inputs[1])
	case inst.op == subtract && inputs[1].kind == number:
		return a.sum(inputs[0], term{kind: number, offset: -inputs[1].offset})
	default:
		return term{}
	}
}

func (a analyser) sum(left, right term) term {
	if right.kind == threadLocal || left.kind == number {
		left, right = right, left
	}
	switch {
	case left.kind == threadLocal && right.kind == staticValue:
		// In the initial-exec model, the GOT has the variable's offset.
		variable, _ := arch.Load(a.memory, target.Address(right.source), arch.WordSize)
		return term{kind: threadLocal, source: int64(variable), offset: left.offset + right.offset}
	case right.kind != number && left.kind == inStack:
		return left
	case right.kind != number:
		return term{}
	case left.kind == page:
		return term{kind: static, offset: left.offset + right.offset}
	default:
		left.offset += right.offset
		return left
	}
}

// placeOf is the sum for an access. In the local-exec model, what was added before that is the variable's offset.
func (a analyser) placeOf(base, offset term) term {
	if base.kind == threadLocal && base.source == 0 && offset.kind == number {
		return term{kind: threadLocal, source: base.offset, offset: offset.offset}
	}
	return a.sum(base, offset)
}

// wordsOf ranges over the words of some text, with their addresses.
func wordsOf(text []byte, start target.Address) iter.Seq2[target.Address, field] {
	return func(yield func(target.Address, field) bool) {
		for at := 0; at+instructionSize <= len(text); at += instructionSize {
			if !yield(start.Add(int64(at)), field(binary.LittleEndian.Uint32(text[at:]))) {
				return
			}
		}
	}
}
