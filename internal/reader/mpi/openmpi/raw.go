package openmpi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// rawObject is a copy of some of the target's memory, for reading with no layout.
type rawObject []byte

// readRaw gives nil for a null pointer, and for memory that cannot be read.
func (o *objects) readRaw(address target.Address, size int64) rawObject {
	raw := make(rawObject, size)
	if address == 0 || o.ReadMemory(raw, address) != nil {
		return nil
	}
	return raw
}

// readRawSymbol copies the start of a global variable.
func (o *objects) readRawSymbol(name string) rawObject {
	const limit = 1024
	symbol, _ := o.Lookup(name)
	return o.readRaw(symbol.Address, symbol.SizeUpTo(limit))
}

func (raw rawObject) pointer(offset int64) target.Address {
	return target.Address(binary.LittleEndian.Uint64(raw[offset:]))
}

func (raw rawObject) int32(offset int64) int32 {
	return int32(binary.LittleEndian.Uint32(raw[offset:]))
}

// find returns the first aligned offset at which width bytes pass a test.
func (raw rawObject) find(alignment, width int64, test func(offset int64) bool) (int64, bool) {
	for offset := int64(0); offset+width <= int64(len(raw)); offset += alignment {
		if test(offset) {
			return offset, true
		}
	}
	return 0, false
}

// findPointer returns the offset of the first pointer that is not null and passes a test.
func (raw rawObject) findPointer(test func(target.Address) bool) (int64, bool) {
	return raw.find(word, word, func(offset int64) bool {
		pointer := raw.pointer(offset)
		return pointer != 0 && test(pointer)
	})
}

// findClass returns the offset of the first pointer to a class.
func (o *objects) findClass(raw rawObject, wanted class) (int64, bool) {
	address := o.address(string(wanted))
	return raw.findPointer(func(pointer target.Address) bool { return pointer == address })
}
