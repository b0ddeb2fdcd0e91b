package amd64

import (
	"maps"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/pkg/target"
)

// Flow knows, for each place in one function, which registers and stack slots
// hold the same value on every path there. That recovers arguments without
// debug information, wherever the compiler has kept them.
type Flow struct {
	memory     target.Memory
	start, end target.Address
	onCall     func(Instruction, *Facts)
	code       map[target.Address]Instruction
	// joins are the targets of jumps, and atJoin what holds on reaching them.
	joins  map[target.Address]bool
	atJoin map[target.Address]*Facts
	// escaped are the stack offsets whose address the function takes.
	escaped []int64
	// partial says that some paths are hidden behind a jump table or an unknown instruction.
	partial bool
}

// Follow analyses the function in [start, end). If onCall is not nil, it may set marks at each call.
func Follow(memory target.Memory, start, end target.Address, onCall func(Instruction, *Facts)) *Flow {
	f := &Flow{
		memory: memory, start: start, end: end, onCall: onCall,
		code: map[target.Address]Instruction{}, joins: map[target.Address]bool{start: true},
	}
	if !f.decode() {
		return f
	}
	// The first run learns which slots escape and whether paths are hidden.
	if f.solve(); f.partial || len(f.escaped) > 0 {
		f.solve()
	}
	return f
}

func (f *Flow) inside(address target.Address) bool { return address >= f.start && address < f.end }

func (f *Flow) decode() bool {
	const maxInstructions = 1 << 15
	for pending := []target.Address{f.start}; len(pending) > 0; {
		address := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if _, seen := f.code[address]; seen || !f.inside(address) {
			continue
		}
		inst, ok := Decode(f.memory, address)
		if f.partial = f.partial || !ok; !ok {
			continue
		}
		if destination, jumps := inst.Destination(); jumps && inst.Op != x86asm.CALL {
			f.joins[destination] = true
		}
		f.code[address], pending = inst, append(pending, inst.successors()...)
		if len(f.code) > maxInstructions {
			return false
		}
	}
	return true
}

func (f *Flow) solve() {
	f.atJoin = map[target.Address]*Facts{f.start: entryFacts()}
	pending := []target.Address{f.start}
	reach := func(address target.Address, facts *Facts) {
		if known := f.atJoin[address]; known == nil {
			f.atJoin[address] = facts.clone()
		} else if !known.meet(facts) {
			return
		}
		if i, found := slices.BinarySearch(pending, address); !found {
			pending = slices.Insert(pending, i, address)
		}
	}
	for len(pending) > 0 {
		from := pending[0]
		pending = pending[1:]
		f.run(from, 0, reach)
	}
}

// run goes from a join to the next, or returns what holds before the instruction at stop.
func (f *Flow) run(from, stop target.Address, reach func(target.Address, *Facts)) *Facts {
	facts := f.atJoin[from].clone()
	if f.partial {
		facts.forgetConstants()
	}
	for address := from; address != stop; {
		inst, ok := f.code[address]
		if !ok {
			return nil
		}
		if inst.Op == x86asm.CALL && f.onCall != nil {
			f.onCall(inst, facts)
		}
		f.apply(facts, inst)
		next := inst.successors()
		// An indirect jump from inside a frame is no tail call.
		f.partial = f.partial || inst.Op == x86asm.JMP && len(next) == 0 && facts.registers[RSP] != (value{origin: stackAddress})
		for _, successor := range next {
			if reach != nil && f.joins[successor] && f.inside(successor) {
				reach(successor, facts)
			}
		}
		if address = inst.Next(); f.joins[address] || !slices.Contains(next, address) {
			return nil
		}
	}
	return facts
}

// Before returns what holds just before the instruction at an address, or nil.
func (f *Flow) Before(address target.Address) *Facts {
	from := target.Address(0)
	for join := range maps.Keys(f.atJoin) {
		if join <= address {
			from = max(from, join)
		}
	}
	if from == 0 {
		return nil
	}
	return f.run(from, address, nil)
}

// CallEndingAt returns the call that has a return address.
func (f *Flow) CallEndingAt(returnAddress target.Address) (Instruction, bool) {
	for length := int64(2); length <= 9; length++ {
		if inst := f.code[returnAddress.Add(-length)]; inst.Op == x86asm.CALL && inst.Next() == returnAddress {
			return inst, true
		}
	}
	return Instruction{}, false
}

// StoredArguments lists, for each register through which the function stores its
// own arguments, the displacement at which it first stores each.
func (f *Flow) StoredArguments() []map[int]int64 {
	stores := make([]map[int]int64, RegisterCount)
	for _, address := range slices.Sorted(maps.Keys(f.code)) {
		inst := f.code[address]
		mem, toMemory := inst.Args[0].(x86asm.Mem)
		base, _, hasBase := general(mem.Base)
		source, width, fromRegister := general(inst.Args[1])
		if inst.Op != x86asm.MOV || !toMemory || !hasBase || !fromRegister || width != 8 || mem.Index != 0 {
			continue
		}
		facts := f.Before(address)
		if facts == nil || facts.registers[base].origin == stackAddress {
			continue
		}
		if v := facts.registers[source]; v.origin == received && v.offset == 0 {
			if stores[base] == nil {
				stores[base] = map[int]int64{}
			}
			if _, known := stores[base][int(v.id)]; !known {
				stores[base][int(v.id)] = int64(int32(mem.Disp))
			}
		}
	}
	return stores
}
