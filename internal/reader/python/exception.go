package python

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Exception is one that has been raised.
type Exception struct {
	Type string
	// Message is the start of its arguments, as far as they are strings and numbers.
	Message string
	// Traceback has the places that it has passed, innermost first.
	Traceback []elffile.Location
}

// uncaughtException reads sys.last_value, which lasts until the interpreter clears its modules. What is left of an
// exception after that cannot be told from the remains of those that were caught, so it is not looked for.
func (in *interpreter) uncaughtException() Exception {
	if initialized, _ := in.valueOf("Py_IsInitialized"); initialized == 0 {
		return Exception{}
	}
	object := in.lastValue()
	if !in.hasLeftScript(in.At(object).Pointer(in.fields.Exception.Traceback)) {
		return Exception{}
	}
	return in.exception(object)
}

// hasLeftScript takes a traceback's outermost entry. Debuggers and test runners set sys.last_value too, but to an
// exception that has not left the script's outermost frame.
func (in *interpreter) hasLeftScript(entry target.Address) bool {
	call := in.frameOfTraceback(entry)
	source, _ := in.location(call)
	// Since 3.13 sys.exit(1) ends the interpreter as an exception does, so the frame must not have gone on.
	wentOn := in.generation >= python313 && call.position != in.positionOfTraceback(entry)
	return source.Function == "_run_module_as_main" || source.Function == "<module>" && !wentOn
}

// Handled gives the exception that a thread handles now, in `except`, `finally` or the end of a `with` block.
// It is zero if there is none.
func (r *Reader) Handled(script Script) Exception {
	if script.state == 0 || !r.bound.Fields.Thread.Handling.Present {
		return Exception{}
	}
	in := r.interpreter.with(r.bound.Fields)
	return in.exception(in.At(script.state).Follow(in.fields.Thread.Handling).Pointer(in.fields.Handling.Exception))
}

// exception gives zero for an object that has no traceback.
func (in *interpreter) exception(object target.Address) Exception {
	f := in.fields.Exception
	traceback := in.traceback(in.At(object).Pointer(f.Traceback))
	if len(traceback) == 0 {
		return Exception{}
	}
	return Exception{
		Type:      printable(in.typeName(object)),
		Message:   in.message(in.tuple(in.At(object).Pointer(f.Arguments))),
		Traceback: traceback,
	}
}

// lastValue searches the main interpreter's state for the dictionary of sys, whose place changes with every release.
func (in *interpreter) lastValue() target.Address {
	const searchedWords = 2048
	state, _ := in.valueOf("PyInterpreterState_Main")
	dictType := in.addressOf("PyDict_Type")
	for _, member := range in.words(target.Address(state), searchedWords) {
		if member == 0 || !in.hasType(member, dictType) || in.valueIn(member, "__excepthook__") == 0 {
			continue
		}
		// The interpreter also keeps a copy of the dictionary as it was at the start.
		if value := in.valueIn(member, "last_value"); value != 0 {
			return value
		}
	}
	return 0
}

func (in *interpreter) traceback(entry target.Address) []elffile.Location {
	f := in.fields
	var places []elffile.Location
	for len(places) < 2*maxDepth && in.typeName(entry) == "traceback" {
		call := in.frameOfTraceback(entry)
		call.position = in.positionOfTraceback(entry)
		source, hasCode := in.location(call)
		if !hasCode {
			return nil
		}
		places = append(places, source.Location)
		entry = in.At(entry).Pointer(f.Traceback.Inner)
	}
	slices.Reverse(places)
	return places
}

// frameOfTraceback gives the frame as it is now. It may have gone on, as through a `finally`.
func (in *interpreter) frameOfTraceback(entry target.Address) frame {
	f := in.fields
	record := in.At(entry).Follow(f.Traceback.Frame)
	if f.FrameObject.Frame.Present {
		record = record.Follow(f.FrameObject.Frame)
	}
	return in.frame(record)
}

func (in *interpreter) positionOfTraceback(entry target.Address) int64 {
	return int64(in.At(entry).Int32(in.fields.Traceback.Position))
}

func (in *interpreter) message(arguments []target.Address) string {
	var parts []string
	for _, argument := range arguments {
		part := in.text(argument)
		if number, isNumber := in.integer(argument); isNumber {
			part = strconv.FormatInt(number, 10)
		}
		if part == "" {
			break
		}
		parts = append(parts, part)
	}
	return printable(strings.Join(parts, ", "))
}

// printable keeps a short start of a text's first line. A message may quote any amount of the program's data.
func printable(text string) string {
	const mostCharacters = 120
	characters := []rune(text)
	end := slices.IndexFunc(characters, func(character rune) bool { return !unicode.IsPrint(character) })
	if end < 0 {
		end = len(characters)
	}
	end = min(end, mostCharacters)
	if end == len(characters) {
		return string(characters)
	}
	return string(characters[:end]) + "..."
}
