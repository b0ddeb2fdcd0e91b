package debuginfo

import "debug/dwarf"

// NextEntry skips the null entries that end lists of children. It gives nil at the end, and where the data is damaged.
func NextEntry(reader *dwarf.Reader) *dwarf.Entry {
	// A unit that ends within a number makes the reader give null entries for ever.
	const mostNulls = 10_000
	for range mostNulls {
		entry, _ := reader.Next()
		if entry == nil || entry.Tag != 0 {
			return entry
		}
	}
	return nil
}
