// Package targettest checks an implementation of [target.Target] against a
// process that knows the right answers.
//
// Compile [Program] with "cc -pthread", start it, and wait for its line of
// output. Stop it with your debugger, or load its core, and call [Check]. If the
// debugger has breakpoints, first set one at the function targettest_function.
package targettest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

// checker holds a target against the program's facts, and collects the faults.
type checker struct {
	target target.Target
	processor
	facts  facts
	faults []error
}

func (c *checker) faultf(format string, values ...any) {
	c.faults = append(c.faults, fmt.Errorf(format, values...))
}

// Check tests memory, and each optional interface that t implements. The error lists every fault.
func Check(ctx context.Context, t target.Target) error {
	c := &checker{target: t}
	if stopper, ok := t.(target.Stopper); ok {
		c.checkWhileStopped(ctx, stopper)
		c.checkEndedContext(ctx, stopper)
	} else {
		c.checkStoppedProcess()
	}
	return errors.Join(c.faults...)
}

func (c *checker) checkWhileStopped(ctx context.Context, stopper target.Stopper) {
	errOfRead := errors.New("the error of read")
	calls := 0
	err := stopper.WhileStopped(ctx, func() error {
		calls++
		c.checkStoppedProcess()
		return errOfRead
	})
	if !errors.Is(err, errOfRead) || calls != 1 {
		c.faultf("WhileStopped must call read once and return its error, but made %d calls and returned %q", calls, err)
	}
}

func (c *checker) checkEndedContext(ctx context.Context, stopper target.Stopper) {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	err := stopper.WhileStopped(ended, func() error { return nil })
	if !errors.Is(err, context.Canceled) {
		c.faultf("WhileStopped must fail with a context that has ended, but returned %q", err)
	}
}

func (c *checker) checkStoppedProcess() {
	var isKnown bool
	c.processor, isKnown = processors[c.target.Arch()]
	if !isKnown {
		c.faultf("Arch is %q, not %q or %q", c.target.Arch(), target.AMD64, target.ARM64)
		return
	}
	if err := c.readFacts(); err != nil {
		c.faults = append(c.faults, err)
		return
	}
	c.checkPattern()
	c.checkUnmappedMemory()
	c.checkCode()
	if symbols, ok := c.target.(target.Symbols); ok {
		c.checkSymbols(symbols)
	}
	if modules, ok := c.target.(target.Modules); ok {
		c.checkModules(modules)
	}
	if threads, ok := c.target.(target.Threads); ok {
		c.checkThreads(threads)
	}
	if describer, ok := c.target.(target.Describer); ok {
		c.checkDescription(describer.Describe())
	}
}

func (c *checker) readFacts() error {
	raw := make([]byte, binary.Size(c.facts))
	if err := c.target.ReadMemory(raw, factsStart); err != nil {
		return fmt.Errorf("the target is not targettest's program, or ReadMemory fails: %w", err)
	}
	_, err := binary.Decode(raw, binary.LittleEndian, &c.facts)
	if err != nil || c.facts.Magic != magic {
		return errors.New("the program has not printed its line yet, or ReadMemory gives wrong bytes")
	}
	return nil
}

func (c *checker) checkDescription(description target.Description) {
	pid := int(c.facts.ThreadIDs[mainThread])
	if description.PID != 0 && description.PID != pid {
		c.faultf("Describe gives the pid %d, not %d", description.PID, pid)
	}
}
