package protocol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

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
		process := NewDescribed(&processMemory{debugger: d, index: index})
		if err := process.take(listed); err != nil {
			return nil, err
		}
		targets = append(targets, process)
	}
	return targets, nil
}

// processMemory reads by asking the debugger.
type processMemory struct {
	debugger *Debugger
	// index is the process's place in the debugger's list, by which requests name it.
	index int
}

func (p *processMemory) ReadMemory(buffer []byte, addr target.Address) error {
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
