// Package targettest checks an implementation of [target.Target] against a
// process that knows the right answers.
//
// Compile [Program] with "cc -pthread", start it, and wait for its line of
// output. Stop it with your debugger, or load its core, and call [Check]. If the
// debugger has breakpoints, first set one at the function targettest_function.
package targettest

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

//go:embed program.c.txt
var program string

// Program returns the C source of the process that [Check] expects.
func Program() string { return program }

// Where the program leaves its facts and its pattern.
const (
	factsAt     target.Address = 0x200000000000
	pageSize                   = 4096
	patternAt                  = factsAt + pageSize
	patternSize                = 256 << 10
	hole                       = patternAt + patternSize
	magic                      = 0x7473657474656772
)

type facts struct {
	Magic                                         uint64
	Threads                                       [3]uint64
	ThreadPointers                                [3]target.Address
	Spin, Executable, Library, Variable, Function target.Address
	Code                                          [16]byte
}

type check struct {
	target.Target
	facts
	faults []error
}

func (c *check) fault(format string, values ...any) {
	c.faults = append(c.faults, fmt.Errorf(format, values...))
}

// Check tests memory, and each optional interface that t implements. The error lists every fault.
func Check(ctx context.Context, t target.Target) error {
	c := &check{Target: t}
	stopper, ok := t.(target.Stopper)
	if !ok {
		c.all()
		return errors.Join(c.faults...)
	}
	passed, calls := errors.New("the error of read"), 0
	if err := stopper.WhileStopped(ctx, func() error { calls++; c.all(); return passed }); !errors.Is(err, passed) || calls != 1 {
		c.fault("WhileStopped must call read once and return its error, but made %d calls and returned %q", calls, err)
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if err := stopper.WhileStopped(ended, func() error { return nil }); !errors.Is(err, context.Canceled) {
		c.fault("WhileStopped must fail with a context that has ended, but returned %q", err)
	}
	return errors.Join(c.faults...)
}

func (c *check) all() {
	if c.Arch() != target.AMD64 {
		c.fault("Arch is %q, not %q", c.Arch(), target.AMD64)
	}
	raw := make([]byte, binary.Size(c.facts))
	if err := c.ReadMemory(raw, factsAt); err != nil {
		c.fault("the target is not targettest's program, or ReadMemory fails: %w", err)
		return
	}
	if _, _ = binary.Decode(raw, binary.LittleEndian, &c.facts); c.Magic != magic {
		c.fault("the program has not printed its line yet, or ReadMemory gives wrong bytes")
		return
	}
	c.memory()
	if t, ok := c.Target.(target.Symbols); ok {
		c.symbols(t)
	}
	if t, ok := c.Target.(target.Modules); ok {
		c.modules(t)
	}
	if t, ok := c.Target.(target.Threads); ok {
		c.threads(t)
	}
	if t, ok := c.Target.(target.Describer); ok && t.Describe().PID != 0 && t.Describe().PID != int(c.Threads[0]) {
		c.fault("Describe gives the pid %d, not %d", t.Describe().PID, c.Threads[0])
	}
}

func (c *check) memory() {
	pattern := make([]byte, patternSize)
	for i := range pattern {
		pattern[i] = byte(i%251 + 1)
	}
	for _, part := range [][2]int{{0, 0}, {1, 1}, {pageSize - 3, 7}, {patternSize - 1, 1}, {5, patternSize - 5}} {
		got, at := make([]byte, part[1]), patternAt.Add(int64(part[0]))
		if err := c.ReadMemory(got, at); err != nil {
			c.fault("ReadMemory of %d bytes at %v: %w", len(got), at, err)
		} else if !bytes.Equal(got, pattern[part[0]:][:len(got)]) {
			c.fault("ReadMemory of %d bytes at %v gives wrong bytes", len(got), at)
		}
	}
	for _, at := range []target.Address{0, hole, hole - 8, 1 << 63, ^target.Address(0) - 7} {
		if err := c.ReadMemory(make([]byte, 16), at); !errors.Is(err, target.ErrUnreadable) {
			c.fault("ReadMemory of 16 bytes at %v, which are not all mapped, must wrap ErrUnreadable, but returned %q", at, err)
		}
	}
	var code [len(c.Code)]byte
	if err := c.ReadMemory(code[:], c.Function); err != nil {
		c.fault("ReadMemory of code, which a core leaves to the file: %w", err)
	} else if code != c.Code {
		c.fault("ReadMemory gives the code % x, not % x. Breakpoints must not show", code, c.Code)
	}
}

func (c *check) symbols(t target.Symbols) {
	// The C library defines optind, and the executable has the copy that is used.
	for name, want := range map[string]target.Address{"optind": c.Variable, "targettest_function": c.Function} {
		if got, ok := t.LookupSymbol(name); !ok || got != want {
			c.fault("LookupSymbol(%q) gives %v, %v, not %v", name, got, ok, want)
		}
	}
	if _, ok := t.LookupSymbol("targettest_lacks_this"); ok {
		c.fault("LookupSymbol finds a name that does not exist")
	}
}

func (c *check) modules(t target.Modules) {
	modules, err := t.Modules()
	if err != nil || len(modules) == 0 {
		c.fault("Modules lists nothing, with the error %q", err)
		return
	}
	if first := modules[0]; first.Start != c.Executable || first.End <= c.Function {
		c.fault("Modules must start with the executable, from %v to beyond %v, but starts with %+v", c.Executable, c.Function, first)
	}
	hasLibrary, keys := false, map[string]string{}
	for i, module := range modules {
		hasLibrary = hasLibrary || module.Start == c.Library
		for _, other := range modules[:i] {
			if module.Start < other.End && other.Start < module.End {
				c.fault("the modules %s and %s overlap", other.Path, module.Path)
			}
		}
		if other, taken := keys[module.FileKey]; taken && module.FileKey != "" {
			c.fault("the modules %s and %s have one FileKey", other, module.Path)
		}
		keys[module.FileKey] = module.Path
		c.file(t, module)
	}
	if !hasLibrary {
		c.fault("Modules lacks the C library, which starts at %v", c.Library)
	}
}

func (c *check) file(t target.Modules, module target.Module) {
	file, err := t.OpenModule(module)
	if err != nil {
		c.fault("OpenModule of %s: %w", module.Path, err)
		return
	}
	var stored, mapped [256]byte
	_, err = file.ReadAt(stored[:], 0)
	if err = errors.Join(err, c.ReadMemory(mapped[:], module.Start), file.Close()); err != nil || stored != mapped {
		c.fault("the memory at the Start of %s is not the start of its file (%q)", module.Path, err)
	}
}

func (c *check) threads(t target.Threads) {
	const spinner, sleeper, futex, stackPointer, registers = 1, 2, 202, 7, 16
	threads, err := t.Threads()
	if err != nil || len(threads) != len(c.Threads) || threads[0].ID != int(c.Threads[0]) {
		c.fault("Threads must list the ids %v, the first one first, but gives %+v and the error %q", c.Threads, threads, err)
		return
	}
	byID := map[uint64]*target.Registers{}
	for _, thread := range threads {
		byID[uint64(thread.ID)] = thread.Registers
	}
	for i, id := range c.Threads {
		r := byID[id]
		if r == nil || len(r.General) < registers {
			c.fault("thread %d is missing, or has fewer than %d general registers", id, registers)
			continue
		}
		if r.ThreadPointer != c.ThreadPointers[i] && r.ThreadPointer != 0 {
			c.fault("thread %d has the ThreadPointer %v, not %v", id, r.ThreadPointer, c.ThreadPointers[i])
		}
		if r.InSyscall && (i == spinner || i == sleeper && r.Syscall != futex) {
			c.fault("thread %d is not in system call %d", id, r.Syscall)
		}
		if c.ReadMemory(make([]byte, 8), target.Address(r.General[stackPointer])) != nil {
			c.fault("register %d of thread %d is not its stack pointer", stackPointer, id)
		}
		if i != spinner {
			continue
		}
		if r.PC != c.Spin {
			c.fault("thread %d has the PC %v, not %v", id, r.PC, c.Spin)
		}
		for number, value := range r.General[:registers] {
			if want := 0x101 * uint64(number+1); number != stackPointer && value != want {
				c.fault("register %d of thread %d is %#x, not %#x. General is in the order of DWARF's numbers", number, id, value, want)
			}
		}
	}
}
