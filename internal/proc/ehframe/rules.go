package ehframe

import "github.com/rankscope/rankscope/internal/proc/arch"

// RuleKind is one of DWARF's register rules.
type RuleKind uint8

const (
	// Unspecified keeps a callee-saved register and loses any other.
	Unspecified RuleKind = iota
	// Undefined loses the register. For the return address, it marks the end of the stack.
	Undefined
	// SameValue keeps the register.
	SameValue
	// SavedAtOffset finds the value in memory at CFA+Offset.
	SavedAtOffset
	// IsOffset makes CFA+Offset the value.
	IsOffset
	// InRegister makes Register+Offset the value.
	InRegister
	// SavedAtExpression finds the value in memory at the result of Expression.
	SavedAtExpression
	// IsExpression makes that result the value.
	IsExpression
)

// Rule says how to recover one of the caller's registers, or the CFA.
type Rule struct {
	Kind       RuleKind
	Register   uint64
	Offset     int64
	Expression []byte
}

// columnCount leaves room for a return address that is no general register.
const columnCount = uint64(arch.MaxRegisters) + 1

// Row holds the rules for one address.
type Row struct {
	// CFA gives the canonical frame address: the stack pointer before the call that made the frame.
	CFA Rule
	// Columns is indexed by DWARF's register numbers.
	Columns [columnCount]Rule
}
