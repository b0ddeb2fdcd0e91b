package values

import (
	"debug/dwarf"
	"errors"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

var errNoThreadStorage = errors.New("it is thread-local, and the thread's copy cannot be found")

// threadLocalAddress takes an offset in the module's block of thread-local storage.
func (a *activation) threadLocalAddress(offset uint64) (target.Address, error) {
	pointer := a.img.ThreadPointer(a.trace.Pthread)
	file, err := a.module.File()
	if pointer == 0 || err != nil {
		return 0, errNoThreadStorage
	}
	if a.module.IsExecutable() {
		size, alignment := file.ThreadLocalBlock()
		return pointer.Add(a.img.ABI().ProgramThreadLocalOffset(size, alignment)) + target.Address(offset), nil
	}
	block, err := a.threadLocalBlockOfLibrary(pointer)
	return block + target.Address(offset), err
}

// threadLocalBySymbol takes a global that has no location, as no thread-local one has on arm64.
func (a *activation) threadLocalBySymbol(variable *debuginfo.Entry) (storage, bool) {
	file, err := a.module.File()
	if err != nil || lacksMangledName(variable) {
		return storage{}, false
	}
	offsets := file.ThreadLocalOffsets(variable.LinkageName())
	if len(offsets) == 0 {
		return storage{}, false
	}
	hasNamesakes := len(variable.Unit.Tree().Named(variable.Name())) > 1
	if len(offsets) > 1 || hasNamesakes && !variable.Flag(dwarf.AttrExternal) {
		return missing(errNoThreadStorage), true
	}
	address, err := a.threadLocalAddress(offsets[0])
	if err != nil {
		return missing(err), true
	}
	return inMemory(address), true
}

// threadLocalBlockOfLibrary asks glibc's records, whose places it publishes for libthread_db.
func (a *activation) threadLocalBlockOfLibrary(pointer target.Address) (target.Address, error) {
	list, _ := a.img.Lookup(linkmap.ListSymbol)
	record := linkmap.RecordOf(a.img, list.Address, a.module.LoadedAddress(0))
	distance, hasDistance := a.publishedMember(record, "_thread_db_link_map_l_tls_offset")
	number, hasNumber := a.publishedMember(record, "_thread_db_link_map_l_tls_modid")
	if !hasDistance || !hasNumber {
		return 0, errNoThreadStorage
	}
	// The blocks of the libraries that are loaded at the start lie beside the program's.
	if distance > 0 && a.img.ABI().IsThreadLocalOffset(-distance) {
		return pointer.Add(-distance), nil
	}
	if distance > 0 {
		return pointer.Add(distance), nil
	}

	// Any other is made on first use. The thread's vector has two words for each, after its length at index -1.
	const entrySize, notMade = 2 * arch.WordSize, ^uint64(0)
	vector, err := a.img.Word(pointer.Add(a.img.ABI().ThreadVectorOffset()))
	length, lengthErr := a.img.Word(target.Address(vector).Add(-entrySize))
	if err != nil || lengthErr != nil {
		return 0, errNoThreadStorage
	}
	block, err := a.img.Word(target.Address(vector).Add(number * entrySize))
	isMade := uint64(number) <= length && block != 0 && block != notMade
	if err != nil || !isMade {
		return 0, errors.New("it is thread-local, and the thread has not used it yet")
	}
	return target.Address(block), nil
}

// publishedMember reads a word of a structure. The third number of its descriptor is its offset.
func (a *activation) publishedMember(structure target.Address, descriptor string) (int64, bool) {
	symbol, found := a.img.Lookup(descriptor)
	if !found || structure == 0 {
		return 0, false
	}
	numbers := layout.At(a.img, symbol.Address)
	word, err := a.img.Word(structure.Add(int64(numbers.Uint32Element(2))))
	return int64(word), err == nil && numbers.Err() == nil
}
