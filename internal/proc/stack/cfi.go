package stack

import "github.com/rankscope/rankscope/internal/proc/arch/amd64"

const returnAddressColumn = uint64(amd64.RegisterCount)

type ruleKind uint8

const (
	// unspecified keeps a callee-saved register and loses any other.
	unspecified ruleKind = iota
	undefined
	sameValue
	savedAtOffset
	isOffset
	inRegister
	savedAtExpression
	isExpression
)

// rule says how to recover one of the caller's registers, or the CFA.
type rule struct {
	kind       ruleKind
	register   uint64
	offset     int64
	expression []byte
}

// row holds the rules for one address.
type row struct {
	cfa     rule
	columns [returnAddressColumn + 1]rule
}

// Call frame instructions, from DWARF 5 section 6.4.2. The first three carry an
// operand in their low six bits.
const (
	opAdvanceLoc       = 0x40
	opOffset           = 0x80
	opRestore          = 0xc0
	opNop              = 0x00
	opSetLoc           = 0x01
	opAdvanceLoc1      = 0x02
	opAdvanceLoc2      = 0x03
	opAdvanceLoc4      = 0x04
	opOffsetExtended   = 0x05
	opRestoreExtended  = 0x06
	opUndefined        = 0x07
	opSameValue        = 0x08
	opRegister         = 0x09
	opRememberState    = 0x0a
	opRestoreState     = 0x0b
	opDefCFA           = 0x0c
	opDefCFARegister   = 0x0d
	opDefCFAOffset     = 0x0e
	opDefCFAExpression = 0x0f
	opExpression       = 0x10
	opOffsetExtendedSF = 0x11
	opDefCFASF         = 0x12
	opDefCFAOffsetSF   = 0x13
	opValOffset        = 0x14
	opValOffsetSF      = 0x15
	opValExpression    = 0x16
	opGNUArgsSize      = 0x2e
	opGNUNegativeOff   = 0x2f
)

const maxRemembered = 64

type interpreter struct {
	commonEntry
	row
	initial    row
	remembered []row
	location   uint64
}

// rulesAt runs a function's instructions up to an address.
func (f functionEntry) rulesAt(address uint64) (row, error) {
	in := interpreter{commonEntry: f.common, location: f.start}
	for _, program := range []buffer{f.common.instructions, f.instructions} {
		in.initial = in.row
		for len(program.data) > 0 && in.location <= address {
			if !in.execute(&program) || program.failed {
				return row{}, errDamaged
			}
		}
	}
	return in.row, nil
}

// set ignores the vector registers, which no reader needs.
func (in *interpreter) set(column uint64, r rule) {
	if column < uint64(len(in.columns)) {
		in.columns[column] = r
	}
}

func (in *interpreter) restore(column uint64) {
	if column < uint64(len(in.columns)) {
		in.columns[column] = in.initial.columns[column]
	}
}

func (in *interpreter) execute(b *buffer) bool {
	scaled := func(kind ruleKind, factor int64) rule { return rule{kind: kind, offset: factor * in.dataAlignment} }
	op := b.byte()
	operand := uint64(op & 0x3f)
	if op >= opAdvanceLoc {
		op &^= 0x3f
	}
	switch op {
	case opNop:
	case opAdvanceLoc:
		in.location += operand * in.codeAlignment
	case opAdvanceLoc1, opAdvanceLoc2, opAdvanceLoc4:
		in.location += b.fixed(1<<(op-opAdvanceLoc1)) * in.codeAlignment
	case opSetLoc:
		in.location = b.pointer(in.pointerEncoding)
	case opOffset:
		in.set(operand, scaled(savedAtOffset, int64(b.unsigned())))
	case opOffsetExtended:
		in.set(b.unsigned(), scaled(savedAtOffset, int64(b.unsigned())))
	case opOffsetExtendedSF:
		in.set(b.unsigned(), scaled(savedAtOffset, b.signed()))
	case opGNUNegativeOff:
		in.set(b.unsigned(), scaled(savedAtOffset, -int64(b.unsigned())))
	case opValOffset:
		in.set(b.unsigned(), scaled(isOffset, int64(b.unsigned())))
	case opValOffsetSF:
		in.set(b.unsigned(), scaled(isOffset, b.signed()))
	case opRestore:
		in.restore(operand)
	case opRestoreExtended:
		in.restore(b.unsigned())
	case opUndefined:
		in.set(b.unsigned(), rule{kind: undefined})
	case opSameValue:
		in.set(b.unsigned(), rule{kind: sameValue})
	case opRegister:
		in.set(b.unsigned(), rule{kind: inRegister, register: b.unsigned()})
	case opExpression:
		in.set(b.unsigned(), rule{kind: savedAtExpression, expression: b.block().data})
	case opValExpression:
		in.set(b.unsigned(), rule{kind: isExpression, expression: b.block().data})
	case opRememberState:
		in.remembered = append(in.remembered, in.row)
		return len(in.remembered) <= maxRemembered
	case opRestoreState:
		last := len(in.remembered) - 1
		if last < 0 {
			return false
		}
		in.row, in.remembered = in.remembered[last], in.remembered[:last]
	case opDefCFA:
		in.cfa = rule{kind: inRegister, register: b.unsigned(), offset: int64(b.unsigned())}
	case opDefCFASF:
		in.cfa = rule{kind: inRegister, register: b.unsigned(), offset: b.signed() * in.dataAlignment}
	case opDefCFARegister:
		in.cfa.kind, in.cfa.register = inRegister, b.unsigned()
	case opDefCFAOffset:
		in.cfa.offset = int64(b.unsigned())
	case opDefCFAOffsetSF:
		in.cfa.offset = b.signed() * in.dataAlignment
	case opDefCFAExpression:
		in.cfa = rule{kind: isExpression, expression: b.block().data}
	case opGNUArgsSize:
		b.unsigned()
	default:
		return false
	}
	return true
}
