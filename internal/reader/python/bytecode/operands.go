package bytecode

import "strings"

// Kind says what an [Expression] is.
type Kind uint8

// The kinds of expression, and what Index is for each.
const (
	// Constant indexes co_consts.
	Constant Kind = iota + 1
	// Integer is Index itself.
	Integer
	// Local and Cell index a frame's variables.
	Local
	Cell
	// Global indexes co_names, and so does Attribute, which is of its one operand.
	Global
	Attribute
	// Arithmetic applies the [Operator] Index to two operands.
	Arithmetic
	// Sequence is a list or a tuple of its operands.
	Sequence
)

// Expression is how a value is computed. A nil one is not known.
type Expression struct {
	Kind     Kind
	Index    int
	Operands []*Expression
}

// Operator is one of two operands.
type Operator int

// The operators that are told apart.
const (
	Add Operator = iota + 1
	Subtract
	Modulo
	Subscript
	// Calculation multiplies, divides or raises to a power.
	Calculation
	OtherOperator
)

// Call is one of a function. To make a function counts too, since a comprehension is called at once.
type Call struct {
	Callee    *Expression
	Arguments []*Expression
	// Keywords is the tuple of the names of the last arguments, or nil.
	Keywords *Expression
	// Unpacks says that the arguments are not known.
	Unpacks bool
}

// Variable is a Local, a Cell or a Global.
type Variable struct {
	Kind  Kind
	Index int
}

// Store is an assignment.
type Store struct {
	Variable
	Value *Expression
}

// operands models the top of the interpreter's stack, without the slots that only mark a call. Any instruction that
// is not understood empties it, and what lies below it is not known.
type operands struct {
	*Dialect
	locals   int
	stack    []*Expression
	keywords *Expression
}

func (d *Dialect) addOperands(list []Instruction, locals int) {
	isJumpedTo := map[int]bool{}
	for i := range list {
		for _, next := range list[i].Next {
			isJumpedTo[next] = isJumpedTo[next] || i+1 == len(list) || next != list[i+1].Offset
		}
	}
	o := operands{Dialect: d, locals: locals}
	for i := range list {
		inst := &list[i]
		if isJumpedTo[inst.Offset] {
			o.stack = nil
		}
		isUnderstood := o.load(inst) || o.store(inst) || o.call(inst) || o.combine(inst)
		if !isUnderstood {
			o.stack = nil
		}
	}
}

func (o *operands) push(kind Kind, index int, from ...*Expression) {
	o.stack = append(o.stack, &Expression{Kind: kind, Index: index, Operands: from})
}

func (o *operands) pop() *Expression { return o.popMany(1)[0] }

// popMany gives the values in the order in which they were pushed.
func (o *operands) popMany(count int) []*Expression {
	const most = 256
	values := make([]*Expression, min(count, most))
	known := min(len(values), len(o.stack))
	copy(values[len(values)-known:], o.stack[len(o.stack)-known:])
	o.stack = o.stack[:len(o.stack)-known]
	return values
}

// An instruction for two variables has each in a half of its argument.
const halfBits, halfMask = 4, 15

func (o *operands) load(inst *Instruction) bool {
	index := inst.argument
	switch inst.name {
	case "PUSH_NULL", "PRECALL", "NOP":
	case "LOAD_CONST":
		o.push(Constant, index)
	case "LOAD_SMALL_INT":
		o.push(Integer, index)
	case "LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW":
		o.push(Local, index)
	case "LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW":
		o.push(Local, index>>halfBits)
		o.push(Local, index&halfMask)
	case "LOAD_DEREF":
		o.push(Cell, o.cell(index))
	case "LOAD_NAME":
		o.push(Global, index)
	case "LOAD_GLOBAL":
		o.push(Global, o.withoutFlag(index, 11))
	case "LOAD_METHOD":
		o.push(Attribute, index, o.pop())
	case "LOAD_ATTR":
		o.push(Attribute, o.withoutFlag(index, 12), o.pop())
	default:
		return false
	}
	return true
}

// withoutFlag takes the version since which an argument's lowest bit says that a call follows.
func (o *operands) withoutFlag(argument, since int) int {
	if o.minor >= since {
		return argument >> 1
	}
	return argument
}

// cell allows for the versions that count cells from the end of the locals.
func (o *operands) cell(argument int) int {
	if o.minor <= 10 {
		return o.locals + argument
	}
	return argument
}

func (o *operands) store(inst *Instruction) bool {
	assign := func(kind Kind, index int) {
		inst.Stores = append(inst.Stores, Store{Variable: Variable{Kind: kind, Index: index}, Value: o.pop()})
	}
	index := inst.argument
	switch inst.name {
	case "STORE_FAST":
		assign(Local, index)
	case "STORE_FAST_STORE_FAST":
		assign(Local, index>>halfBits)
		assign(Local, index&halfMask)
	case "STORE_FAST_LOAD_FAST":
		assign(Local, index>>halfBits)
		o.push(Local, index&halfMask)
	case "STORE_DEREF":
		assign(Cell, o.cell(index))
	case "STORE_NAME", "STORE_GLOBAL":
		assign(Global, index)
	default:
		return false
	}
	return true
}

func (o *operands) call(inst *Instruction) bool {
	switch inst.name {
	case "KW_NAMES":
		o.keywords = &Expression{Kind: Constant, Index: inst.argument}
		return true
	case "CALL_KW", "CALL_FUNCTION_KW":
		o.keywords = o.pop()
		inst.Call = o.popCall(inst.argument)
	case "CALL", "CALL_FUNCTION", "CALL_METHOD":
		inst.Call = o.popCall(inst.argument)
	case "CALL_FUNCTION_EX":
		inst.Call = &Call{Unpacks: true}
		o.stack = nil
	case "MAKE_FUNCTION":
		if o.minor <= 10 {
			// The function's name lies above its code.
			o.pop()
		}
		inst.Call = &Call{Callee: o.pop(), Unpacks: true}
		o.stack = nil
	default:
		return false
	}
	o.stack = append(o.stack, nil)
	return true
}

func (o *operands) popCall(count int) *Call {
	call := &Call{Arguments: o.popMany(count), Keywords: o.keywords}
	call.Callee = o.pop()
	o.keywords = nil
	return call
}

func (o *operands) combine(inst *Instruction) bool {
	if inst.name == "BUILD_LIST" || inst.name == "BUILD_TUPLE" {
		o.push(Sequence, 0, o.popMany(inst.argument)...)
		return true
	}
	inst.Operator = operatorOf(inst)
	if inst.Operator == 0 {
		return false
	}
	o.push(Arithmetic, int(inst.Operator), o.popMany(2)...)
	return true
}

// binaryOps names the arguments of BINARY_OP as the instructions that it has replaced. The forms that assign follow.
var binaryOps = []string{
	"ADD", "AND", "FLOOR_DIVIDE", "LSHIFT", "MATRIX_MULTIPLY", "MULTIPLY", "MODULO", "OR", "POWER", "RSHIFT",
	"SUBTRACT", "TRUE_DIVIDE", "XOR",
}

// operatorOf gives 0 for an instruction that is none of two operands.
func operatorOf(inst *Instruction) Operator {
	family, name, _ := strings.Cut(inst.name, "_")
	switch {
	case family != "BINARY" && family != "INPLACE", name == "SLICE":
		return 0
	case name == "OP" && inst.argument >= 2*len(binaryOps):
		return Subscript
	case name == "OP":
		name = binaryOps[inst.argument%len(binaryOps)]
	}
	switch name {
	case "ADD":
		return Add
	case "SUBTRACT":
		return Subtract
	case "MODULO":
		return Modulo
	case "SUBSCR":
		return Subscript
	case "MULTIPLY", "MATRIX_MULTIPLY", "POWER", "TRUE_DIVIDE":
		return Calculation
	default:
		return OtherOperator
	}
}
