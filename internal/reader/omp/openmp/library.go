package openmp

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// IsRuntime reports whether a module is an OpenMP runtime, and nothing else.
func IsRuntime(module *image.Module) bool {
	isLibrary := module != nil && !module.IsExecutable()
	return isLibrary && module.Exports("omp_get_thread_num") && module.Exports("omp_get_level") &&
		!passesOnLibgomp(module)
}

// Library reads facts out of a runtime's exported functions, which outlast stripping.
type Library struct {
	Image  *image.Image
	Module *image.Module
}

// Code gives the instructions of a function. There are none if the library lacks it.
func (l Library) Code(function string) arch.Code {
	symbol, _ := l.Module.Lookup(function)
	return symbol.Code()
}

// Globals lists the library's own variables that a function uses, nearest first.
// Tiny functions show in this way where a stripped runtime keeps them.
func (l Library) Globals(function string) []arch.Access {
	const maxInstructions = 120
	symbol, ok := l.Module.Lookup(function)
	if !ok {
		return nil
	}
	var found []arch.Access
	for access := range l.Image.Analyser().LookAhead(symbol.Address, arch.Registers{}, maxInstructions) {
		repeated := slices.ContainsFunc(found, func(other arch.Access) bool { return other.At == access.At })
		if !repeated && l.isOwnVariable(access) {
			found = append(found, access)
		}
	}
	return found
}

func (l Library) isOwnVariable(access arch.Access) bool {
	if access.Kind == arch.CallThrough || l.Image.ModuleAt(access.At) != l.Module {
		return false
	}
	file, _ := l.Module.File()
	return !file.InGOT(l.Module.FileAddress(access.At))
}

// FirstGlobal is the first of [Library.Globals], or the zero Access.
func (l Library) FirstGlobal(function string) arch.Access {
	if globals := l.Globals(function); len(globals) > 0 {
		return globals[0]
	}
	return arch.Access{}
}

// UsesField reports whether a function uses a member at an offset, in whichever structure.
func (l Library) UsesField(function string, offset int64) bool {
	for used := range l.Image.Analyser().FieldsUsed(l.Code(function)) {
		if used == offset {
			return true
		}
	}
	return false
}

// Version finds the value of _OPENMP after a label among the library's constant texts, or gives 0.
func (l Library) Version(label string) int {
	file, err := l.Module.File()
	if err != nil {
		return 0
	}
	return versionAfter(file.ReadOnlyData(), label)
}

// versionDate allows a few characters before the date, as in "5.0 (201611)".
var versionDate = regexp.MustCompile(`^[^\x00]{0,8}?(\d{6})`)

func versionAfter(texts []byte, label string) int {
	const maxLength = 32
	_, rest, _ := bytes.Cut(texts, []byte(label))
	match := versionDate.FindSubmatch(rest[:min(len(rest), maxLength)])
	if match == nil {
		return 0
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version
}
