package snapshot

// This file has what the parts of a format 2 block share: its texts, and the shifts of
// addresses. Parts only refer to these, so one that is skipped takes nothing from the others.

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/base/slab"
)

const (
	// textsPart is a child of the root.
	textsPart = "texts"
	// shiftsPart is a child of each table and of the job, so a table that is skipped takes its shifts with it.
	shiftsPart = "shifts"
)

// A shift is the difference between an address and its model. Ranks differ in little but
// where their mappings lie, and all addresses in one mapping have the same shift.
//
// Each item of a table has a list of them. Shift 0 is always 0, and is not stored.
const (
	// mostShifts keeps the number of a shift within one byte, and the search for one short.
	mostShifts = 126
	// unlistedShift stands for a shift that the list has no room for.
	unlistedShift = mostShifts + 1
)

// blockEncoder is the state of writing a block. It is used again for the next, so that its memory is too.
type blockEncoder struct {
	root        *part
	textsPart   *part
	textNumbers map[string]uint64
	// shifts are those of the item that is being encoded.
	shifts []int64
}

func newBlockEncoder() *blockEncoder {
	root := &part{}
	return &blockEncoder{
		root:        root,
		textsPart:   root.add(textsPart),
		textNumbers: map[string]uint64{},
		shifts:      []int64{0},
	}
}

func (e *blockEncoder) startBlock() {
	e.root.clear()
	clear(e.textNumbers)
	e.textNumbers[""] = emptyText
}

// The number 0 means "as in the model", so the numbers of texts start with that of the empty one.
const (
	emptyText       = 1
	firstStoredText = 2
)

func (e *blockEncoder) textNumber(text string) uint64 {
	number, known := e.textNumbers[text]
	if !known {
		number = firstStoredText + e.textsPart.objects
		e.textNumbers[text] = number
		e.textsPart.objects++
		e.textsPart.putBytes([]byte(text))
	}
	return number
}

func (e *blockEncoder) shiftNumber(shift int64) uint64 {
	if number := slices.Index(e.shifts, shift); number >= 0 {
		return uint64(number)
	}
	if len(e.shifts) > mostShifts {
		return unlistedShift
	}
	e.shifts = append(e.shifts, shift)
	return uint64(len(e.shifts) - 1)
}

// endItem stores the item's shifts, each as its distance from the nearest one before it.
func (e *blockEncoder) endItem(shifts *part) {
	shifts.putUnsigned(uint64(len(e.shifts) - 1))
	for number := 1; number < len(e.shifts); number++ {
		shift := e.shifts[number]
		base := nearest(e.shifts[:number], shift)
		shifts.putUnsigned(uint64(base))
		shifts.putSigned(shift - e.shifts[base])
	}
	e.shifts = e.shifts[:1]
}

func nearest(values []int64, wanted int64) (index int) {
	least := int64(math.MaxInt64)
	for i, value := range values {
		distance := max(value-wanted, wanted-value)
		if distance < least {
			least = distance
			index = i
		}
	}
	return index
}

// blockDecoder is the state of reading one block.
type blockDecoder struct {
	root   *part
	budget *memoryBudget
	pools  pools
	// err is the first failure to allocate. Other failures are noted in the parts.
	err error
	// texts are by number.
	texts []string
	// shifts are those of the item that is being decoded.
	shifts []int64
}

func newBlockDecoder(content []byte, budget *memoryBudget, memory pools) (*blockDecoder, error) {
	root, err := parseParts(content, budget)
	if err != nil {
		return nil, err
	}
	texts, err := decodeTexts(root.find(textsPart), budget)
	if err != nil {
		return nil, err
	}
	return &blockDecoder{
		root:   root,
		budget: budget,
		pools:  memory,
		texts:  texts,
		shifts: []int64{0},
	}, nil
}

func decodeTexts(p *part, budget *memoryBudget) ([]string, error) {
	if p == nil {
		return make([]string, firstStoredText), nil
	}
	if p.objects > uint64(len(p.data)) {
		return nil, errDirectory
	}
	texts, err := allocate(budget, &slab.Pool[string]{}, firstStoredText+p.objects)
	if err != nil {
		return nil, err
	}
	// All texts share one allocation.
	all := string(p.data)
	for number := firstStoredText; number < len(texts); number++ {
		length := len(p.takeBytes())
		texts[number] = all[p.position-length : p.position]
	}
	return texts, nil
}

// startItem loads the item's shifts.
func (d *blockDecoder) startItem(shifts *part) {
	d.shifts = d.shifts[:1]
	for range shifts.takeUpTo(mostShifts) {
		base := shifts.takeUpTo(len(d.shifts) - 1)
		d.shifts = append(d.shifts, d.shifts[base]+shifts.takeSigned())
	}
}
