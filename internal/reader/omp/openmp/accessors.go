package openmp

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Globals lists the module's own variables that an exported function uses, nearest first.
// Such tiny functions show where a stripped runtime keeps them.
func Globals(img *image.Image, module *image.Module, function string) []amd64.Access {
	symbol, ok := module.Lookup(function)
	if !ok {
		return nil
	}
	file, _ := module.File()
	const instructions = 120
	var found []amd64.Access
	for access := range amd64.LookAhead(img, symbol.Address, amd64.Registers{}, instructions) {
		known := slices.ContainsFunc(found, func(other amd64.Access) bool { return other.At == access.At })
		if !known && access.Op != x86asm.CALL && img.ModuleAt(access.At) == module && !file.InGOT(module.FileAddress(access.At)) {
			found = append(found, access)
		}
	}
	return found
}

// Load reads the number that an access would.
func Load(memory target.Memory, access amd64.Access) (uint64, bool) {
	var raw [8]byte
	ok := access.MemBytes > 0 && access.MemBytes <= len(raw) && memory.ReadMemory(raw[:access.MemBytes], access.At) == nil
	return binary.LittleEndian.Uint64(raw[:]), ok
}

// UsesOffsets reports whether an exported function reads members at all of the offsets.
func UsesOffsets(img *image.Image, module *image.Module, function string, offsets ...int64) bool {
	symbol, _ := module.Lookup(function)
	for inst := range amd64.Sweep(img, symbol.Address, symbol.Size) {
		if mem, ok := inst.Memory(); ok {
			offsets = slices.DeleteFunc(offsets, func(offset int64) bool { return offset == mem.Disp })
		}
	}
	return len(offsets) == 0
}

var versionDate = regexp.MustCompile(`^[^\x00]{0,8}?(\d{6})`)

// Version finds the value of _OPENMP after a label among a runtime's constant texts, or gives 0.
func Version(module *image.Module, label string) int {
	file, err := module.File()
	if err != nil {
		return 0
	}
	_, rest, _ := bytes.Cut(file.Constants(), []byte(label))
	version := 0
	if match := versionDate.FindSubmatch(rest[:min(len(rest), 32)]); match != nil {
		version, _ = strconv.Atoi(string(match[1]))
	}
	return version
}
