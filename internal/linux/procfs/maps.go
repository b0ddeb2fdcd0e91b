package procfs

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Modules lists the files loaded in the address space of a process or thread.
func Modules(id int) ([]target.Module, error) {
	_, modules, err := AddressSpace(id)
	return modules, err
}

// AddressSpace gives all mappings of files too.
func AddressSpace(id int) ([]linuxabi.Mapping, []target.Module, error) {
	space, err := WithMemoryLock(id, func() (addressSpace, error) { return readAddressSpace(id) })
	if errors.Is(err, ErrStuck) {
		err = &os.PathError{Op: "read", Path: Path(id, "maps"), Err: err}
	}
	return space.mappings, linuxabi.Modules(space.mappings, space.auxv), err
}

type addressSpace struct {
	mappings []linuxabi.Mapping
	auxv     linuxabi.Auxv
}

func readAddressSpace(id int) (addressSpace, error) {
	raw, err := ReadWithoutLimit(Path(id, "auxv"))
	if err != nil {
		return addressSpace{}, err
	}
	space := addressSpace{auxv: linuxabi.ParseAuxv([]byte(raw))}
	space.mappings, err = queryMappings(id, space.auxv.VDSO)
	if err == nil {
		return space, nil
	}
	maps, err := ReadWithoutLimit(Path(id, "maps"))
	space.mappings = parseMaps(maps)
	return space, err
}

// MappingAt gives the file that a process or thread has mapped at an address, which is empty for anonymous memory.
func MappingAt(id int, address target.Address) (file string, mapped bool) {
	maps, _ := readFile(Path(id, "maps"))
	for line := range strings.SplitSeq(maps, "\n") {
		addresses, _, _ := strings.Cut(line, " ")
		start, end, _ := strings.Cut(addresses, "-")
		if parseHex(start) <= uint64(address) && uint64(address) < parseHex(end) {
			mapping, _ := parseMapping(line)
			return mapping.Path, true
		}
	}
	return "", false
}

// parseMaps lists the mappings of files, and that of the vdso.
func parseMaps(text string) []linuxabi.Mapping {
	mappings := make([]linuxabi.Mapping, 0, strings.Count(text, "\n"))
	for line := range strings.SplitSeq(text, "\n") {
		if mapping, ok := parseMapping(line); ok {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

// parseMapping decodes "start-end permissions offset device inode path".
func parseMapping(line string) (linuxabi.Mapping, bool) {
	addresses, rest, _ := strings.Cut(line, " ")
	permissions, rest, _ := strings.Cut(rest, " ")
	offset, rest, _ := strings.Cut(rest, " ")
	device, rest, _ := strings.Cut(rest, " ")
	inode, rest, _ := strings.Cut(rest, " ")
	// The kernel escapes nothing in a path but a newline.
	path := strings.ReplaceAll(strings.TrimLeft(rest, " "), "\\012", "\n")
	if !strings.HasPrefix(path, "/") && path != linuxabi.VDSO {
		return linuxabi.Mapping{}, false
	}
	start, end, _ := strings.Cut(addresses, "-")
	major, minor, _ := strings.Cut(device, ":")
	mapping := linuxabi.Mapping{
		Device:      linuxabi.Device{Major: parseHex(major), Minor: parseHex(minor)},
		Start:       target.Address(parseHex(start)),
		End:         target.Address(parseHex(end)),
		Offset:      parseHex(offset),
		Path:        path,
		MayHoldCode: strings.Contains(permissions, "x"),
	}
	// Only a module's first mapping needs a key.
	if mapping.Offset == 0 {
		mapping.FileKey = fileKey(mapping, inode)
	}
	return mapping, true
}

func fileKey(mapping linuxabi.Mapping, inode string) string {
	return mapping.Device.String() + " " + inode + " " + mapping.Path
}

func parseHex(text string) uint64 {
	value, _ := strconv.ParseUint(text, 16, 64)
	return value
}
