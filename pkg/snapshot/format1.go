package snapshot

// Format 1 is frozen: nothing writes it, and the format1*.go files must read it as the first release did.
// docs/formats.md specifies it. This file reads its blocks.

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/pkg/target"
)

// The kinds of block.
const (
	v1EndBlock = iota
	v1StackBlock
	v1GroupBlock
	// v1PassBlock starts a pass. Its count is the number of processes that follow.
	v1PassBlock
	v1OverlappingPassBlock
	v1ProcessBlock
	v1NodeBlock
)

const (
	v1MostItems     = 1024
	v1MostPasses    = 1 << 12
	v1LargestBlock  = 1 << 30
	v1LargestWindow = 128 << 20
)

var errV1Block = errors.New("it has a block of an unknown kind")

// v1Reader is the state that one block leaves for the next.
type v1Reader struct {
	source   *bufio.Reader
	buffer   []byte
	decoder  v1Decoder
	snapshot *Snapshot
	// earlier has the processes of the pass before this one.
	earlier []Process
	// nextModel is the index in earlier that follows the last model taken from it.
	nextModel int
}

func readFormat1(source io.Reader, budget *memoryBudget) (*Snapshot, error) {
	unpacked, err := zstd.NewReader(source, zstd.WithDecoderMaxWindow(v1LargestWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()

	r := &v1Reader{
		source:  bufio.NewReader(unpacked),
		decoder: v1Decoder{budget: budget},
		// No other processor could be read when this format was written.
		snapshot: &Snapshot{Arch: target.AMD64},
	}
	for {
		kind, count, err := r.loadBlock()
		if err != nil {
			return nil, err
		}
		if kind == v1EndBlock {
			// Reading on to the end makes zstd verify its checksum.
			return r.snapshot, expectEnd(r.source)
		}
		if err := r.decodeBlock(kind, count); err != nil {
			return nil, err
		}
		if err := r.decoder.finish(); err != nil {
			return nil, err
		}
	}
}

// loadBlock gives the decoder the tokens and literals of the next block.
func (r *v1Reader) loadBlock() (kind byte, count int, err error) {
	kind, err = r.source.ReadByte()
	if err != nil {
		return 0, 0, err
	}
	var tokens, literals int
	for _, size := range []*int{&count, &tokens, &literals} {
		value, err := binary.ReadUvarint(r.source)
		if err != nil {
			return 0, 0, err
		}
		if value > v1LargestBlock {
			return 0, 0, errV1Value
		}
		*size = int(value)
	}
	r.buffer, err = readGrowing(r.source, r.buffer, tokens+literals, r.decoder.budget)
	if err != nil {
		return 0, 0, err
	}
	r.decoder.tokens = r.buffer[:tokens]
	r.decoder.literals = r.buffer[tokens:]
	return kind, count, nil
}

func (r *v1Reader) decodeBlock(kind byte, count int) error {
	s := r.snapshot
	inPass := len(s.Passes) > 0
	switch {
	case kind == v1PassBlock || kind == v1OverlappingPassBlock:
		return r.startPass(count, kind == v1OverlappingPassBlock)
	case kind == v1StackBlock:
		return v1AppendItems(&r.decoder, &s.Stacks, count, v1Stack)
	case kind == v1GroupBlock:
		// Each rank has a group of its own, and append would grow the list in small steps.
		if count <= v1MostItems && len(s.Groups)+count > cap(s.Groups) {
			s.Groups = slices.Grow(s.Groups, max(len(s.Groups), count))
		}
		return v1AppendItems(&r.decoder, &s.Groups, count, v1Group)
	case kind == v1ProcessBlock && inPass:
		return r.appendProcesses(&s.Passes[len(s.Passes)-1].Processes, count)
	case kind == v1NodeBlock && inPass:
		return v1AppendItems(&r.decoder, &s.Passes[len(s.Passes)-1].Nodes, count, v1Node)
	default:
		return errV1Block
	}
}

func (r *v1Reader) startPass(processes int, overlaps bool) error {
	s := r.snapshot
	if len(s.Passes) > 0 {
		r.earlier = s.Latest()
		r.nextModel = 0
	}
	// Room is only reserved here, and is paid for as it is filled. So the last pass must have used its own.
	roomWasWasted := len(r.earlier) < cap(r.earlier)/2
	if roomWasWasted || len(s.Passes) >= v1MostPasses {
		return errV1Value
	}
	const mostReserved = 1 << 20
	reserved := make([]Process, 0, min(processes, mostReserved))
	s.Passes = append(s.Passes, Pass{Processes: reserved, Overlaps: overlaps})
	return nil
}

// v1Extend adds a block's items to a list, as zeros.
func v1Extend[T any](budget *memoryBudget, items *[]T, count int) error {
	if count > v1MostItems {
		return errV1Value
	}
	// Empty blocks cost time.
	const blockOverhead = 64
	if err := budget.take(count*sizeOf[T]() + blockOverhead); err != nil {
		return err
	}
	*items = append(*items, make([]T, count)...)
	return nil
}

// v1AppendItems decodes items whose model is the item before.
func v1AppendItems[T any](d *v1Decoder, items *[]T, count int, decode v1Func[T]) error {
	first := len(*items)
	if err := v1Extend(d.budget, items, count); err != nil {
		return err
	}
	for i := first; i < len(*items); i++ {
		d.startItem()
		decode(d, &(*items)[i], v1Model(*items, nil, i))
	}
	return nil
}

// appendProcesses decodes processes whose model is in the pass before, or else is the process before.
func (r *v1Reader) appendProcesses(processes *[]Process, count int) error {
	d := &r.decoder
	first := len(*processes)
	if err := v1Extend(d.budget, processes, count); err != nil {
		return err
	}
	for i := first; i < len(*processes) && d.err == nil; i++ {
		d.startItem()
		index := r.nextModel + int(d.takeDifference())
		model := v1Model(*processes, nil, i)
		if index >= 0 && index < len(r.earlier) {
			model = &r.earlier[index]
			r.nextModel = index + 1
		}
		v1Process(d, &(*processes)[i], model)
	}
	return nil
}
