package python

// Each of these gives the line of the instruction at a byte offset, counted from the function's first line.

// lineOfSteps reads the table of 3.9: pairs that advance the offset, then the line.
func lineOfSteps(table []byte, offset int) (line int) {
	for ; len(table) >= 2; table = table[2:] {
		if offset -= int(table[0]); offset < 0 {
			break
		}
		line += int(int8(table[1]))
	}
	return line
}

// lineOfRanges reads the table of 3.10: pairs of a range's length and the change of line before it.
func lineOfRanges(table []byte, offset int) (line int) {
	const noLine = -128
	for ; len(table) >= 2 && offset >= 0; table = table[2:] {
		if offset -= int(table[0]); int8(table[1]) != noLine {
			line += int(int8(table[1]))
		}
	}
	return line
}

// lineOfLocations reads the table of 3.11 and later. An entry starts with a byte
// that has its top bit set, its form, and the number of instructions that it covers.
func lineOfLocations(table []byte, offset int) (line int) {
	const start, firstOneLine, noColumns, long = 0x80, 10, 13, 14
	for i := 0; i < len(table) && offset >= 0; i++ {
		if table[i]&start == 0 {
			continue
		}
		offset -= 2 * (int(table[i]&7) + 1)
		switch form := int(table[i] >> 3 & 15); {
		case form == noColumns || form == long:
			line += signedNumber(table[i+1:])
		case form >= firstOneLine && form < noColumns:
			line += form - firstOneLine
		}
	}
	return line
}

// signedNumber reads groups of six bits, lowest first. The lowest bit of all is the sign.
func signedNumber(data []byte) int {
	const more, longest = 0x40, 6
	value := 0
	for i, b := range data[:min(len(data), longest)] {
		if value |= int(b&(more-1)) << (6 * i); b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
