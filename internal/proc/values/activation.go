package values

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Thread reads the variables of one thread, during one stop.
type Thread struct {
	img   *image.Image
	trace stack.Trace
	// activations has those that have been asked for, by the index of their frame.
	activations map[int]*activation
	// steps counts the operations of the stack machine since an answer was begun.
	steps int
}

// NewThread reads nothing yet.
func NewThread(img *image.Image, trace stack.Trace) *Thread {
	return &Thread{img: img, trace: trace, activations: map[int]*activation{}}
}

// activation is the setting in which a location is worked out: a running function, or for a global just its module.
type activation struct {
	*Thread
	module *image.Module
	// function is nil for a global, and for code without debug information.
	function *debuginfo.Entry
	// position is the file's own address of the instruction that is running.
	position uint64
	// index is that of the frame. A function that has ended by a tail call has no frame, and the index of its caller's.
	index    int
	hasFrame bool
	// entry is nil until the call that has entered the function is needed.
	entry *entry
}

// treeOf gives nil for a module without debug information, and for a closed one.
func treeOf(module *image.Module) *debuginfo.Tree {
	if module == nil || module.IsClosed() && !module.IsExecutable() {
		return nil
	}
	file, err := module.File()
	if err != nil {
		return nil
	}
	return file.Tree()
}

func (t *Thread) activationAt(index int) *activation {
	if known := t.activations[index]; known != nil {
		return known
	}
	frame := &t.trace.Frames[index]
	a := &activation{Thread: t, module: frame.Module, index: index, hasFrame: true}
	if tree := treeOf(frame.Module); tree != nil {
		a.position = frame.Module.FileAddress(frame.Position())
		a.function = tree.FunctionAt(a.position)
	}
	if isStartOfFortran(a.function) {
		a.function = nil
	}
	t.activations[index] = a
	return a
}

// isStartOfFortran recognises the function main that gfortran puts before a program. It takes nil.
func isStartOfFortran(function *debuginfo.Entry) bool {
	return function.Name() == "main" && function.Unit.IsFortran() && !function.Flag(dwarf.AttrMainSubprogram) &&
		len(function.Path()) == 1
}

func (a *activation) frame() *stack.Frame { return &a.trace.Frames[a.index] }

// register gives the content of one, by its DWARF number.
func (a *activation) register(number uint64, unit *debuginfo.Unit) ([]byte, error) {
	convention := a.img.ABI().Convention()
	if a.function == nil {
		return nil, errOptimizedOut
	}
	if number >= uint64(convention.RegisterCount) {
		return a.vectorRegister(number, unit)
	}
	register := arch.Register(number)
	isPreserved := convention.CalleeSaved.Has(register)
	if !a.hasFrame && !isPreserved {
		return nil, errOptimizedOut
	}
	value, known := a.frame().Registers.Get(register)
	if !known && !isPreserved && a.trustsCalleesWith(unit) {
		value, known = a.trace.Frames[0].Registers.Get(register)
	}
	switch {
	case known:
		return bytesOf(value), nil
	case isPreserved || a.frame().Interrupted:
		return nil, errors.New("it is in a register whose content is not known")
	default:
		return nil, errOptimizedOut
	}
}

// trustsCalleesWith reports whether a register that a call may change still has what the unit says during this call.
// GCC knows which registers the functions of the same unit leave alone, and says so only of those.
func (a *activation) trustsCalleesWith(unit *debuginfo.Unit) bool {
	if !a.hasFrame || !unit.IsByGCC() {
		return false
	}
	for index := range a.index {
		frame := &a.trace.Frames[index]
		if frame.Module != a.module || frame.Signal {
			return false
		}
		callee := a.activationAt(index).function
		if callee == nil || callee.Unit != a.function.Unit {
			return false
		}
	}
	return true
}

// vectorSource is a target that has the kernel's note NT_PRFPREG of its threads. It gives nil if it has none.
type vectorSource interface {
	VectorRegisters(thread int) []byte
}

func (a *activation) vectorRegister(number uint64, unit *debuginfo.Unit) ([]byte, error) {
	vectors := a.img.ABI().Convention().Vectors
	index := number - vectors.FirstColumn
	isInnermost := a.hasFrame && a.index == 0
	isCurrent := isInnermost || !vectors.ArePartlyPreserved && a.trustsCalleesWith(unit)
	if !isCurrent && !vectors.ArePartlyPreserved && !a.frame().Interrupted {
		return nil, errOptimizedOut
	}
	var note []byte
	if source, offers := a.img.Target.(vectorSource); offers && isCurrent {
		note = source.VectorRegisters(a.trace.Thread.ID)
	}
	start := vectors.Offset + index*arch.VectorSize
	if index >= vectors.Count || uint64(len(note)) < start+arch.VectorSize {
		return nil, errors.New("it is in a floating-point register whose content is not known")
	}
	return note[start : start+arch.VectorSize], nil
}

func (a *activation) canonicalFrameAddress() (target.Address, error) {
	if a.function == nil || !a.hasFrame {
		return 0, errOptimizedOut
	}
	if a.frame().CFA == 0 {
		return 0, errors.New("the bounds of its frame are not known")
	}
	return a.frame().CFA, nil
}

var errFrameInFlux = errors.New("its function is just being entered or left")

func (a *activation) frameBase() (target.Address, error) {
	expression, err := a.function.Expression(dwarf.AttrFrameBase, a.position)
	if err != nil {
		return 0, err
	}
	place := a.locate(expression, nil)
	base, err := place.address()
	if errors.Is(err, errOptimizedOut) {
		// A register that is the frame base holds the address.
		var content []byte
		content, err = place.read(a.img, arch.WordSize)
		base = target.Address(numberOf(content))
	}
	if err != nil {
		return 0, err
	}
	if !a.hasFrame {
		return 0, errOptimizedOut
	}
	// At its first and last instructions, a function has its caller's frame pointer.
	if a.frame().Interrupted && a.frame().CFA != 0 && base > a.frame().CFA {
		return 0, errFrameInFlux
	}
	return base, nil
}

// isInPrologue reports whether the function has yet to store its arguments in its frame.
func (a *activation) isInPrologue() bool {
	if a.function == nil || !a.hasFrame || !a.frame().Interrupted {
		return false
	}
	file, err := a.module.File()
	start := a.function.Start()
	return err == nil && start <= a.position && a.position < file.EndOfPrologue(start)
}

// storageOf gives the place of a variable.
func (a *activation) storageOf(variable *debuginfo.Entry) storage {
	if content := constantOf(variable); content != nil {
		return withContent(content)
	}
	expression, err := variable.Expression(dwarf.AttrLocation, a.position)
	if err != nil {
		return missing(err)
	}
	if !expression.IsFromList && isOnStack(expression) && a.isInPrologue() {
		return missing(errFrameInFlux)
	}
	return a.locate(expression, nil)
}

// constantOf gives nil for a variable that is none.
func constantOf(variable *debuginfo.Entry) []byte {
	if number, isNumber := variable.Number(dwarf.AttrConstValue); isNumber {
		// The upper half serves an integer of 128 bits.
		var upper uint64
		if number < 0 && isSigned(underlying(variable.Type())) {
			upper = ^upper
		}
		return append(bytesOf(uint64(number)), bytesOf(upper)...)
	}
	if text := variable.Text(dwarf.AttrConstValue); text != "" {
		return append([]byte(text), 0)
	}
	return variable.Bytes(dwarf.AttrConstValue)
}

// staticAddress turns an address of the file into that of the variable which the process uses. The dynamic linker can
// bind a library's name to another module's copy: the executable's, or the first definition of a common block.
func (a *activation) staticAddress(inFile uint64) target.Address {
	address := a.module.LoadedAddress(inFile)
	if a.module.IsExecutable() {
		return address
	}
	symbol, found := a.img.SymbolAt(address)
	if !found || !a.module.Exports(symbol.Name) {
		return address
	}
	return a.boundAddress(symbol) + (address - symbol.Address)
}

// boundAddress takes a variable that the module exports.
func (a *activation) boundAddress(symbol image.Symbol) target.Address {
	file, _ := a.module.File()
	slot, isUsed := file.SlotOf(symbol.Name)
	var content [8]byte
	if isUsed && readMemory(a.img, content[:], a.module.LoadedAddress(slot)) == nil {
		return target.Address(binary.LittleEndian.Uint64(content[:]))
	}
	// The library itself does not use the variable, but the executable may.
	executable := a.img.Modules()[0]
	if !executable.Exports(symbol.Name) {
		return symbol.Address
	}
	copied, _ := executable.Lookup(symbol.Name)
	return copied.Address
}
