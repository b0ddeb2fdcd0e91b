package snapshot

// This file is the fourth layer of format 2: how the long lists of a snapshot are spread over blocks.

import (
	"fmt"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/base/slab"
)

const (
	// itemsPerBlock is about how many items of each table a block holds, all passes counted.
	itemsPerBlock = 4096

	// firstPart has the items whose model is the item before them.
	firstPart = "first"
	// againPart has the items whose model is their own entry in the pass before.
	// Little changes between passes, so it has few parts below it, and decodes fast.
	againPart = "again"
)

// table is a kind of item of which a job can have millions. It has one list, or one in each pass.
type table interface {
	partName() string
	writer(s *Snapshot) tableWriter
	reader(s *Snapshot, sizes *part) tableReader
}

type tableWriter interface {
	blocks() int
	// putSizes stores the length of each list.
	putSizes(sizes *part)
	// bind returns the function that stores the table's share of any block. Different encoders can work at once.
	bind(block *blockEncoder) (encode func(number int))
}

type tableReader interface {
	// bytesNeeded is what reserve will allocate.
	bytesNeeded() int
	reserve(budget *memoryBudget) error
	// bind asks for the parts that it knows, and returns the function that decodes them.
	// Different blocks can be bound and decoded at once, and in any order.
	bind(block *blockDecoder) (decode func() error)
	// checkFilled fails if no block has had some item.
	checkFilled() error
}

// tableOf is the table of the items of one type.
type tableOf[T any] struct {
	name   string
	fields record[T]
	lists  func(*Snapshot) []*[]T
	// compare gives the order of the lists, and 0 for one item in two passes.
	// It only finds good models: if it errs, the file is larger, but right.
	compare func(a, b *T) int
}

func (t *tableOf[T]) partName() string { return t.name }

// span is the range of one list that a block holds.
type span struct {
	start, end int
}

type tableWriterOf[T any] struct {
	*tableOf[T]
	items [][]T
	// spans has, for each block, a span of each list.
	spans [][]span
}

func (t *tableOf[T]) writer(s *Snapshot) tableWriter {
	w := &tableWriterOf[T]{tableOf: t}
	left := 0
	for _, items := range t.lists(s) {
		w.items = append(w.items, *items)
		left += len(*items)
	}
	spans := make([]span, len(w.items))
	for left > 0 {
		spans = w.spansAfter(spans)
		w.spans = append(w.spans, spans)
		for _, taken := range spans {
			left -= taken.end - taken.start
		}
	}
	return w
}

// spansAfter chooses what the next block holds. It cuts all passes at the same item, even if
// some lack items that others have, so that an item and its earlier entries are in one block.
func (w *tableWriterOf[T]) spansAfter(previous []span) []span {
	perList := max(itemsPerBlock/len(w.items), 1)
	spans := make([]span, len(w.items))
	var last *T
	for i, items := range w.items {
		start := previous[i].end
		end := min(start+perList, len(items))
		spans[i] = span{start: start, end: end}
		if end < len(items) && (last == nil || w.compare(&items[end-1], last) < 0) {
			last = &items[end-1]
		}
	}
	if last == nil {
		return spans
	}
	for i, items := range w.items {
		for spans[i].end > spans[i].start && w.compare(&items[spans[i].end-1], last) > 0 {
			spans[i].end--
		}
	}
	return spans
}

func (w *tableWriterOf[T]) blocks() int { return len(w.spans) }

func (w *tableWriterOf[T]) putSizes(sizes *part) {
	for _, items := range w.items {
		sizes.putUnsigned(uint64(len(items)))
	}
}

func (w *tableWriterOf[T]) bind(block *blockEncoder) func(number int) {
	p := block.root.add(w.name)
	shifts := p.add(shiftsPart)
	encodeFirst := lazyEncoder(w.fields, block, p.add(firstPart))
	encodeAgain := lazyEncoder(w.fields, block, p.add(againPart))
	zero := new(T)
	encodeItems := func(items, earlier []T) {
		for i := range items {
			steps := w.stepsToEntry(earlier, &items[i])
			p.putUnsigned(uint64(steps))
			if steps == 0 {
				encodeFirst(&items[i], modelOfItem(items, nil, i, zero))
			} else {
				encodeAgain(&items[i], &earlier[steps-1])
				earlier = earlier[steps:]
			}
			block.endItem(shifts)
		}
	}
	return func(number int) {
		if number >= len(w.spans) {
			return
		}
		var earlier []T
		for list, taken := range w.spans[number] {
			items := w.items[list][taken.start:taken.end]
			p.putUnsigned(uint64(taken.start))
			p.putUnsigned(uint64(len(items)))
			encodeItems(items, earlier)
			earlier = items
		}
	}
}

// stepsToEntry returns the index of an item's own entry in earlier, plus 1. It returns 0 if there is none.
func (w *tableWriterOf[T]) stepsToEntry(earlier []T, item *T) int {
	for i := range earlier {
		switch order := w.compare(&earlier[i], item); {
		case order == 0:
			return i + 1
		case order > 0:
			return 0
		}
	}
	return 0
}

// tableReaderOf decodes each item in its final place, so nothing is copied when blocks are joined.
type tableReaderOf[T any] struct {
	*tableOf[T]
	items   []*[]T
	lengths []int

	mu sync.Mutex
	// claimed marks the items that some block holds, so that no two goroutines write to one.
	claimed [][]bool
}

func (t *tableOf[T]) reader(s *Snapshot, sizes *part) tableReader {
	r := &tableReaderOf[T]{tableOf: t, items: t.lists(s)}
	for range r.items {
		r.lengths = append(r.lengths, sizes.takeUpTo(longestList))
	}
	return r
}

func (r *tableReaderOf[T]) bytesNeeded() int {
	total := 0
	for _, length := range r.lengths {
		total += length * (sizeOf[T]() + sizeOf[bool]())
	}
	return total
}

func (r *tableReaderOf[T]) reserve(budget *memoryBudget) error {
	if err := budget.take(r.bytesNeeded()); err != nil {
		return err
	}
	r.claimed = make([][]bool, len(r.items))
	for i, length := range r.lengths {
		if length > 0 {
			*r.items[i] = slab.Make[T](length)
			r.claimed[i] = make([]bool, length)
		}
	}
	return nil
}

func (r *tableReaderOf[T]) bind(block *blockDecoder) func() error {
	p := block.root.find(r.name)
	if p == nil {
		return func() error { return nil }
	}
	shifts := p.find(shiftsPart)
	decodeFirst := r.fields.Decoder(block, p.find(firstPart))
	decodeAgain := r.fields.Decoder(block, p.find(againPart))
	zero := new(T)
	decodeItems := func(items, earlier []T) {
		for i := range items {
			block.startItem(shifts)
			if steps := p.takeUpTo(len(earlier)); steps == 0 {
				items[i] = *modelOfItem(items, nil, i, zero)
				decodeFirst(&items[i])
			} else {
				items[i] = earlier[steps-1]
				decodeAgain(&items[i])
				earlier = earlier[steps:]
			}
		}
	}
	return func() error {
		var earlier []T
		for list := range r.items {
			items, err := r.claim(list, p)
			if err != nil {
				return err
			}
			decodeItems(items, earlier)
			earlier = items
		}
		return nil
	}
}

// claim reads which items of a list the block holds, and returns them to be filled in.
func (r *tableReaderOf[T]) claim(list int, p *part) ([]T, error) {
	start := p.takeUpTo(r.lengths[list])
	end := start + p.takeUpTo(r.lengths[list]-start)
	if p.broken {
		return nil, fmt.Errorf("a block has %s that the job does not", r.name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	claimed := r.claimed[list][start:end]
	if slices.Contains(claimed, true) {
		return nil, fmt.Errorf("two blocks have the same %s", r.name)
	}
	for i := range claimed {
		claimed[i] = true
	}
	return (*r.items[list])[start:end], nil
}

func (r *tableReaderOf[T]) checkFilled() error {
	for _, claimed := range r.claimed {
		if slices.Contains(claimed, false) {
			return fmt.Errorf("some of its %s are in no block", r.name)
		}
	}
	return nil
}

// byPosition is the order of lists that have none, in which the items at one index belong together.
func byPosition[T any](_, _ *T) int { return 0 }

// inEachPass makes the lists function of a table that has one list in each pass.
func inEachPass[T any](in func(*Pass) *[]T) func(*Snapshot) []*[]T {
	return func(s *Snapshot) []*[]T {
		lists := make([]*[]T, len(s.Passes))
		for i := range s.Passes {
			lists[i] = in(&s.Passes[i])
		}
		return lists
	}
}
