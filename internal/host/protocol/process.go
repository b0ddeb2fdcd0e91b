package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// hex is a number in a string, because many JSON libraries cannot hold 64 bits.
type hex uint64

func (h *hex) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*h = hex(value)
	return err
}

func numbers(given map[string]hex) map[string]uint64 {
	converted := make(map[string]uint64, len(given))
	for name, number := range given {
		converted[name] = uint64(number)
	}
	return converted
}

type description struct {
	PID     int         `json:"pid"`
	Host    string      `json:"host"`
	Command string      `json:"command"`
	Arch    target.Arch `json:"arch"`
	Modules []struct {
		Path  string `json:"path"`
		Start hex    `json:"start"`
	} `json:"modules"`
	Threads []struct {
		ID        int            `json:"id"`
		Registers map[string]hex `json:"registers"`
	} `json:"threads"`
}

// process implements the interfaces of package target.
type process struct {
	debugger *Debugger
	index    int
	about    description
	threads  []target.Thread
}

// Processes lists what the debugger holds.
func (d *Debugger) Processes() ([]target.Target, error) {
	a, err := d.ask(request{Ask: "processes", Protocol: Protocol})
	if err != nil {
		return nil, err
	}
	if len(a.Processes) == 0 {
		return nil, errors.New("the debugger holds no process. Attach to one, run one, or load a core file")
	}
	var targets []target.Target
	for i, about := range a.Processes {
		p := &process{debugger: d, index: i, about: about}
		if about.Arch == "" {
			return nil, fmt.Errorf("the debugger gives no \"arch\" for pid %d", about.PID)
		}
		if err := p.decodeThreads(); err != nil {
			return nil, err
		}
		targets = append(targets, p)
	}
	return targets, nil
}

// decodeThreads leaves a process of an unknown processor without threads. Whoever reads it will refuse it by name.
func (p *process) decodeThreads() error {
	processor, supported := processors.ByName(p.about.Arch)
	if !supported {
		return nil
	}
	for _, given := range p.about.Threads {
		thread := target.Thread{ID: given.ID}
		if given.Registers != nil {
			registers, err := processor.NamedRegisters(numbers(given.Registers))
			if err != nil {
				return fmt.Errorf("the debugger's thread %d: %w", given.ID, err)
			}
			thread.Registers = registers
		}
		p.threads = append(p.threads, thread)
	}
	linuxabi.SortThreads(p.threads, p.about.PID)
	return nil
}

func (p *process) Arch() target.Arch { return p.about.Arch }

func (p *process) ReadMemory(buffer []byte, addr target.Address) error {
	for part := range slices.Chunk(buffer, maxRead) {
		a, err := p.debugger.ask(request{Ask: "read", Process: &p.index, Address: addr.String(), Size: len(part)})
		if err != nil {
			return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
		}
		addr = addr.Add(int64(copy(part, a.Data)))
	}
	return nil
}

// Modules passes over files that are mapped as data, so that a debugger need not tell them apart.
func (p *process) Modules() ([]target.Module, error) {
	var modules []target.Module
	for i, given := range p.about.Modules {
		module, ok := linkmap.Module(p, given.Path, target.Address(given.Start))
		if !ok && i == 0 {
			return nil, fmt.Errorf("pid %d has no executable at %#x, where the debugger places %s", p.about.PID, given.Start, given.Path)
		}
		// Some linkers map a file's first page more than once.
		if ok && !slices.ContainsFunc(modules, func(m target.Module) bool { return m.Start <= module.Start && module.Start < m.End }) {
			modules = append(modules, module)
		}
	}
	return modules, nil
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
	return target.Description{PID: p.about.PID, Host: p.about.Host, Command: p.about.Command}
}
