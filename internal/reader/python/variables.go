package python

// This file finds the variables of a script's frames, for those who print them.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/values"
	"github.com/rankscope/rankscope/pkg/target"
)

// Scope is one frame of a script.
type Scope struct {
	program *Program
	call    sourceFrame
}

// Scope takes the index of one of the script's frames.
func (p *Program) Scope(script Script, frame int) Scope {
	return Scope{program: p, call: script.calls[frame]}
}

// binding is a name, and its object. That is 0 if nothing has been assigned.
type binding struct {
	program    *Program
	name       string
	object     target.Address
	isArgument bool
	place      string
}

func (s Scope) isModule() bool { return s.call.Function == "<module>" }

// locals has each name once, though an argument that an inner function uses has two slots until 3.10.
func (s Scope) locals() []binding {
	p := s.program
	code := s.call.code
	arguments := p.count(code, "co_argcount") + p.count(code, "co_kwonlyargcount")
	var locals []binding
	for index, name := range p.variableNames(code) {
		local := binding{program: p, name: p.Text(name), isArgument: index < arguments, place: "local"}
		if local.isArgument {
			local.place = "argument"
		}
		local.object = p.Variable(Activation{Variables: s.call.slots}, index)
		if p.TypeName(local.object) == "cell" {
			local.object = p.Contents(local.object)
		}
		earlier := slices.IndexFunc(locals, func(other binding) bool { return other.name == local.name })
		switch {
		// The variable of a comprehension hides a module's only while that runs.
		case local.object == 0 && (earlier >= 0 || s.isModule()):
		case earlier >= 0:
			locals[earlier].object = local.object
		default:
			locals = append(locals, local)
		}
	}
	return locals
}

// globals leaves out what the module has imported and defined, and Python's own names.
func (s Scope) globals() []binding {
	p := s.program
	var globals []binding
	for key, object := range p.Entries(s.call.globals) {
		name := p.Text(key)
		typeName := p.TypeName(object)
		isCode := p.IsClass(object) || typeName == "module" || strings.Contains(typeName, "function")
		if !isCode && !strings.HasPrefix(name, "__") {
			globals = append(globals, binding{program: p, name: name, object: object})
		}
	}
	return globals
}

// Variables reads the arguments and then the locals, up to a number. It also says how many there are.
func (s Scope) Variables(most int) (variables []values.Variable, count int) {
	bindings := slices.DeleteFunc(s.locals(), func(local binding) bool { return local.object == 0 })
	if s.isModule() {
		bindings = append(bindings, s.globals()...)
	}
	for _, local := range bindings[:min(len(bindings), most)] {
		answer := s.program.answer(local.object, values.ListLimits())
		variables = append(variables, values.Variable{Name: local.name, IsArgument: local.isArgument, Answer: answer})
	}
	return variables, len(bindings)
}

// Find looks among the function's own variables.
func (s Scope) Find(name expression.Name) (values.Found, bool) {
	for _, local := range s.locals() {
		if name.IsPlain() && local.name == name.Last() {
			return local, true
		}
	}
	return nil, false
}

// FindGlobal looks among those of the function's module.
func (s Scope) FindGlobal(name expression.Name) (values.Found, bool) {
	object := s.program.Lookup(s.call.globals, name.Last())
	if object == 0 || len(name.Path) > 1 || name.File != "" {
		return nil, false
	}
	return binding{program: s.program, name: name.Last(), object: object, place: "global"}, true
}

func (b binding) Place() string { return b.place }

func (b binding) Answer(steps []expression.Step, resolve values.Resolver) values.Answer {
	object, err := b.follow(steps, resolve)
	if err != nil {
		return values.Failed(err)
	}
	return b.program.answer(object, values.PrintLimits())
}

func (b binding) Integer(steps []expression.Step, resolve values.Resolver) (int64, error) {
	object, err := b.follow(steps, resolve)
	if err != nil {
		return 0, err
	}
	number, isSmall := b.program.Integer(object)
	if !isSmall {
		return 0, values.ErrorNotFound("an index must be a small int")
	}
	return number, nil
}

func (b binding) follow(steps []expression.Step, resolve values.Resolver) (target.Address, error) {
	object := b.object
	if object == 0 {
		return 0, values.ErrorNotFound("nothing has been assigned to it")
	}
	for _, step := range steps {
		var err error
		switch {
		case step.Kind == expression.Member:
			object, err = b.program.attribute(object, step.Member)
		case step.Kind == expression.Dereference:
			err = values.ErrorNotFound("Python has no pointers")
		case step.InParentheses:
			err = values.ErrCall
		case len(step.Indices) > 1:
			err = errors.New("only one index can be read in each pair of brackets")
		default:
			object, err = b.program.item(object, step.Indices[0], resolve)
		}
		if err != nil {
			return 0, err
		}
	}
	return object, nil
}

func (p *Program) attribute(object target.Address, name string) (target.Address, error) {
	variables := p.ModuleDict(object)
	if variables == 0 {
		return 0, fmt.Errorf("only the attributes of a module can be read, and not those of the type %s",
			p.TypeName(object))
	}
	return p.entry(variables, func(key target.Address) bool { return p.Text(key) == name })
}

func (p *Program) item(object target.Address, index expression.Index, resolve values.Resolver) (target.Address, error) {
	typeName := p.builtInTypeName(object)
	if typeName == "dict" && index.Key != nil {
		return p.entry(object, func(key target.Address) bool {
			return p.TypeName(key) == "str" && p.Text(key) == *index.Key
		})
	}
	position, err := resolve.Index(index)
	if err != nil {
		return 0, err
	}
	if typeName == "dict" {
		return p.entry(object, func(key target.Address) bool {
			number, isSmall := p.Integer(key)
			return isSmall && number == position
		})
	}
	if typeName != "list" && typeName != "tuple" {
		return 0, fmt.Errorf("the items of the type %s cannot be read", p.TypeName(object))
	}
	length := p.in.At(object).Int64(p.in.fields.Sized.Size)
	if position < -length || position >= length {
		return 0, values.ErrorNotFound(fmt.Sprintf("the %s has the length %d", typeName, length))
	}
	return p.itemAt(object, (position+length)%length), nil
}

// entry says that a key is not there only if it has seen all.
func (p *Program) entry(dict target.Address, fits func(key target.Address) bool) (target.Address, error) {
	seen := 0
	for key, object := range p.Entries(dict) {
		if fits(key) {
			return object, nil
		}
		seen++
	}
	if seen < p.Length(dict) {
		return 0, errors.New("only a part of the dictionary can be read")
	}
	return 0, values.ErrorNotFound("it has no such entry")
}
