package amd64

import (
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

type origin uint8

const (
	unknown origin = iota
	// constant is offset itself.
	constant
	// received is what register id held when the function was entered.
	received
	// produced is what one operand of one instruction was when that last ran.
	produced
	// stackAddress is relative to the stack pointer at entry.
	stackAddress
)

// value is an origin plus an offset.
type value struct {
	origin origin
	// narrow says that only the low 32 bits were kept.
	narrow bool
	id     uint64
	offset int64
	// global is where a produced value was loaded from.
	global target.Address
}

// Facts is what holds at one place of a function.
type Facts struct {
	registers [RegisterCount]value
	slots     map[int64]value
	// Marks survive a join only if every path has them.
	Marks []uint64
}

func entryFacts() *Facts {
	facts := &Facts{slots: map[int64]value{}}
	for n := range RegisterArguments {
		facts.registers[ArgumentRegister(n)] = value{origin: received, id: uint64(n)}
	}
	facts.registers[RSP] = value{origin: stackAddress}
	return facts
}

// RegisterArguments is how many integer arguments travel in registers.
const RegisterArguments = 6

// ArgumentRegister is the register of integer argument n, counted from 0.
func ArgumentRegister(n int) Register { return [...]Register{RDI, RSI, RDX, RCX, R8, R9}[n] }

func (f *Facts) clone() *Facts {
	return &Facts{f.registers, maps.Clone(f.slots), slices.Clone(f.Marks)}
}

// meet keeps what other has too, and reports whether anything was lost.
func (f *Facts) meet(other *Facts) (changed bool) {
	for i, v := range f.registers {
		theirs := other.registers[i]
		if v.origin == unknown || v == theirs {
			continue
		}
		// Two loads of one variable, with no call since, still tell where the value is.
		joined := value{}
		if v.id, theirs.id = 0, 0; v == theirs && v.global != 0 && !Register(i).CalleeSaved() {
			joined = v
		}
		f.registers[i], changed = joined, changed || joined != f.registers[i]
	}
	before := len(f.slots) + len(f.Marks)
	maps.DeleteFunc(f.slots, func(offset int64, v value) bool { return v != other.slots[offset] })
	f.Marks = slices.DeleteFunc(f.Marks, func(mark uint64) bool { return !slices.Contains(other.Marks, mark) })
	return changed || len(f.slots)+len(f.Marks) != before
}

func (f *Facts) forgetConstants() {
	for i, v := range f.registers {
		if v.origin == constant {
			f.registers[i] = value{}
		}
	}
	maps.DeleteFunc(f.slots, func(_ int64, v value) bool { return v.origin == constant })
}

// read gives an operand's value. One that is not known gets a name, so that its copies are known to be equal.
func (f *Facts) read(inst Instruction, arg x86asm.Arg) value {
	fresh := value{origin: produced, id: uint64(inst.Address)<<8 | uint64(RegisterCount)}
	if immediate, ok := arg.(x86asm.Imm); ok {
		return value{origin: constant, offset: int64(immediate)}
	}
	if register, _, ok := general(arg); ok {
		if f.registers[register].origin == unknown {
			f.registers[register] = value{origin: produced, id: uint64(inst.Address)<<8 | uint64(register)}
		}
		return f.registers[register]
	}
	switch at := f.operandAddress(inst); at.origin {
	case stackAddress:
		if _, known := f.slots[at.offset]; !known {
			fresh.narrow = inst.MemBytes < 8
			f.slots[at.offset] = fresh
		}
		return f.slots[at.offset]
	case constant:
		fresh.global = target.Address(at.offset)
	default:
	}
	return fresh
}

func (f *Facts) operandAddress(inst Instruction) value {
	if global, ok := inst.Global(); ok {
		return value{origin: constant, offset: int64(global)}
	}
	mem, ok := inst.Memory()
	base, width, hasBase := general(mem.Base)
	if !ok || !hasBase || width != 8 || mem.Index != 0 || mem.Segment == x86asm.FS || f.registers[base].narrow {
		return value{}
	}
	return f.read(inst, mem.Base).plus(mem.Disp)
}

func (v value) plus(offset int64) value {
	if v.origin == unknown || v.narrow {
		return value{}
	}
	v.offset += offset
	return v
}

func (v value) sized(width int) value {
	switch {
	case width < 4 || v.origin == unknown:
		return value{}
	case width == 4 && v.origin == constant:
		v.offset = int64(uint32(v.offset))
	case width == 4:
		v.narrow = true
	}
	return v
}

func (f *Facts) store(at value, size int, v value) {
	if at.origin != stackAddress {
		return
	}
	maps.DeleteFunc(f.slots, func(offset int64, old value) bool {
		end := offset + 8
		if old.narrow {
			end = offset + 4
		}
		return offset < at.offset+int64(size) && at.offset < end
	})
	// The upper half of a wider load from a constant's slot would be a guess.
	if v = v.sized(size); v.origin != unknown && (size == 8 || v.origin != constant) {
		f.slots[at.offset] = v
	}
}

// evaluate gives what an instruction writes to its first operand.
func (f *Facts) evaluate(inst Instruction) value {
	immediate, hasImmediate := inst.Immediate()
	register, width, toRegister := general(inst.Args[0])
	switch {
	case inst.Op == x86asm.MOV:
		return f.read(inst, inst.Args[1])
	case inst.Op == x86asm.MOVSXD:
		if v := f.read(inst, inst.Args[1]); v.origin != constant {
			return v.sized(4)
		}
	case inst.Op == x86asm.LEA:
		return f.operandAddress(inst)
	case inst.Op == x86asm.XOR && inst.Args[0] == inst.Args[1]:
		return value{origin: constant}
	case inst.Op == x86asm.ADD && hasImmediate && toRegister && width == 8:
		return f.registers[register].plus(immediate)
	case inst.Op == x86asm.SUB && hasImmediate && toRegister && width == 8:
		return f.registers[register].plus(-immediate)
	}
	return value{}
}

func (flow *Flow) apply(f *Facts, inst Instruction) {
	result, sp, bp := f.evaluate(inst), f.registers[RSP], f.registers[RBP]
	register, width, toRegister := general(inst.Args[0])
	_, toMemory := inst.Args[0].(x86asm.Mem)
	switch inst.Op {
	case x86asm.PUSH:
		f.store(sp.plus(-8), 8, f.read(inst, inst.Args[0]))
	case x86asm.CALL:
		flow.forgetEscaped(f)
	case x86asm.CMP, x86asm.TEST, x86asm.NOP, x86asm.JMP:
	default:
		if at := f.operandAddress(inst); toMemory && at.origin == stackAddress {
			f.store(at, max(inst.MemBytes, 1), result)
		} else if toMemory && at.origin != constant {
			flow.forgetEscaped(f)
		}
	}
	for written, r := inst.written(), Register(0); r < RegisterCount; r++ {
		if written&(1<<r) != 0 {
			f.registers[r] = value{}
		}
	}
	switch {
	case inst.Op == x86asm.PUSH:
		f.registers[RSP] = sp.plus(-8)
	case inst.Op == x86asm.POP:
		f.registers[RSP] = sp.plus(8)
	case inst.Op == x86asm.LEAVE:
		f.registers[RSP] = bp.plus(8)
	case toRegister && result.origin != unknown:
		f.registers[register] = result.sized(width)
		framePointer := register == RBP && inst.Args[1] == x86asm.RSP && result.offset == -8
		if result.origin == stackAddress && register != RSP && !framePointer && !slices.Contains(flow.escaped, result.offset) {
			flow.escaped = append(flow.escaped, result.offset)
		}
	}
}

// forgetEscaped drops the slots that other code can write. An object's size is
// not known, so any slot above its start may be part of it; but a saved argument is not.
func (flow *Flow) forgetEscaped(f *Facts) {
	if len(flow.escaped) == 0 {
		return
	}
	lowest := slices.Min(flow.escaped)
	maps.DeleteFunc(f.slots, func(offset int64, v value) bool {
		return offset >= lowest && (v.origin != received || slices.Contains(flow.escaped, offset))
	})
}

// Activation is one running call of the function that a [Flow] describes.
type Activation = arch.Activation

// Describes reports whether a frame has the size that the facts expect. That of
// a function's cold part, which is not entered by a call, does not.
func (f *Facts) Describes(a Activation) bool {
	sp := f.registers[RSP]
	return sp.origin != stackAddress || a.CFA.Add(sp.offset-8) == a.SP
}

// Received gives the low width bytes of the function's own argument n, if it has kept a copy.
func (f *Facts) Received(a Activation, n, width int) (uint64, bool) {
	return f.locate(a, value{origin: received, id: uint64(n)}, width)
}

// Passed gives the low width bytes of argument n of the call that is about to be made.
func (f *Facts) Passed(a Activation, n, width int) (uint64, bool) {
	v := f.registers[ArgumentRegister(n)]
	if v.narrow && width > 4 {
		return 0, false
	}
	number, ok := f.locate(a, v, width)
	switch {
	case ok:
	case v.origin == constant:
		number, ok = uint64(v.offset), true
	case v.origin == stackAddress:
		number, ok = uint64(a.CFA.Add(v.offset-8)), a.CFA != 0
	case v.global != 0:
		number, ok = load(a.Memory, v.global, width)
		number += uint64(v.offset)
	case v.origin == received && a.Received != nil:
		number, ok = a.Received(int(v.id), width)
		number += uint64(v.offset)
	}
	return truncate(number, width), ok
}

func (f *Facts) locate(a Activation, wanted value, width int) (uint64, bool) {
	holds := func(v value) bool {
		return (v.origin == received || v.origin == produced && v.id != 0) && v.origin == wanted.origin && v.id == wanted.id && (!v.narrow || width <= 4)
	}
	for register, v := range f.registers {
		if number, known := a.Registers.Get(Register(register)); known && holds(v) {
			return truncate(number+uint64(wanted.offset-v.offset), width), true
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(f.slots)) {
		if v, at := f.slots[offset], a.CFA.Add(offset-8); holds(v) && a.CFA != 0 && at >= a.SP {
			number, ok := load(a.Memory, at, width)
			return truncate(number+uint64(wanted.offset-v.offset), width), ok
		}
	}
	return 0, false
}

func load(memory target.Memory, at target.Address, width int) (uint64, bool) {
	var raw [8]byte
	err := memory.ReadMemory(raw[:width], at)
	return binary.LittleEndian.Uint64(raw[:]), err == nil
}
