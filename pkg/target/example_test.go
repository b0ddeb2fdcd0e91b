package target_test

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

// block is the least that a target can be: some memory, and an architecture.
type block struct {
	start target.Address
	data  []byte
}

func (block) Arch() target.Arch { return target.AMD64 }

func (b block) ReadMemory(p []byte, addr target.Address) error {
	// An address below the block gives a huge offset.
	offset := addr - b.start
	if offset > target.Address(len(b.data)) || len(b.data[offset:]) < len(p) {
		return fmt.Errorf("%w at %v", target.ErrUnreadable, addr)
	}
	copy(p, b.data[offset:])
	return nil
}

func ExampleTarget() {
	var t target.Target = block{start: 0x1000, data: []byte("halo")}
	word := make([]byte, 4)
	fmt.Println(t.ReadMemory(word, 0x1000), string(word))
	fmt.Println(errors.Is(t.ReadMemory(word, 0x1001), target.ErrUnreadable))
	// Output:
	// <nil> halo
	// true
}
