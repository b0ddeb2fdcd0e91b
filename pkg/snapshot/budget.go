package snapshot

import (
	"errors"
	"io"
	"reflect"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/base/slab"
)

// A file may take baseBudget bytes of memory, and budgetPerByte more for each of its own.
const (
	baseBudget    = 256 << 20
	budgetPerByte = 1000
)

// longestList keeps the arithmetic on a length that a file claims from overflowing.
const longestList = 1 << 32

var errTooLarge = errors.New(
	"the snapshot would take more than 256 MiB and 1,000 times its own size in memory, which no real one does")

// memoryBudget keeps a small file from asking for all memory. The file is read
// through it, so it grows as the file proves to be long. take is safe for concurrent use.
type memoryBudget struct {
	source    io.Reader
	bytesRead atomic.Int64
	spent     atomic.Int64
}

func (b *memoryBudget) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.bytesRead.Add(int64(n))
	return n, err
}

// covers reports whether that many more bytes may be allocated.
func (b *memoryBudget) covers(bytes int) bool {
	return b.spent.Load()+int64(bytes) <= baseBudget+budgetPerByte*b.bytesRead.Load()
}

// take spends bytes that are about to be allocated. After a failure the budget stays overdrawn.
func (b *memoryBudget) take(bytes int) error {
	b.spent.Add(int64(bytes))
	if !b.covers(0) {
		return errTooLarge
	}
	return nil
}

func sizeOf[T any]() int {
	return int(reflect.TypeFor[T]().Size())
}

// allocate makes a list whose length a file has claimed.
func allocate[T any](budget *memoryBudget, pool *slab.Pool[T], length uint64) ([]T, error) {
	if length > longestList {
		return nil, errTooLarge
	}
	if err := budget.take(int(length) * sizeOf[T]()); err != nil {
		return nil, err
	}
	items := pool.Take(int(length))
	// Fresh pages would be read first, by the checks for nil or by the collector, and so fault twice.
	clear(items)
	return items, nil
}

// pools has the *slab.Pool of each type, for the blocks that one goroutine decodes.
type pools map[reflect.Type]any

func poolOf[T any](all pools) *slab.Pool[T] {
	pool, exists := all[reflect.TypeFor[T]()].(*slab.Pool[T])
	if !exists {
		pool = &slab.Pool[T]{}
		all[reflect.TypeFor[T]()] = pool
	}
	return pool
}

// readGrowing reads size bytes into buffer, which grows only as data comes, whatever size a file has claimed.
func readGrowing(source io.Reader, buffer []byte, size int, budget *memoryBudget) ([]byte, error) {
	const step = 1 << 20
	buffer = buffer[:0]
	for len(buffer) < size {
		start := len(buffer)
		more := min(size-start, step)
		if err := budget.take(more); err != nil {
			return nil, err
		}
		buffer = append(buffer, make([]byte, more)...)
		if _, err := io.ReadFull(source, buffer[start:]); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}
