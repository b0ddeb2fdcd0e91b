package elffile

import (
	"debug/elf"
	"encoding/binary"
)

// gnuHash is the index of the exported symbols. It lets most look-ups fail without reading the symbol table at all.
type gnuHash struct {
	// buckets has the first symbol of each chain, or 0.
	buckets words
	// chains has the hash of each symbol from firstSymbol on. Its lowest bit marks the end of a chain.
	chains      words
	firstSymbol int
}

// words is an array of 32-bit numbers.
type words []byte

func (w words) count() int      { return len(w) / 4 }
func (w words) at(i int) uint32 { return binary.LittleEndian.Uint32(w[4*i:]) }

// loadGNUHash gives a table without buckets if the section is absent or damaged.
func (f *File) loadGNUHash() gnuHash {
	// The section starts with these words, and one more. A Bloom filter follows, which is not used here.
	const bucketCount, firstSymbol, filterWords, headerSize = 0, 1, 2, 16
	data := words(sectionData(f.elf.SectionByType(elf.SHT_GNU_HASH)))
	if len(data) < headerSize {
		return gnuHash{}
	}
	bucketsStart := headerSize + 8*uint64(data.at(filterWords))
	chainsStart := bucketsStart + 4*uint64(data.at(bucketCount))
	if chainsStart > uint64(len(data)) {
		return gnuHash{}
	}
	return gnuHash{
		buckets:     data[bucketsStart:chainsStart],
		chains:      data[chainsStart:],
		firstSymbol: int(data.at(firstSymbol)),
	}
}

// find gives the position of a name in the dynamic symbol table. It loads that table only if a hash matches.
func (h gnuHash) find(name string, symbols func() symbolTable) (int, bool) {
	const endOfChain = 1
	hash := hashName(name)
	first := int(h.buckets.at(int(hash) % h.buckets.count()))
	if first == 0 || first < h.firstSymbol {
		return 0, false
	}
	for i := first; i-h.firstSymbol < h.chains.count(); i++ {
		link := h.chains.at(i - h.firstSymbol)
		if link|endOfChain == hash|endOfChain && string(symbols().name(i)) == name {
			return i, i < symbols().count()
		}
		if link&endOfChain != 0 {
			break
		}
	}
	return 0, false
}

func hashName(name string) uint32 {
	hash := uint32(5381)
	for i := range len(name) {
		hash = hash*33 + uint32(name[i])
	}
	return hash
}
