package snapshot

// This file is the second layer of format 2: the content of a block is a tree of named parts.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	// essentialFlag is the bit of a part's flags that forbids skipping it. Readers ignore the others.
	essentialFlag = 1
	deepestPart   = 64
)

// part holds all the values that one field has in a block, as varints, in the order
// in which a walk over the block's items meets them. A zero always means "as in the model".
//
// Decoding a part changes nothing that another part depends on, except those
// below it. That is why a reader can skip a part that it does not know.
type part struct {
	name string
	// essential says that a verdict would be wrong without the part.
	essential bool
	// objects is the number of list items or optional objects that decoding the part makes.
	objects  uint64
	data     []byte
	children []*part
	// unlistedShift is the last one that [addressCodec] has met in the part.
	unlistedShift int64

	// known says that the reader has asked for the part.
	known bool
	// position is how much of data has been decoded.
	position int
	// broken says that a value was missing or impossible.
	broken bool
}

// add makes a child to write to.
func (p *part) add(name string) *part {
	child := &part{name: name}
	p.children = append(p.children, child)
	return child
}

// find returns a child to read from, or nil if the file has none. p may be nil.
func (p *part) find(name string) *part {
	if p == nil {
		return nil
	}
	for _, child := range p.children {
		if child.name == name {
			child.known = true
			return child
		}
	}
	return nil
}

func (p *part) putUnsigned(value uint64) {
	// Most values take one byte.
	if value < 0x80 {
		p.data = append(p.data, byte(value))
		return
	}
	p.data = binary.AppendUvarint(p.data, value)
}

// putSigned stores the zigzag form, in which 0, -1, 1 and -2 are 0, 1, 2 and 3.
func (p *part) putSigned(value int64) {
	p.putUnsigned(uint64(value<<1 ^ value>>63))
}

func (p *part) putBytes(value []byte) {
	p.putUnsigned(uint64(len(value)))
	p.data = append(p.data, value...)
}

// takeUnsigned gives 0 if the part is left out, which a nil p stands for, or if it is broken.
func (p *part) takeUnsigned() uint64 {
	if p == nil {
		return 0
	}
	// Most values take one byte.
	if p.position < len(p.data) && p.data[p.position] < 0x80 {
		p.position++
		return uint64(p.data[p.position-1])
	}
	value, length := binary.Uvarint(p.data[p.position:])
	if length <= 0 {
		p.broken = true
		return 0
	}
	p.position += length
	return value
}

func (p *part) takeSigned() int64 {
	zigzag := p.takeUnsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// takeUpTo is takeUnsigned for a value that is an index or a count.
func (p *part) takeUpTo(largest int) int {
	value := p.takeUnsigned()
	if value > uint64(largest) {
		p.broken = true
		return 0
	}
	return int(value)
}

func (p *part) takeBytes() []byte {
	length := p.takeUpTo(len(p.data))
	if length > p.remaining() {
		p.broken = true
		return nil
	}
	p.position += length
	return p.data[p.position-length : p.position]
}

func (p *part) remaining() int {
	return len(p.data) - p.position
}

// clear empties p and the parts below it for the next block, and keeps their memory.
func (p *part) clear() {
	p.data = p.data[:0]
	p.objects = 0
	p.unlistedShift = 0
	for _, child := range p.children {
		child.clear()
	}
}

// isNeeded reports whether the part, or one below it, holds anything but zeros. The others are
// left out, so a field that a job does not use costs nothing, and even an essential one stops no reader.
func (p *part) isNeeded() bool {
	isZero := bytes.Count(p.data, []byte{0}) == len(p.data)
	return !isZero || slices.ContainsFunc(p.children, (*part).isNeeded)
}

// pruned returns a copy of the tree that has only the parts that are needed.
func (p *part) pruned() *part {
	copied := *p
	copied.children = nil
	for _, child := range p.children {
		if child.isNeeded() {
			copied.children = append(copied.children, child.pruned())
		}
	}
	return &copied
}

// marshal appends the content of a block whose root is p: the directory of all parts, and then their data.
func (p *part) marshal(content []byte) []byte {
	var directory part
	p.describe(&directory)
	content = binary.AppendUvarint(content, uint64(len(directory.data)))
	content = append(content, directory.data...)
	return p.appendData(content)
}

func (p *part) describe(directory *part) {
	var flags uint64
	if p.essential {
		flags |= essentialFlag
	}
	directory.putBytes([]byte(p.name))
	directory.putUnsigned(flags)
	directory.putUnsigned(p.objects)
	directory.putUnsigned(uint64(len(p.data)))
	directory.putUnsigned(uint64(len(p.children)))
	for _, child := range p.children {
		child.describe(directory)
	}
}

func (p *part) appendData(content []byte) []byte {
	content = append(content, p.data...)
	for _, child := range p.children {
		content = child.appendData(content)
	}
	return content
}

var errDirectory = errors.New("a block does not match its directory")

// partParser is the inverse of [part.marshal].
type partParser struct {
	directory part
	// data is what no part has claimed yet.
	data   []byte
	budget *memoryBudget
}

// parseParts returns the root of a block. The parts refer to content.
func parseParts(content []byte, budget *memoryBudget) (*part, error) {
	whole := part{data: content}
	parser := partParser{directory: part{data: whole.takeBytes()}, budget: budget}
	parser.data = content[whole.position:]
	root, err := parser.parse(0)
	if err != nil {
		return nil, err
	}
	if len(parser.data) > 0 || parser.directory.remaining() > 0 {
		return nil, errDirectory
	}
	root.known = true
	return root, nil
}

func (pp *partParser) parse(depth int) (*part, error) {
	if err := pp.budget.take(sizeOf[part]()); err != nil {
		return nil, err
	}
	p := &part{}
	p.name = string(pp.directory.takeBytes())
	p.essential = pp.directory.takeUnsigned()&essentialFlag != 0
	p.objects = pp.directory.takeUnsigned()
	size := pp.directory.takeUpTo(len(pp.data))
	children := pp.directory.takeUpTo(pp.directory.remaining())
	if pp.directory.broken || depth > deepestPart {
		return nil, errDirectory
	}
	p.data = pp.data[:size]
	pp.data = pp.data[size:]
	for range children {
		child, err := pp.parse(depth + 1)
		if err != nil {
			return nil, err
		}
		p.children = append(p.children, child)
	}
	return p, nil
}

// search returns the path to the first part below p that matches, as "processes.first.rank".
func (p *part) search(matches func(*part) bool) (path string, found bool) {
	for _, child := range p.children {
		if matches(child) {
			return child.name, true
		}
		if rest, found := child.search(matches); found {
			return child.name + "." + rest, true
		}
	}
	return "", false
}

// checkSkipped fails if the reader has not asked for a part that must not be skipped.
func (p *part) checkSkipped() error {
	path, found := p.search(func(p *part) bool { return p.essential && !p.known })
	if found {
		return fmt.Errorf(
			"the snapshot cannot be judged without its part %.200q, which this rankscope does not know. %w",
			path, errNeedsNewer)
	}
	return nil
}

// checkDecoded fails unless each known part has had just the values that were asked of it.
func (p *part) checkDecoded() error {
	path, found := p.search(func(p *part) bool {
		return p.known && (p.broken || p.remaining() > 0)
	})
	if found {
		return fmt.Errorf("its part %q cannot be decoded", path)
	}
	return nil
}
