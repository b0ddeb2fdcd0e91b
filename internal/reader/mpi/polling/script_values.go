package polling

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/internal/reader/python/bytecode"
	"github.com/rankscope/rankscope/pkg/target"
)

// evaluation works out expressions from the objects that a script has now.
type evaluation struct {
	*script
	// stores has the values that a loop assigns to variables, whose present ones then do not count.
	stores map[bytecode.Variable][]*bytecode.Expression
	// nesting counts the assignments that have been followed.
	nesting int
}

type namespaceKey struct {
	dict target.Address
	name string
}

func (l *scriptLook) lookUp(dict target.Address, name string) target.Address {
	key := namespaceKey{dict: dict, name: name}
	object, known := l.namespaces[key]
	if !known {
		object = l.Lookup(dict, name)
		l.namespaces[key] = object
	}
	return object
}

func element(objects []target.Address, index int) target.Address {
	if index < 0 || index >= len(objects) {
		return 0
	}
	return objects[index]
}

func (s *script) nameOf(x *bytecode.Expression) string {
	return s.look.Text(element(s.code.Names, x.Index))
}

// assigned replaces a variable that the loop sets by its one value. It gives nil if there are several.
func (e evaluation) assigned(x *bytecode.Expression) (evaluation, *bytecode.Expression) {
	const deepest = 4
	for x != nil {
		values := e.stores[bytecode.Variable{Kind: x.Kind, Index: x.Index}]
		if len(values) == 0 {
			break
		}
		e.nesting++
		if len(values) > 1 || e.nesting > deepest {
			return e, nil
		}
		x = values[0]
	}
	return e, x
}

// object gives 0 for a value that is not known, or does not exist yet.
func (e evaluation) object(x *bytecode.Expression) target.Address {
	e, x = e.assigned(x)
	if x == nil {
		return 0
	}
	switch x.Kind {
	case bytecode.Constant:
		return element(e.code.Constants, x.Index)
	case bytecode.Local, bytecode.Cell:
		return e.variable(bytecode.Variable{Kind: x.Kind, Index: x.Index})
	case bytecode.Global:
		return e.look.lookUp(e.globals, e.nameOf(x))
	case bytecode.Attribute:
		return e.look.attribute(e.object(x.Operands[0]), e.nameOf(x))
	case bytecode.Arithmetic:
		index, known := e.integer(x.Operands[1])
		if !known || bytecode.Operator(x.Index) != bytecode.Subscript {
			return 0
		}
		return element(e.look.Items(e.object(x.Operands[0])), int(index))
	default:
		return 0
	}
}

// attribute finds one of a module or of a class. Those of an instance are not read.
func (l *scriptLook) attribute(object target.Address, name string) target.Address {
	if dict := l.ModuleDict(object); dict != 0 {
		return l.lookUp(dict, name)
	}
	for _, class := range l.Classes(object) {
		if found := l.lookUp(class.Dict, name); found != 0 {
			return found
		}
	}
	return 0
}

func (e evaluation) integer(x *bytecode.Expression) (int64, bool) {
	e, x = e.assigned(x)
	switch {
	case x == nil:
		return 0, false
	case x.Kind == bytecode.Integer:
		return int64(x.Index), true
	case x.Kind == bytecode.Arithmetic && bytecode.Operator(x.Index) != bytecode.Subscript:
		return e.calculate(x)
	default:
		return e.look.Integer(e.object(x))
	}
}

// calculate knows what it takes to name a neighbour.
func (e evaluation) calculate(x *bytecode.Expression) (int64, bool) {
	left, leftKnown := e.integer(x.Operands[0])
	right, rightKnown := e.integer(x.Operands[1])
	operator := bytecode.Operator(x.Index)
	switch {
	case !leftKnown || !rightKnown:
		return 0, false
	case operator == bytecode.Add:
		return left + right, true
	case operator == bytecode.Subtract:
		return left - right, true
	case operator == bytecode.Modulo && right > 0:
		return (left%right + right) % right, true
	default:
		return 0, false
	}
}

// objects gives the items of a list or a tuple, or nil.
func (e evaluation) objects(x *bytecode.Expression) []target.Address {
	e, x = e.assigned(x)
	if x == nil || x.Kind != bytecode.Sequence {
		return e.look.Items(e.object(x))
	}
	var items []target.Address
	for _, operand := range x.Operands {
		items = append(items, e.object(operand))
	}
	return items
}

// argument finds one by its position or its keyword. It reports whether the call gives it.
func (e evaluation) argument(call *bytecode.Call, position int, keyword string) (*bytecode.Expression, bool) {
	keywords := e.look.Items(e.object(call.Keywords))
	positional := len(call.Arguments) - len(keywords)
	switch {
	case call.Unpacks || positional < 0:
		return nil, true
	case position < positional:
		return call.Arguments[position], true
	}
	i := slices.IndexFunc(keywords, func(name target.Address) bool { return e.look.Text(name) == keyword })
	if i < 0 {
		return nil, false
	}
	return call.Arguments[positional+i], true
}

// bind gives the variables that a function would have, if it were called now.
func (e evaluation) bind(callee *scriptCallee, call *bytecode.Call, code *python.Code) variables {
	return func(v bytecode.Variable) target.Address {
		position := v.Index
		if callee.Self != 0 {
			position--
		}
		switch {
		case v.Index >= len(code.Parameters):
			firstOfClosure := code.Variables - len(callee.Closure)
			return e.look.Contents(element(callee.Closure, v.Index-firstOfClosure))
		case position < 0:
			return callee.Self
		default:
			given, _ := e.argument(call, position, code.Parameters[v.Index])
			return e.object(given)
		}
	}
}
