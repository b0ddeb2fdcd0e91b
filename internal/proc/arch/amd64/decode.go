// Package amd64 reads facts out of a target's machine code. It decodes
// instructions and follows their effect on registers; it never runs them.
//
// Deprecated: use Image.ABI and Image.Analyser.
package amd64

import (
	"bytes"
	"encoding/binary"
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/pkg/target"
)

// Instruction is a decoded instruction and its place.
type Instruction struct {
	x86asm.Inst
	Address target.Address
}

// Next is the address of the following instruction.
func (i Instruction) Next() target.Address { return i.Address.Add(int64(i.Len)) }

// Decode reads the instruction at addr.
func Decode(memory target.Memory, addr target.Address) (Instruction, bool) {
	var buffer [15]byte
	code := buffer[:]
	if memory.ReadMemory(code, addr) != nil {
		// The last instruction of a mapping has nothing after it.
		if code = code[:min(len(code), int(-addr&0xfff))]; memory.ReadMemory(code, addr) != nil {
			return Instruction{}, false
		}
	}
	// x86asm does not know ENDBR64.
	if endbr := []byte{0xf3, 0x0f, 0x1e, 0xfa}; bytes.HasPrefix(code, endbr) {
		return Instruction{x86asm.Inst{Op: x86asm.NOP, Len: len(endbr)}, addr}, true
	}
	inst, err := x86asm.Decode(code, 64)
	return Instruction{inst, addr}, err == nil && inst.Op != 0
}

// Sweep ranges over the instructions of [start, start+size) in address order,
// up to the first that it cannot decode.
func Sweep(memory target.Memory, start target.Address, size int64) iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for addr := start; addr < start.Add(size); {
			inst, ok := Decode(memory, addr)
			if !ok || !yield(inst) {
				return
			}
			addr = inst.Next()
		}
	}
}

// Memory returns the instruction's memory operand.
func (i Instruction) Memory() (x86asm.Mem, bool) {
	for _, arg := range i.Args {
		if mem, ok := arg.(x86asm.Mem); ok {
			// x86asm leaves 32-bit displacements unsigned.
			mem.Disp = int64(int32(mem.Disp))
			return mem, i.Op != x86asm.NOP
		}
	}
	return x86asm.Mem{}, false
}

// Global returns the address named by a RIP-relative operand.
func (i Instruction) Global() (target.Address, bool) {
	mem, ok := i.Memory()
	return i.Next().Add(mem.Disp), ok && mem.Base == x86asm.RIP
}

// Destination returns where a direct call or jump goes.
func (i Instruction) Destination() (target.Address, bool) {
	relative, ok := i.Args[0].(x86asm.Rel)
	return i.Next().Add(int64(relative)), ok
}

// Immediate returns the instruction's constant operand.
func (i Instruction) Immediate() (int64, bool) {
	for _, arg := range i.Args {
		if value, ok := arg.(x86asm.Imm); ok {
			return int64(value), true
		}
	}
	return 0, false
}

// CallBefore returns the call that ends at a return address, if it is direct or
// goes through a GOT slot. Decoding backwards can be fooled, so the caller must
// check that the call leads to a function.
func CallBefore(memory target.Memory, returnAddress target.Address) (Instruction, bool) {
	var code [6]byte
	if memory.ReadMemory(code[:], returnAddress.Add(-6)) != nil {
		return Instruction{}, false
	}
	switch {
	case binary.BigEndian.Uint16(code[:]) == 0xff15:
		return Decode(memory, returnAddress.Add(-6))
	case code[1] == 0xe8:
		return Decode(memory, returnAddress.Add(-5))
	}
	return Instruction{}, false
}

// CallThroughRegister recognises a call like "call *%rbx" that ends at a return address.
func CallThroughRegister(memory target.Memory, returnAddress target.Address) (Register, bool) {
	for _, length := range []int64{3, 2} {
		if inst, ok := Decode(memory, returnAddress.Add(-length)); ok && inst.Op == x86asm.CALL && inst.Next() == returnAddress {
			register, _, ok := general(inst.Args[0])
			return register, ok
		}
	}
	return 0, false
}

// FollowsCall reports whether a call of any form ends at an address.
func FollowsCall(memory target.Memory, addr target.Address) bool {
	const shortest, longest = 2, 9
	for length := int64(shortest); length <= longest; length++ {
		if inst, ok := Decode(memory, addr.Add(-length)); ok && inst.Op == x86asm.CALL && inst.Next() == addr {
			return true
		}
	}
	return false
}

// StubSlot returns the GOT slot through which the PLT stub at addr jumps.
func StubSlot(memory target.Memory, addr target.Address) (target.Address, bool) {
	for inst := range Sweep(memory, addr, 16) {
		// The mold linker's stubs load an index into r11 first.
		if inst.Op == x86asm.NOP || inst.Op == x86asm.MOV && inst.Args[0] == x86asm.R11L {
			continue
		}
		slot, ok := inst.Global()
		return slot, ok && inst.Op == x86asm.JMP
	}
	return 0, false
}
