package delve

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-delve/delve/pkg/proc"

	"github.com/rankscope/rankscope/pkg/target"
)

// FromTarget adapts a target of Delve's own package proc. Nothing else may use that while it is read.
func FromTarget(t *proc.Target) *Target {
	host, _ := os.Hostname()
	executable := t.BinInfo().Images[0]
	return &Target{
		backend: inProcess{process: t},
		arch:    target.Arch(t.BinInfo().Arch.Name),
		description: target.Description{
			PID:     t.Pid(),
			Host:    host,
			Command: executablePath(t.Pid(), executable.Path),
		},
	}
}

// inProcess is the backend for a Delve that is linked into this program.
type inProcess struct {
	process *proc.Target
}

func (b inProcess) read(p []byte, addr target.Address) error {
	n, err := b.process.Memory().ReadMemory(p, uint64(addr))
	if err == nil && n < len(p) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (b inProcess) breakpoints() ([]target.Address, error) {
	var addresses []target.Address
	for address := range b.process.Breakpoints().M {
		addresses = append(addresses, target.Address(address))
	}
	return addresses, nil
}

func (b inProcess) libraries() (map[string]target.Address, error) {
	if valid, err := b.process.Valid(); !valid {
		return nil, fmt.Errorf("%w: %w", target.ErrGone, err)
	}
	biases := map[string]target.Address{}
	// The first image is the executable.
	for _, image := range b.process.BinInfo().Images[1:] {
		biases[image.Path] = target.Address(image.StaticBase)
	}
	return biases, nil
}

func (b inProcess) registers() (map[int]namedRegisters, error) {
	byID := map[int]namedRegisters{}
	for _, thread := range b.process.ThreadList() {
		byID[thread.ThreadID()] = registersOf(thread)
	}
	return byID, nil
}

// registersOf gives none for a thread that cannot be read.
func registersOf(thread proc.Thread) namedRegisters {
	registers, err := thread.Registers()
	if err != nil {
		return nil
	}
	named := namedRegisters{}
	list, _ := registers.Slice(withFloatingPoint)
	for _, register := range list {
		named[strings.ToLower(register.Name)] = register.Reg.Uint64Val
	}
	// Delve does not list arm64's thread pointer with the others.
	named["tpidr"] = registers.TLS()
	return named
}
