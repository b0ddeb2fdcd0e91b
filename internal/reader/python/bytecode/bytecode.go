// Package bytecode reads the control flow of a Python function, and what its calls are given. It knows the
// instructions of CPython 3.9 to 3.14, and nothing of a process.
package bytecode

import (
	"cmp"
	"slices"
	"strings"
)

// unitSize is that of an instruction without its caches.
const unitSize = 2

// Code is what a code object holds.
type Code struct {
	Instructions []byte
	// Handlers is co_exceptiontable, which came with 3.11.
	Handlers []byte
	// Locals is co_nlocals.
	Locals int
}

// Instruction is one, with the prefixes that widen its argument.
type Instruction struct {
	// Offset is where it starts, in bytes, and Next are the offsets of those that can follow it.
	Offset int
	Next   []int

	Returns bool
	// Iterates says that it takes the next item of a for loop.
	Iterates bool
	// Operator is that of arithmetic, or 0.
	Operator Operator
	// Call is nil unless it makes one.
	Call *Call
	// Stores are the variables that it assigns.
	Stores []Store

	name     string
	argument int
}

// Decode gives nil if an instruction is not known, as while a debugger has set a breakpoint.
func (d *Dialect) Decode(code Code) []Instruction {
	var list []Instruction
	start, argument := 0, 0
	for at := 0; at+unitSize <= len(code.Instructions); {
		op := d.opcodes[code.Instructions[at]]
		if op.name == "" {
			return nil
		}
		argument = argument<<8 | int(code.Instructions[at+1])
		at += unitSize * (1 + op.caches)
		if op.name == "EXTENDED_ARG" {
			continue
		}
		inst := Instruction{Offset: start, name: op.name, argument: argument}
		d.addSuccessors(&inst, at)
		list = append(list, inst)
		start, argument = at, 0
	}
	d.addOperands(list, code.Locals)
	addHandlers(list, code.Handlers)
	return list
}

// At gives the index of the instruction that a frame is executing at an offset, or -1.
func At(list []Instruction, offset int) int {
	i, starts := slices.BinarySearchFunc(list, offset, func(inst Instruction, offset int) int {
		return cmp.Compare(inst.Offset, offset)
	})
	if !starts {
		i--
	}
	// In 3.11, a special form of the instruction before a call makes that call.
	if i >= 0 && i+1 < len(list) && list[i].name == "PRECALL" {
		i++
	}
	return i
}

func (d *Dialect) addSuccessors(inst *Instruction, following int) {
	switch inst.name {
	case "RETURN_VALUE", "RETURN_CONST":
		inst.Returns = true
	case "RAISE_VARARGS", "RERAISE":
	case "JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT":
		inst.Next = []int{d.destination(inst, following)}
	case "FOR_ITER", "SEND", "SETUP_FINALLY", "SETUP_WITH", "SETUP_ASYNC_WITH":
		inst.Iterates = inst.name == "FOR_ITER"
		inst.Next = []int{following, d.destination(inst, following)}
	default:
		inst.Next = []int{following}
		if strings.Contains(inst.name, "JUMP") {
			inst.Next = append(inst.Next, d.destination(inst, following))
		}
	}
}

func (d *Dialect) destination(inst *Instruction, following int) int {
	distance := inst.argument
	if d.minor >= 10 {
		distance *= unitSize
	}
	switch {
	case d.minor <= 10 && strings.Contains(inst.name, "JUMP") && inst.name != "JUMP_FORWARD":
		return distance
	case strings.Contains(inst.name, "BACKWARD"):
		return following - distance
	default:
		return following + distance
	}
}

// addHandlers lets each call go on at its handler. An entry of the table has a start, a length, a handler and a depth.
func addHandlers(list []Instruction, table []byte) {
	const numbersPerEntry = 4
	for entry := range slices.Chunk(varints(table), numbersPerEntry) {
		if len(entry) < numbersPerEntry {
			return
		}
		end := unitSize * (entry[0] + entry[1])
		for i := max(At(list, unitSize*entry[0]), 0); i < len(list) && list[i].Offset < end; i++ {
			if list[i].Call != nil {
				list[i].Next = append(list[i].Next, unitSize*entry[2])
			}
		}
	}
}

// varints have six bits to a byte, the highest first.
func varints(table []byte) []int {
	const digitBits, continues = 6, 1 << 6
	var numbers []int
	number := 0
	for _, digit := range table {
		number = number<<digitBits | int(digit%continues)
		if digit&continues == 0 {
			numbers = append(numbers, number)
			number = 0
		}
	}
	return numbers
}
