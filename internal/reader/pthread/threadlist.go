package pthread

// This file finds the threads of a process whose debugger does not list them. It goes the way of libthread_db: glibc
// has two lists of its threads, and publishes their layout.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const maxListedThreads = 1 << 20

var errNoLists = errors.New("the debugger lists no threads, and glibc's own lists of them cannot be found")

// ListThreads gives each thread with no register but its thread pointer, the main one first.
func ListThreads(img *image.Image) ([]target.Thread, error) {
	names := threadNames{image: img}
	heads := names.listHeads()
	link, hasLink := names.offset("_thread_db_pthread_list")
	id, hasID := names.offset("_thread_db_pthread_tid")
	if heads == nil || !hasLink || !hasID {
		return nil, errNoLists
	}
	var threads []target.Thread
	for _, head := range heads {
		nodes, err := nodesOf(layout.At(img, head))
		if err != nil {
			return threads, fmt.Errorf("glibc's list of threads: %w", err)
		}
		// A new thread goes to the front.
		for _, node := range slices.Backward(nodes) {
			block := node.Add(-link)
			registers := &target.Registers{ThreadPointer: img.ThreadPointer(block)}
			// The kernel clears the id of a thread that has ended, which stays in the list until it is joined.
			if tid := layout.At(img, block.Add(id)).Int32Element(0); tid > 0 {
				threads = append(threads, target.Thread{ID: int(tid), Registers: registers})
			}
		}
	}
	return threads, nil
}

// nodesOf follows a circular list, in which each node starts with the address of the next.
func nodesOf(head layout.Cursor) ([]target.Address, error) {
	var nodes []target.Address
	for node := head.Element(0); node.Address() != head.Address() && head.Err() == nil; node = node.Element(0) {
		if len(nodes) == maxListedThreads {
			return nil, errors.New("it has no end")
		}
		nodes = append(nodes, node.Address())
	}
	return nodes, head.Err()
}

// threadNames resolves the names that glibc has for debuggers.
type threadNames struct {
	image *image.Image
}

// address gives 0 for a name that is not found. Before glibc 2.34 none of them is exported.
func (n threadNames) address(name string) target.Address {
	if library := threadLibrary(n.image); library != nil {
		if symbol, ok := library.Lookup(name); ok {
			return symbol.Address
		}
	}
	symbol, _ := n.image.Lookup(name)
	return symbol.Address
}

// offset reads a member's descriptor.
func (n threadNames) offset(descriptor string) (int64, bool) {
	address := n.address(descriptor)
	if address == 0 {
		return 0, false
	}
	numbers := layout.At(n.image, address)
	offset := numbers.Uint32Element(descriptorOffset)
	return int64(offset), numbers.Err() == nil
}

// listHeads gives the list of threads with a stack of their own, such as the main one, and then that of the rest.
func (n threadNames) listHeads() []target.Address {
	// Since 2.34 the dynamic linker has both.
	if ownStack, ok := n.offset("_thread_db_rtld_global__dl_stack_user"); ok {
		givenStack, _ := n.offset("_thread_db_rtld_global__dl_stack_used")
		linker := layout.At(n.image, n.address("__nptl_rtld_global")).Element(0).Address()
		if linker != 0 {
			return []target.Address{linker.Add(ownStack), linker.Add(givenStack)}
		}
	}
	inStaticProgram := [2]string{"_dl_stack_user", "_dl_stack_used"}
	inLibpthread := [2]string{"__stack_user", "stack_used"}
	for _, names := range [][2]string{inStaticProgram, inLibpthread} {
		heads := []target.Address{n.address(names[0]), n.address(names[1])}
		if !slices.Contains(heads, 0) {
			return heads
		}
	}
	return nil
}
