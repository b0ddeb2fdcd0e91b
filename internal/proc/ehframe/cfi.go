package ehframe

// Call frame instructions, from DWARF 5 section 6.4.2. The first three carry an
// operand in their low six bits.
const (
	opAdvanceLoc        = 0x40
	opOffset            = 0x80
	opRestore           = 0xc0
	opNop               = 0x00
	opSetLoc            = 0x01
	opAdvanceLoc1       = 0x02
	opAdvanceLoc2       = 0x03
	opAdvanceLoc4       = 0x04
	opOffsetExtended    = 0x05
	opRestoreExtended   = 0x06
	opUndefined         = 0x07
	opSameValue         = 0x08
	opRegister          = 0x09
	opRememberState     = 0x0a
	opRestoreState      = 0x0b
	opDefCFA            = 0x0c
	opDefCFARegister    = 0x0d
	opDefCFAOffset      = 0x0e
	opDefCFAExpression  = 0x0f
	opExpression        = 0x10
	opOffsetExtendedSF  = 0x11
	opDefCFASF          = 0x12
	opDefCFAOffsetSF    = 0x13
	opValOffset         = 0x14
	opValOffsetSF       = 0x15
	opValExpression     = 0x16
	opNegateRAStatePC   = 0x2c
	opNegateRAState     = 0x2d
	opGNUArgsSize       = 0x2e
	opGNUNegativeOffset = 0x2f
)

const operandMask = 0x3f

// maxRemembered bounds the stack of rows, which damage could grow without end.
const maxRemembered = 64

// interpreter runs call frame instructions.
type interpreter struct {
	common commonEntry
	// location is the address from which row holds.
	location uint64
	row      Row
	// initial is the row that the common entry's instructions have made.
	initial    Row
	remembered []Row
}

// rowAt runs a function's instructions up to an address.
func (f functionEntry) rowAt(address uint64) (Row, error) {
	in := interpreter{common: f.common, location: f.start}
	if !in.run(f.common.instructions, address) {
		return Row{}, errDamaged
	}
	in.initial = in.row
	if !in.run(f.instructions, address) {
		return Row{}, errDamaged
	}
	return in.row, nil
}

func (in *interpreter) run(program buffer, address uint64) bool {
	for len(program.data) > 0 && in.location <= address {
		if !in.execute(&program) || program.failed {
			return false
		}
	}
	return true
}

// execute runs one instruction, and reports whether it was valid.
func (in *interpreter) execute(b *buffer) bool {
	op := b.byte()
	operand := uint64(op & operandMask)
	if op > operandMask {
		op &^= operandMask
	}
	switch op {
	case opNop:
	case opNegateRAState, opNegateRAStatePC: // The unwinder drops a signature from every return address.
	case opGNUArgsSize: // Only exceptions need it.
		b.unsigned()
	case opAdvanceLoc:
		in.advance(operand)
	case opAdvanceLoc1:
		in.advance(b.fixed(1))
	case opAdvanceLoc2:
		in.advance(b.fixed(2))
	case opAdvanceLoc4:
		in.advance(b.fixed(4))
	case opSetLoc:
		in.location = b.pointer(in.common.pointerEncoding)
	case opOffset:
		in.set(operand, in.offsetRule(SavedAtOffset, int64(b.unsigned())))
	case opRestore:
		in.restore(operand)
	case opRestoreExtended:
		in.restore(b.unsigned())
	case opRememberState:
		in.remembered = append(in.remembered, in.row)
		return len(in.remembered) <= maxRemembered
	case opRestoreState:
		return in.restoreState()
	default:
		return in.defineCFA(op, b) || in.defineColumn(op, b)
	}
	return true
}

// defineCFA reports whether an instruction is one of those for the CFA.
func (in *interpreter) defineCFA(op byte, b *buffer) bool {
	cfa := &in.row.CFA
	switch op {
	case opDefCFA:
		register := b.unsigned()
		*cfa = Rule{Kind: InRegister, Register: register, Offset: int64(b.unsigned())}
	case opDefCFASF:
		register := b.unsigned()
		*cfa = Rule{Kind: InRegister, Register: register, Offset: b.signed() * in.common.dataAlignment}
	case opDefCFARegister:
		cfa.Kind = InRegister
		cfa.Register = b.unsigned()
	case opDefCFAOffset:
		cfa.Offset = int64(b.unsigned())
	case opDefCFAOffsetSF:
		cfa.Offset = b.signed() * in.common.dataAlignment
	case opDefCFAExpression:
		*cfa = Rule{Kind: IsExpression, Expression: b.block().data}
	default:
		return false
	}
	return true
}

// defineColumn reports whether an instruction is one of those that name a column and give it a rule.
func (in *interpreter) defineColumn(op byte, b *buffer) bool {
	column := b.unsigned()
	switch op {
	case opOffsetExtended:
		in.set(column, in.offsetRule(SavedAtOffset, int64(b.unsigned())))
	case opOffsetExtendedSF:
		in.set(column, in.offsetRule(SavedAtOffset, b.signed()))
	case opGNUNegativeOffset:
		in.set(column, in.offsetRule(SavedAtOffset, -int64(b.unsigned())))
	case opValOffset:
		in.set(column, in.offsetRule(IsOffset, int64(b.unsigned())))
	case opValOffsetSF:
		in.set(column, in.offsetRule(IsOffset, b.signed()))
	case opUndefined:
		in.set(column, Rule{Kind: Undefined})
	case opSameValue:
		in.set(column, Rule{Kind: SameValue})
	case opRegister:
		in.set(column, Rule{Kind: InRegister, Register: b.unsigned()})
	case opExpression:
		in.set(column, Rule{Kind: SavedAtExpression, Expression: b.block().data})
	case opValExpression:
		in.set(column, Rule{Kind: IsExpression, Expression: b.block().data})
	default:
		return false
	}
	return true
}

func (in *interpreter) advance(factor uint64) { in.location += factor * in.common.codeAlignment }

func (in *interpreter) offsetRule(kind RuleKind, factor int64) Rule {
	return Rule{Kind: kind, Offset: factor * in.common.dataAlignment}
}

// set ignores the vector registers, which no reader needs.
func (in *interpreter) set(column uint64, rule Rule) {
	if column < columnCount {
		in.row.Columns[column] = rule
	}
}

func (in *interpreter) restore(column uint64) {
	if column < columnCount {
		in.row.Columns[column] = in.initial.Columns[column]
	}
}

func (in *interpreter) restoreState() bool {
	last := len(in.remembered) - 1
	if last < 0 {
		return false
	}
	in.row = in.remembered[last]
	in.remembered = in.remembered[:last]
	return true
}
