package python

// lineOf gives the line of the instruction at a byte offset, counted from the function's first line.
func (g generation) lineOf(table []byte, offset int) int {
	switch g {
	case python39:
		return lineOfSteps(table, offset)
	case python310:
		return lineOfRanges(table, offset)
	default:
		return lineOfLocations(table, offset)
	}
}

// lineOfSteps reads the table of 3.9: pairs that advance the offset, then the line.
func lineOfSteps(table []byte, offset int) int {
	line := 0
	for ; len(table) >= 2; table = table[2:] {
		offset -= int(table[0])
		if offset < 0 {
			break
		}
		line += int(int8(table[1]))
	}
	return line
}

// lineOfRanges reads the table of 3.10: pairs of a range's length and the change of line before it.
func lineOfRanges(table []byte, offset int) int {
	const noLine = -128
	line := 0
	for ; len(table) >= 2 && offset >= 0; table = table[2:] {
		offset -= int(table[0])
		if change := int8(table[1]); change != noLine {
			line += int(change)
		}
	}
	return line
}

// The first byte of an entry in the table of 3.11 and later: a mark, four bits of form,
// and the number of instructions that it covers, less one.
const (
	entryMark = 0x80
	formShift = 3
	formMask  = 15
	countMask = 7
)

// The forms of entry that change the line. Three in a row advance it by 0, 1 and 2.
const (
	formOneLine   = 10
	formNoColumns = 13
	formLong      = 14
)

// lineOfLocations reads the table of 3.11 and later.
func lineOfLocations(table []byte, offset int) int {
	line := 0
	for i := 0; i < len(table) && offset >= 0; i++ {
		if table[i]&entryMark == 0 {
			continue
		}
		offset -= instructionSize * (int(table[i]&countMask) + 1)
		form := int(table[i] >> formShift & formMask)
		switch {
		case form == formNoColumns || form == formLong:
			line += signedVarint(table[i+1:])
		case form >= formOneLine && form < formNoColumns:
			line += form - formOneLine
		}
	}
	return line
}

// signedVarint reads groups of six bits, lowest first. The lowest bit of all is the sign.
func signedVarint(data []byte) int {
	const (
		groupBits = 6
		continues = 1 << groupBits
		maxGroups = 6
	)
	value := 0
	for i, group := range data[:min(len(data), maxGroups)] {
		value |= int(group&(continues-1)) << (groupBits * i)
		if group&continues == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
