package python

// This file shows the arguments and dictionaries of a library to the reader that knows that library.

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// Globals gives the dictionary of the module that a frame runs.
func (s Script) Globals(frame int) target.Address { return s.calls[frame].globals }

// Argument gives what a frame's parameter holds now, or 0 if that is not known.
// isDeclared is false if the function has no such parameter.
func (p *Program) Argument(script Script, frame int, name string) (object target.Address, isDeclared bool) {
	call := script.calls[frame]
	names := p.variableNames(call.code)
	count := p.count(call.code, "co_argcount") + p.count(call.code, "co_kwonlyargcount")
	isNamed := func(variable target.Address) bool { return p.Text(variable) == name }
	index := slices.IndexFunc(names[:min(len(names), count)], isNamed)
	if index < 0 {
		return 0, len(names) == 0
	}
	object = p.Variable(Activation{Variables: call.slots}, index)
	if p.TypeName(object) == "cell" {
		return p.Contents(object), true
	}
	return object, true
}

// Entries ranges over the first few thousand keys and values of a dictionary.
func (p *Program) Entries(dict target.Address) iter.Seq2[target.Address, target.Address] {
	return p.in.items(dict)
}

// Length counts the entries of a dictionary.
func (p *Program) Length(dict target.Address) int {
	if p.TypeName(dict) != "dict" {
		return 0
	}
	// ma_used is the first member in every release.
	return int(p.word(p.Body(dict), 0))
}
