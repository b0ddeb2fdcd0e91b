package targettest

import (
	"bytes"
	"errors"
	"math"

	"github.com/rankscope/rankscope/pkg/target"
)

func (c *checker) checkPattern() {
	c.checkPartOfPattern(0, 0)
	c.checkPartOfPattern(1, 1)
	c.checkPartOfPattern(pageSize-3, 7)    // Across two pages.
	c.checkPartOfPattern(patternSize-1, 1) // Its last byte.
	c.checkPartOfPattern(5, patternSize-5) // More than a debugger may give at once.
}

func (c *checker) checkPartOfPattern(offset, size int) {
	want := make([]byte, size)
	for i := range want {
		want[i] = patternByte(offset + i)
	}
	got := make([]byte, size)
	start := patternStart.Add(int64(offset))
	if err := c.target.ReadMemory(got, start); err != nil {
		c.faultf("ReadMemory of %d bytes at %v: %w", size, start, err)
	} else if !bytes.Equal(got, want) {
		c.faultf("ReadMemory of %d bytes at %v gives wrong bytes", size, start)
	}
}

func (c *checker) checkUnmappedMemory() {
	const size = 16
	starts := []target.Address{
		0,
		c.patternEnd,
		c.patternEnd - size/2,       // The first half is mapped.
		1 << 63,                     // Negative as a signed number.
		math.MaxUint64 - size/2 + 1, // The second half wraps around.
	}
	for _, start := range starts {
		err := c.target.ReadMemory(make([]byte, size), start)
		if !errors.Is(err, target.ErrUnreadable) {
			c.faultf("ReadMemory of %d bytes at %v, which are not all mapped, must wrap ErrUnreadable, but returned %q",
				size, start, err)
		}
	}
}

func (c *checker) checkCode() {
	c.checkSample("the program's code", sample{Address: c.facts.Function, Bytes: c.facts.Code})
	c.checkSample("the C library's code", c.facts.LibcCode)
	c.checkSample("a constant", c.facts.Constant)
}

func (c *checker) checkSample(what string, want sample) {
	if want.Address == 0 {
		return
	}
	got := want
	clear(got.Bytes[:])
	if err := c.target.ReadMemory(got.Bytes[:], want.Address); err != nil {
		c.faultf("ReadMemory of %s, which a core leaves to the file: %w", what, err)
	} else if got != want {
		c.faultf("ReadMemory of %s gives % x, not % x. Breakpoints must not show", what, got.Bytes, want.Bytes)
	}
}
