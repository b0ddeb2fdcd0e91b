package ehframe

import "strings"

// commonEntry is a CIE: what the entries of many functions share.
type commonEntry struct {
	codeAlignment   uint64
	dataAlignment   int64
	returnColumn    uint64
	pointerEncoding byte
	// augmented says that this entry and those of its functions have a block of extra data.
	augmented    bool
	signalFrame  bool
	instructions buffer
}

// functionEntry is an FDE.
type functionEntry struct {
	common       commonEntry
	start, end   uint64
	instructions buffer
}

// recordAt returns the body of the length-prefixed record at an offset in .eh_frame.
func (t *Table) recordAt(offset uint64) buffer {
	const longLengthFollows = 0xffffffff
	section := buffer{data: t.frames.Data, address: t.frames.Address}
	section.take(offset)
	length := section.fixed(4)
	if length == longLengthFollows {
		length = section.fixed(8)
	}
	return section.take(length)
}

func (t *Table) parseFunction(offset uint64) (functionEntry, error) {
	body := t.recordAt(offset)
	bodyOffset := body.address - t.frames.Address
	// The body starts with the distance back to its common entry. That entry itself has 0 there.
	distance := body.fixed(4)
	if distance == 0 {
		return functionEntry{}, errDamaged
	}
	common, ok := parseCommon(t.recordAt(bodyOffset - distance))
	if !ok || common.returnColumn != t.returnColumn {
		return functionEntry{}, errDamaged
	}
	start := body.pointer(common.pointerEncoding)
	size := body.pointer(common.pointerEncoding & formatMask)
	if common.augmented {
		body.block()
	}
	if body.failed {
		return functionEntry{}, errDamaged
	}
	return functionEntry{common: common, start: start, end: start + size, instructions: body}, nil
}

func parseCommon(body buffer) (commonEntry, bool) {
	id := body.fixed(4)
	version := body.byte()
	letters, augmented := strings.CutPrefix(body.text(), "z")
	// Only after a "z" can the data of unknown letters be skipped.
	if id != 0 || !augmented && letters != "" {
		return commonEntry{}, false
	}
	if version == 4 {
		body.take(2) // the sizes of an address and a segment selector
	}
	common := commonEntry{augmented: augmented}
	common.codeAlignment = body.unsigned()
	common.dataAlignment = body.signed()
	common.returnColumn = body.unsigned()
	if augmented {
		common.readAugmentation(letters, body.block())
	}
	common.instructions = body
	return common, !body.failed
}

func (c *commonEntry) readAugmentation(letters string, data buffer) {
	for _, letter := range letters {
		switch letter {
		case 'R':
			c.pointerEncoding = data.byte()
		case 'S':
			c.signalFrame = true
		case 'P': // The personality routine is only for exceptions.
			data.pointer(data.byte())
		case 'L': // So is the encoding of a function's table of handlers.
			data.byte()
		}
	}
}
