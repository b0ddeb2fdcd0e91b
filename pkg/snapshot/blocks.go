package snapshot

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unsafe"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// The kinds of block. Each holds a bounded batch, so neither side needs a second copy of the whole.
const (
	endBlock = iota
	stackBlock
	groupBlock
	// passBlock starts a pass. Its count is the number of processes that follow.
	passBlock
	overlappingPassBlock
	processBlock
	nodeBlock
)

const (
	batch        = 1024
	largestBlock = 1 << 30
)

// codeBatch codes items[from:], each modelled on the one before it.
func codeBatch[T Stack | mpi.Group | Node](c *coder, items []T, from int, each func(c *coder, v, model *T)) {
	for i := from; i < len(items); i++ {
		if c.shifts = c.shifts[:0]; i == 0 {
			each(c, &items[i], new(T))
		} else {
			each(c, &items[i], &items[i-1])
		}
	}
}

// passCoder models a process on itself in the pass before, or else on the process before it.
type passCoder struct {
	earlier []Process
	// next is where in that pass the last model was, plus one.
	next int
}

func (p *passCoder) code(c *coder, processes []Process, from int) {
	for i := from; i < len(processes) && c.err == nil; i++ {
		// Passes are sorted alike, and a model that is another process only costs space.
		place := p.next
		for !c.reading && place < len(p.earlier) && p.earlier[place].Rank < processes[i].Rank {
			place++
		}
		c.shifts = c.shifts[:0]
		switch number(c, &place, p.next); {
		case place >= 0 && place < len(p.earlier):
			codeProcess(c, &processes[i], &p.earlier[place])
			p.next = place + 1
		case i > 0:
			codeProcess(c, &processes[i], &processes[i-1])
		default:
			codeProcess(c, &processes[i], &Process{})
		}
	}
}

func (s *Snapshot) encode(w io.Writer) (err error) {
	c := &coder{places: map[string]int{}}
	flush := func(kind byte, count int) {
		header := []byte{kind}
		for _, n := range []int{count, len(c.tokens), len(c.literals)} {
			header = binary.AppendUvarint(header, uint64(n))
		}
		for _, part := range [][]byte{header, c.tokens, c.literals} {
			if err == nil {
				_, err = w.Write(part)
			}
		}
		c.tokens, c.literals = c.tokens[:0], c.literals[:0]
	}
	inBatches := func(kind byte, length int, code func(from, to int)) {
		for from := 0; from < length; from += batch {
			code(from, min(from+batch, length))
			flush(kind, min(batch, length-from))
		}
	}
	inBatches(stackBlock, len(s.Stacks), func(from, to int) { codeBatch(c, s.Stacks[:to], from, codeStack) })
	inBatches(groupBlock, len(s.Groups), func(from, to int) { codeBatch(c, s.Groups[:to], from, codeGroup) })
	var passes passCoder
	for _, pass := range s.Passes {
		if pass.Overlaps {
			flush(overlappingPassBlock, len(pass.Processes))
		} else {
			flush(passBlock, len(pass.Processes))
		}
		inBatches(processBlock, len(pass.Processes), func(from, to int) { passes.code(c, pass.Processes[:to], from) })
		inBatches(nodeBlock, len(pass.Nodes), func(from, to int) { codeBatch(c, pass.Nodes[:to], from, codeNode) })
		passes = passCoder{earlier: pass.Processes}
	}
	flush(endBlock, 0)
	return err
}

// readBlock loads the coder. Its buffer grows only as data comes, whatever the header says.
func readBlock(r *bufio.Reader, c *coder, buffer *[]byte) (kind byte, count int, err error) {
	kind, err = r.ReadByte()
	var sizes [3]uint64
	for i := range sizes {
		if err == nil {
			sizes[i], err = binary.ReadUvarint(r)
		}
	}
	if err != nil {
		return 0, 0, err
	}
	if slices.Max(sizes[:]) > largestBlock {
		return 0, 0, errCode
	}
	const step = 1 << 20
	data, size := (*buffer)[:0], int(sizes[1]+sizes[2])
	for len(data) < size {
		have := len(data)
		if !c.allowed.take(min(size-have, step)) {
			return 0, 0, errTooLarge
		}
		data = append(data, make([]byte, min(size-have, step))...)
		if _, err := io.ReadFull(r, data[have:]); err != nil {
			return 0, 0, err
		}
	}
	*buffer, c.tokens, c.literals = data, data[:sizes[1]], data[sizes[1]:]
	return kind, int(sizes[0]), nil
}

func decode(r *bufio.Reader, allowed *allowance) (*Snapshot, error) {
	s, c := &Snapshot{}, &coder{reading: true, allowed: allowed}
	var passes passCoder
	var buffer []byte
	itemSize := map[byte]int{stackBlock: int(unsafe.Sizeof(Stack{})), groupBlock: int(unsafe.Sizeof(mpi.Group{})), processBlock: int(unsafe.Sizeof(Process{})), nodeBlock: int(unsafe.Sizeof(Node{}))}
	// Empty blocks cost time.
	const blockOverhead = 64
	for {
		kind, count, err := readBlock(r, c, &buffer)
		switch {
		case err != nil:
			return nil, err
		case kind == endBlock:
			return s, nil
		case kind == passBlock || kind == overlappingPassBlock:
			if len(s.Passes) > 0 {
				passes = passCoder{earlier: s.Latest()}
			}
			// The room is only reserved here, and counted as it is filled.
			const trusted, mostPasses = 1 << 20, 1 << 12
			if len(s.Passes) >= mostPasses || len(s.Passes) > 0 && len(s.Latest()) < cap(s.Latest())/2 {
				return nil, errCode
			}
			s.Passes = append(s.Passes, Pass{Processes: make([]Process, 0, min(count, trusted)), Overlaps: kind == overlappingPassBlock})
		case count > batch:
			return nil, errCode
		case !allowed.take(count*itemSize[kind] + blockOverhead):
			return nil, errTooLarge
		case kind == stackBlock:
			s.Stacks = append(s.Stacks, make([]Stack, count)...)
			codeBatch(c, s.Stacks, len(s.Stacks)-count, codeStack)
		case kind == groupBlock:
			// Each rank has a group of its own, and append would grow the list in small steps.
			if len(s.Groups)+count > cap(s.Groups) {
				s.Groups = slices.Grow(s.Groups, max(len(s.Groups), count))
			}
			s.Groups = append(s.Groups, make([]mpi.Group, count)...)
			codeBatch(c, s.Groups, len(s.Groups)-count, codeGroup)
		case kind == processBlock && len(s.Passes) > 0:
			processes := append(s.Latest(), make([]Process, count)...)
			passes.code(c, processes, len(processes)-count)
			s.Passes[len(s.Passes)-1].Processes = processes
		case kind == nodeBlock && len(s.Passes) > 0:
			pass := &s.Passes[len(s.Passes)-1]
			pass.Nodes = append(pass.Nodes, make([]Node, count)...)
			codeBatch(c, pass.Nodes, len(pass.Nodes)-count, codeNode)
		default:
			return nil, errors.New("it has a block of an unknown kind")
		}
		if c.err != nil || len(c.tokens)+len(c.literals) > 0 {
			return nil, cmp.Or(c.err, errCode)
		}
	}
}
