package linkmap

import (
	"encoding/binary"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Bounds on a damaged stack.
const (
	maxArguments   = 1 << 20
	maxVariables   = 1 << 14
	maxAuxvEntries = 64
)

// Startup is what the kernel has put on a program's first stack. Its texts are empty where they cannot be read.
type Startup struct {
	memory        target.Memory
	firstArgument target.Address
	variables     []target.Address
	auxv          linuxabi.Auxv
}

// ReadStartup reads from the address of the count of arguments. Those follow it, then the environment, and then the
// auxiliary vector.
func ReadStartup(memory target.Memory, stack target.Address) Startup {
	startup := Startup{memory: memory}
	words := layout.At(memory, stack)
	word := func(i int) target.Address { return words.Element(i).Address() }
	argumentCount := word(0)
	if words.Err() != nil || argumentCount > maxArguments {
		return startup
	}
	startup.firstArgument = word(1)
	firstVariable := int(argumentCount) + 2
	next := firstVariable
	for ; next < firstVariable+maxVariables; next++ {
		variable := word(next)
		if variable == 0 {
			break
		}
		startup.variables = append(startup.variables, variable)
	}
	// Each unsetenv has left one more null.
	for next < firstVariable+maxVariables && word(next) == 0 && words.Err() == nil {
		next++
	}
	var auxv []byte
	for end := next + 2*maxAuxvEntries; next < end && word(next) != 0; next += 2 {
		auxv = binary.LittleEndian.AppendUint64(auxv, uint64(word(next)))
		auxv = binary.LittleEndian.AppendUint64(auxv, uint64(word(next+1)))
	}
	startup.auxv = linuxabi.ParseAuxv(auxv)
	return startup
}

// Program is the path that execve was given.
func (s Startup) Program() string { return s.text(s.auxv.ProgramName, MaxPath) }

// FirstArgument is the name by which the program knows itself.
func (s Startup) FirstArgument() string { return s.text(s.firstArgument, MaxPath) }

// Variable gives a path from the environment.
func (s Startup) Variable(name string) string {
	prefix := name + "="
	start := make([]byte, len(prefix))
	for _, variable := range s.variables {
		if s.memory.ReadMemory(start, variable) == nil && string(start) == prefix {
			return strings.TrimPrefix(s.text(variable, MaxPath), prefix)
		}
	}
	return ""
}

func (s Startup) text(address target.Address, limit int) string {
	return layout.At(s.memory, address).Text(limit)
}
