package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// Described is a process as a PROCESS of the protocol describes it. It implements the interfaces of package target.
type Described struct {
	target.Memory
	listed  listedProcess
	threads []target.Thread
}

// NewDescribed has no modules or threads until [Described.Update] gives it some.
func NewDescribed(memory target.Memory) *Described { return &Described{Memory: memory} }

// Update takes the description of a new stop.
func (p *Described) Update(description []byte) error {
	var listed listedProcess
	if err := json.Unmarshal(description, &listed); err != nil {
		return fmt.Errorf("the debugger's description of the process: %w", err)
	}
	return p.take(listed)
}

func (p *Described) take(listed listedProcess) (err error) {
	if listed.Arch == "" {
		return fmt.Errorf(`the debugger gives no "arch" for pid %d`, listed.PID)
	}
	p.listed = listed
	p.threads, err = decodeThreads(listed)
	return err
}

// decodeThreads gives none for an unknown processor. Whoever reads the process will refuse that by name.
func decodeThreads(listed listedProcess) ([]target.Thread, error) {
	processor, supported := processors.ByName(listed.Arch)
	if !supported {
		return nil, nil
	}
	var threads []target.Thread
	for _, given := range listed.Threads {
		thread := target.Thread{ID: given.ID}
		if given.Registers != nil {
			registers, err := processor.NamedRegisters(given.registerValues())
			if err != nil {
				return nil, fmt.Errorf("the debugger's thread %d: %w", given.ID, err)
			}
			thread.Registers = registers
		}
		threads = append(threads, thread)
	}
	linuxabi.SortThreads(threads, listed.PID)
	return threads, nil
}

// Arch implements [target.Target].
func (p *Described) Arch() target.Arch { return p.listed.Arch }

// Modules passes over files that are mapped as data, so that a debugger need not tell them apart.
func (p *Described) Modules() ([]target.Module, error) {
	var modules []target.Module
	for i, given := range p.listed.Modules {
		module, isModule := linkmap.Module(p, given.Path, target.Address(given.Start))
		if !isModule && i == 0 {
			return nil, fmt.Errorf("pid %d has no executable at %#x, where the debugger places %s",
				p.listed.PID, given.Start, given.Path)
		}
		// Some linkers map a file's first page more than once.
		if isModule && !anyHolds(modules, module.Start) {
			modules = append(modules, module)
		}
	}
	return modules, nil
}

func anyHolds(modules []target.Module, addr target.Address) bool {
	return slices.ContainsFunc(modules, func(module target.Module) bool {
		return module.Start <= addr && addr < module.End
	})
}

// OpenModule implements [target.Modules].
func (p *Described) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(p, module)
}

// Threads implements [target.Threads].
func (p *Described) Threads() ([]target.Thread, error) {
	if len(p.threads) == 0 {
		return nil, errors.New("the debugger gives no threads")
	}
	return p.threads, nil
}

// Describe implements [target.Describer].
func (p *Described) Describe() target.Description {
	return target.Description{PID: p.listed.PID, Host: p.listed.Host, Command: p.listed.Command}
}
