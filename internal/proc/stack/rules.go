package stack

import (
	"math/bits"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/pkg/target"
)

// returnAddress applies the rule of its column.
func (w walk) returnAddress(rule *ehframe.Rule, frame *Frame) (target.Address, bool) {
	address, known := w.apply(rule, frame)
	// Where a call leaves it in a register, it stays there until the function makes a call of its own.
	isUntouched := rule.Kind == ehframe.Unspecified || rule.Kind == ehframe.SameValue
	if isUntouched && frame.Interrupted && w.convention.PushedByCall == 0 {
		address, known = frame.Registers.Get(arch.Register(w.convention.ReturnAddressColumn))
	}
	return w.withoutSignature(target.Address(address)), known
}

// withoutSignature keeps the bits that the process's code needs. The kernel maps libraries at the top of the address
// space, whose size differs between kernels.
func (w walk) withoutSignature(address target.Address) target.Address {
	if !w.convention.SignsReturnAddresses {
		return address
	}
	const smallestSpace = 36
	size := max(bits.Len64(uint64(w.img.EndOfModules()-1)), smallestSpace)
	return address & (1<<size - 1)
}

// recoverRegisters sets those of the caller's registers that a frame's rules give.
func (w walk) recoverRegisters(caller *arch.Registers, row *ehframe.Row, frame *Frame) {
	for register := range w.convention.RegisterCount {
		if value, known := w.recoverRegister(register, &row.Columns[register], frame); known {
			caller.Set(register, value)
		}
	}
}

func (w walk) recoverRegister(register arch.Register, rule *ehframe.Rule, frame *Frame) (uint64, bool) {
	switch {
	case rule.Kind == ehframe.SameValue:
		return frame.Registers.Get(register)
	case rule.Kind != ehframe.Unspecified:
		return w.apply(rule, frame)
	case register == w.convention.StackPointer:
		return uint64(frame.CFA), true
	case w.convention.CalleeSaved.Has(register):
		return frame.Registers.Get(register)
	default:
		return 0, false
	}
}

// apply gives the value of a rule that does not depend on its own column.
func (w walk) apply(rule *ehframe.Rule, frame *Frame) (uint64, bool) {
	switch rule.Kind {
	case ehframe.IsOffset:
		return uint64(frame.CFA.Add(rule.Offset)), true
	case ehframe.SavedAtOffset:
		return w.load(frame.CFA.Add(rule.Offset))
	case ehframe.InRegister:
		if rule.Register >= uint64(w.convention.RegisterCount) {
			return 0, false
		}
		value, known := frame.Registers.Get(arch.Register(rule.Register))
		return value + uint64(rule.Offset), known
	case ehframe.IsExpression:
		return w.evaluate(rule.Expression, frame)
	case ehframe.SavedAtExpression:
		address, ok := w.evaluate(rule.Expression, frame)
		if !ok {
			return 0, false
		}
		return w.load(target.Address(address))
	case ehframe.Unspecified, ehframe.Undefined, ehframe.SameValue:
	}
	return 0, false
}

func (w walk) load(address target.Address) (uint64, bool) {
	word, err := w.img.Word(address)
	return word, err == nil
}

// evaluate runs a DWARF expression.
func (w walk) evaluate(expression []byte, frame *Frame) (result uint64, ok bool) {
	// Delve's evaluator trusts its input, and divides by zero if told to.
	defer func() {
		if recover() != nil {
			ok = false
		}
	}()
	if mayAllocateMuch(expression) {
		return 0, false
	}
	// The CFA is known when the rules for registers run, and they start with it on the stack.
	if frame.CFA != 0 {
		expression = append([]byte{byte(op.DW_OP_call_frame_cfa)}, expression...)
	}
	read := func(p []byte, address uint64) (int, error) {
		return len(p), w.img.ReadMemory(p, target.Address(address))
	}
	value, pieces, err := op.ExecuteStackProgram(w.dwarfRegisters(frame), expression, arch.WordSize, read)
	return uint64(value), err == nil && pieces == nil
}

// mayAllocateMuch looks for DW_OP_implicit_value with a length of more than one byte, because Delve's
// evaluator allocates whatever that says. A jump can reach any byte, so all are looked at.
func mayAllocateMuch(expression []byte) bool {
	const lengthContinues = 0x80
	for i := 0; i+1 < len(expression); i++ {
		if op.Opcode(expression[i]) == op.DW_OP_implicit_value && expression[i+1] >= lengthContinues {
			return true
		}
	}
	return false
}

func (w walk) dwarfRegisters(frame *Frame) op.DwarfRegisters {
	registers := op.DwarfRegisters{CFA: int64(frame.CFA)}
	// The rules for PLT stubs read the PC from this column. If that is a general register, its value wins.
	registers.AddReg(w.convention.ReturnAddressColumn, op.DwarfRegisterFromUint64(uint64(frame.PC)))
	for register := range w.convention.RegisterCount {
		if value, known := frame.Registers.Get(register); known {
			registers.AddReg(uint64(register), op.DwarfRegisterFromUint64(value))
		}
	}
	if column := w.convention.VectorWordsColumn; column != 0 && w.vectorLength != 0 {
		registers.AddReg(column, op.DwarfRegisterFromUint64(uint64(w.vectorLength/arch.WordSize)))
	}
	return registers
}
