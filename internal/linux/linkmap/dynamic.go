package linkmap

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// dynamicTags has the values of a dynamic section.
type dynamicTags map[elf.DynTag]uint64

func parseDynamic(entries []byte) dynamicTags {
	const entrySize = 16 // a tag and a value
	tags := dynamicTags{}
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		tag := elf.DynTag(binary.LittleEndian.Uint64(entries))
		tags[tag] = binary.LittleEndian.Uint64(entries[8:])
	}
	return tags
}

// addDynamic adds the tables that the dynamic section points to. Nothing
// records the number of symbols, so it follows from the tables that use them.
func (r *rebuilder) addDynamic(segment elf.Prog64) {
	tags := parseDynamic(r.read(segment.Vaddr, segment.Filesz))
	var symbolCount uint64
	if table := r.unbiased(tags[elf.DT_GNU_HASH]); table != 0 {
		symbolCount = r.addGNUHash(table)
	} else if table := r.unbiased(tags[elf.DT_HASH]); table != 0 {
		symbolCount = r.read32(table + 4) // nchain
	}
	forData := r.addRelocations(r.unbiased(tags[elf.DT_RELA]), tags[elf.DT_RELASZ])
	forCalls := r.addRelocations(r.unbiased(tags[elf.DT_JMPREL]), tags[elf.DT_PLTRELSZ])
	symbolCount = max(symbolCount, forData, forCalls)

	namesSection := uint32(len(r.sections))
	r.copySection(".dynstr", elf.SHT_STRTAB, r.unbiased(tags[elf.DT_STRTAB]), tags[elf.DT_STRSZ])
	symbols := r.copySection(".dynsym", elf.SHT_DYNSYM, r.unbiased(tags[elf.DT_SYMTAB]), symbolCount*elf.Sym64Size)
	symbols.Link = namesSection
}

// unbiased gives the file's own address for one in the dynamic section, to which glibc adds the bias in place.
func (r *rebuilder) unbiased(address uint64) uint64 {
	if address >= uint64(r.loaded.start) {
		return address - r.bias
	}
	return address
}

// addGNUHash returns the number of symbols, which ends with the last chain.
func (r *rebuilder) addGNUHash(table uint64) uint64 {
	const headerSize = 16
	bucketCount := r.read32(table)
	firstSymbol := r.read32(table + 4)
	filterWords := r.read32(table + 8)
	buckets := table + headerSize + 8*filterWords
	chains := buckets + 4*bucketCount

	var lastChainStart uint64
	for bucket := range slices.Chunk(r.read(buckets, 4*bucketCount), 4) {
		lastChainStart = max(lastChainStart, uint64(binary.LittleEndian.Uint32(bucket)))
	}
	symbolCount := firstSymbol
	if lastChainStart > 0 && lastChainStart >= firstSymbol {
		symbolCount = lastChainStart + r.chainLength(chains+4*(lastChainStart-firstSymbol))
	}
	end := chains + 4*(symbolCount-firstSymbol)
	r.copySection(".gnu.hash", elf.SHT_GNU_HASH, table, end-table)
	return symbolCount
}

// chainLength counts the hashes from an address up to the one whose lowest bit marks the end.
func (r *rebuilder) chainLength(chain uint64) uint64 {
	var length uint64
	for r.err == nil {
		hash := r.read32(chain + 4*length)
		length++
		if hash&1 != 0 {
			break
		}
	}
	return length
}

// addRelocations adds a table of relocations, and marks the part of the global
// offset table that they fill. It returns how many symbols they need.
func (r *rebuilder) addRelocations(table, size uint64) (symbolCount uint64) {
	const relaSize, slotSize = 24, 8
	entries := r.read(table, size)
	r.addSection(".rela", elf.SHT_RELA, table, entries)
	var slots []uint64
	for ; len(entries) >= relaSize; entries = entries[relaSize:] {
		info := binary.LittleEndian.Uint64(entries[8:])
		if r.abi.IsImportRelocation(elf.R_TYPE64(info)) {
			slots = append(slots, binary.LittleEndian.Uint64(entries))
			symbolCount = max(symbolCount, uint64(elf.R_SYM64(info))+1)
		}
	}
	if len(slots) > 0 {
		got := r.addSection(".got", elf.SHT_NOBITS, slices.Min(slots), nil)
		got.Size = slices.Max(slots) + slotSize - got.Addr
	}
	return symbolCount
}
