package protocol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// process implements the interfaces of package target.
type process struct {
	debugger *Debugger
	// index is the process's place in the debugger's list, by which requests name it.
	index   int
	listed  listedProcess
	threads []target.Thread
}

// Processes lists what the debugger holds.
func (d *Debugger) Processes() ([]target.Target, error) {
	reply, err := d.ask(request{Ask: "processes", Protocol: version})
	if err != nil {
		return nil, err
	}
	if len(reply.Processes) == 0 {
		return nil, errors.New("the debugger holds no process. Attach to one, run one, or load a core file")
	}
	var targets []target.Target
	for index, listed := range reply.Processes {
		if listed.Arch == "" {
			return nil, fmt.Errorf(`the debugger gives no "arch" for pid %d`, listed.PID)
		}
		threads, err := decodeThreads(listed)
		if err != nil {
			return nil, err
		}
		targets = append(targets, &process{debugger: d, index: index, listed: listed, threads: threads})
	}
	return targets, nil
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

func (p *process) Arch() target.Arch { return p.listed.Arch }

func (p *process) ReadMemory(buffer []byte, addr target.Address) error {
	for part := range slices.Chunk(buffer, maxRead) {
		question := request{Ask: "read", Process: &p.index, Address: addr.String(), Size: len(part)}
		reply, err := p.debugger.ask(question)
		if err != nil {
			return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
		}
		copy(part, reply.Data)
		addr = addr.Add(int64(len(part)))
	}
	return nil
}

// Modules passes over files that are mapped as data, so that a debugger need not tell them apart.
func (p *process) Modules() ([]target.Module, error) {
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

func (p *process) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(p, module)
}

func (p *process) Threads() ([]target.Thread, error) {
	if len(p.threads) == 0 {
		return nil, errors.New("the debugger gives no threads")
	}
	return p.threads, nil
}

func (p *process) Describe() target.Description {
	return target.Description{PID: p.listed.PID, Host: p.listed.Host, Command: p.listed.Command}
}
