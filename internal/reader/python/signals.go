package python

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// The table of handlers in Modules/signalmodule.c has an entry for each signal: a flag, and then the handler.
const (
	handlerWords    = 2
	interruptSignal = 2
	lastSignal      = 64
)

// HandledSignals gives those for which a script has installed a handler. It gives false if that cannot be read.
func (r *Reader) HandledSignals() (linuxabi.SignalSet, bool) {
	if r.bound.Fields == nil {
		return 0, false
	}
	in := r.interpreter.with(r.bound.Fields)
	if r.handlers == 0 {
		r.handlers = in.findHandlers()
	}
	table := in.words(r.handlers, handlerWords*(lastSignal+1))
	if len(table) < handlerWords*(lastSignal+1) {
		return 0, false
	}
	var handled linuxabi.SignalSet
	for signal := 1; signal <= lastSignal; signal++ {
		handler := table[handlerWords*signal+1]
		switch kind := in.typeName(handler); {
		case handler == 0, kind == "NoneType", kind == "int":
			// The handler is none of Python's, or is SIG_DFL or SIG_IGN.
		case kind == "":
			return 0, false
		case signal != interruptSignal || in.nameOfMethod(handler) != "default_int_handler":
			handled |= 1 << (signal - 1)
		}
	}
	return handled, true
}

// CatchesInterrupt reports whether the function of one of a script's frames names KeyboardInterrupt.
func (r *Reader) CatchesInterrupt(script Script, frame int) bool {
	program := r.Program()
	if program == nil {
		return false
	}
	names := program.Items(program.member(script.calls[frame].code, "co_names"))
	return slices.ContainsFunc(names, func(name target.Address) bool {
		return program.Text(name) == "KeyboardInterrupt"
	})
}

// findHandlers goes by a function that clears the flag of SIGINT, and writes nothing else. It may give 0.
func (in *interpreter) findHandlers() target.Address {
	uses := slices.Concat(in.variablesUsedBy("_PyOS_InterruptOccurred"), in.variablesUsedBy("PyOS_InterruptOccurred"))
	for _, access := range uses {
		if access.MayWrite && access.Size == intSize {
			return access.At.Add(-interruptSignal * handlerWords * reader.PointerSize)
		}
	}
	return 0
}
