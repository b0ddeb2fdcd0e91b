package fakeproc

import (
	"debug/elf"
	"slices"
)

// Frame is one function's unwind information.
type Frame struct {
	Address, Size uint64
	// Instructions are DWARF's for call frames. Before them, the CFA is rsp+8 and
	// the return address is at CFA-8. Offsets count in units of -8 bytes.
	Instructions []byte
	// Signal marks the code to which a signal handler returns.
	Signal bool
}

// The DW_EH_PE encodings that linkers use.
const (
	uint32Encoding       = 0x03
	pcRelativeEncoding   = 0x1b
	dataRelativeEncoding = 0x3b
)

// addFrames gives each function a common entry of its own.
func (w *writer) addFrames(frames []Frame) {
	start := w.end()
	var records []byte
	var entries []uint64
	for _, frame := range frames {
		common := record(commonEntry(frame.Signal))
		entry := start + uint64(len(records)+len(common))
		distanceToCommon := uint32(len(common) + 4)
		distanceToCode := uint32(frame.Address - (entry + 8))
		const noAugmentation = 0
		body := append(encode([]uint32{distanceToCommon, distanceToCode, uint32(frame.Size)}), noAugmentation)
		records = slices.Concat(records, common, record(append(body, frame.Instructions...)))
		entries = append(entries, entry)
	}
	w.add(".eh_frame", elf.SHT_PROGBITS, slices.Concat(records, record(nil)))

	base := w.end()
	table := []uint32{uint32(start - (base + 4)), uint32(len(frames))}
	for i, frame := range frames {
		table = append(table, uint32(frame.Address-base), uint32(entries[i]-base))
	}
	const version = 1
	index := append([]byte{version, pcRelativeEncoding, uint32Encoding, dataRelativeEncoding}, encode(table)...)
	w.addSegment(elf.PT_GNU_EH_FRAME, w.add(".eh_frame_hdr", elf.SHT_PROGBITS, index))
}

func record(body []byte) []byte { return append(encode(uint32(len(body))), body...) }

func commonEntry(signal bool) []byte {
	augmentation := "zR"
	if signal {
		augmentation += "S"
	}
	return slices.Concat(
		[]byte{0, 0, 0, 0, 1}, // the id and the version
		[]byte(augmentation+"\x00"),
		[]byte{1, 0x78, 16}, // the units 1 and -8, and the return address's column
		[]byte{1, pcRelativeEncoding},
		[]byte{0x0c, 7, 8}, // DW_CFA_def_cfa rsp, 8
		[]byte{0x90, 1},    // DW_CFA_offset 16, 1
	)
}
