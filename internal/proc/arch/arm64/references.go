package arm64

// This file finds the fixed addresses that code names.

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// References implements [arch.AccessorAnalyser].
func (a analyser) References(code arch.Code) iter.Seq[arch.Reference] {
	return func(yield func(arch.Reference) bool) {
		for step := range a.trace(code) {
			if reference, ok := step.reference(); ok && !yield(reference) {
				return
			}
		}
	}
}

func (t traced) reference() (arch.Reference, bool) {
	switch {
	case t.destination != 0:
		return arch.Reference{Kind: arch.BranchedTo, Address: t.destination}, true
	case t.place.isFixed():
		return arch.Reference{Kind: arch.ValueCopied, Address: target.Address(t.place.offset)}, true
	case t.value.kind == static && (t.op == add || t.makes == wholeAddress):
		return arch.Reference{Kind: arch.AddressTaken, Address: target.Address(t.value.offset)}, true
	default:
		return arch.Reference{}, false
	}
}

// FirstAddressTaken implements [arch.AccessorAnalyser].
func (a analyser) FirstAddressTaken(function arch.Code) target.Address {
	for reference := range a.References(function) {
		if reference.Kind == arch.AddressTaken {
			return reference.Address
		}
	}
	return 0
}

// PossibleOperands implements [arch.AccessorAnalyser].
func (a analyser) PossibleOperands(text []byte, start target.Address) iter.Seq2[target.Address, bool] {
	decode := func(address target.Address) (*instruction, bool) {
		return decodeWord(field(binary.LittleEndian.Uint32(text[address-start:])), address)
	}
	code := arch.Code{Start: start, Size: int64(len(text) &^ (instructionSize - 1))}
	return func(yield func(target.Address, bool) bool) {
		for step := range a.traceWith(decode, code) {
			reference, ok := step.reference()
			isOperand := ok && reference.Kind != arch.BranchedTo
			if isOperand && !yield(reference.Address, reference.Kind == arch.AddressTaken) {
				return
			}
		}
	}
}

// MayMention implements [arch.AccessorAnalyser]. It takes any page together with any offset that the code has.
func (a analyser) MayMention(code arch.Code, addresses ...target.Address) bool {
	text := make([]byte, code.Size)
	if a.memory.ReadMemory(text, code.Start) != nil {
		return true
	}
	// A direct branch, adr and a literal have a whole address.
	parts := map[target.Address]bool{}
	for address, word := range wordsOf(text, code.Start) {
		inst, ok := decodeWord(word, address)
		if !ok {
			continue
		}
		parts[inst.destination] = true
		for _, o := range inst.operands() {
			parts[target.Address(o.constant)] = true
		}
	}
	return slices.ContainsFunc(addresses, func(address target.Address) bool {
		return address != 0 && (parts[address] || parts[address&^(pageSize-1)] && parts[address%pageSize])
	})
}

// operands lists the inputs, and the parts of the address.
func (i *instruction) operands() []operand {
	if i.memory == nil {
		return i.inputs
	}
	return slices.Concat(i.inputs, []operand{i.memory.base, i.memory.offset})
}
