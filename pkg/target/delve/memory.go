package delve

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// breakpointCode is the instruction that Delve writes over the code: `brk #0` or int3.
func (t *Target) breakpointCode() []byte {
	if t.arch == target.ARM64 {
		return []byte{0x00, 0x00, 0x20, 0xd4}
	}
	return []byte{0xcc}
}

// rawMemory is the memory with Delve's breakpoints in it.
type rawMemory struct {
	backend backend
}

func (m rawMemory) ReadMemory(p []byte, addr target.Address) error {
	if len(p) == 0 {
		return nil
	}
	if err := m.backend.read(p, addr); err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

func (t *Target) rawMemory() rawMemory { return rawMemory{backend: t.backend} }

// ReadMemory implements [target.Memory].
func (t *Target) ReadMemory(p []byte, addr target.Address) error {
	if err := t.rawMemory().ReadMemory(p, addr); err != nil {
		return err
	}
	// This saves asking a server for its breakpoints after most reads.
	code := t.breakpointCode()
	mayEndInOne := int(addr.Add(int64(len(p))))%len(code) != 0
	if !mayEndInOne && !slices.Contains(p, code[len(code)-1]) {
		return nil
	}
	if err := t.hideBreakpoints(p, addr); err != nil {
		return fmt.Errorf("%w at %v, because of a breakpoint: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// hideBreakpoints puts the original code back into data, which was read at start.
func (t *Target) hideBreakpoints(data []byte, start target.Address) error {
	breakpoints, err := t.backend.breakpoints()
	if err != nil {
		return err
	}
	code := t.breakpointCode()
	for _, breakpoint := range breakpoints {
		from := max(breakpoint, start)
		to := min(breakpoint.Add(int64(len(code))), start.Add(int64(len(data))))
		if from >= to {
			continue
		}
		covered := data[from-start : to-start]
		if !bytes.HasPrefix(code[from-breakpoint:], covered) {
			continue
		}
		if err := t.readFromFile(covered, from); err != nil {
			return err
		}
	}
	return nil
}

// readFromFile gives the code that a breakpoint has replaced. A server does not tell that.
func (t *Target) readFromFile(p []byte, addr target.Address) error {
	module, err := t.moduleAt(addr)
	if err != nil {
		return err
	}
	return elffile.With(module.Path, func(file *elffile.File) error {
		bias := file.Bias(uint64(module.Start))
		return file.ReadLoaded(p, uint64(addr)-bias)
	})
}
