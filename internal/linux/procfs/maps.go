package procfs

import (
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

const usualMapsSize = 64 << 10

// Modules lists the files loaded in the address space of a process or thread.
func Modules(id int) ([]target.Module, error) {
	maps, err := readInto(make([]byte, 0, usualMapsSize), Path(id, "maps"))
	if err != nil {
		return nil, err
	}
	auxv, err := read(Path(id, "auxv"))
	if err != nil {
		return nil, err
	}
	text := string(maps)
	mappings := make([]linuxabi.Mapping, 0, strings.Count(text, "\n"))
	for line := range strings.SplitSeq(text, "\n") {
		if mapping, ok := parseMapping(line); ok {
			mappings = append(mappings, mapping)
		}
	}
	return linuxabi.Modules(mappings, linuxabi.ParseAuxv(auxv).Entry), nil
}

// parseMapping decodes "start-end perms offset device inode path".
func parseMapping(line string) (linuxabi.Mapping, bool) {
	var fields [5]string
	for i := range fields {
		fields[i], line, _ = strings.Cut(line, " ")
	}
	path := strings.ReplaceAll(strings.TrimLeft(line, " "), `\012`, "\n")
	if !strings.HasPrefix(path, "/") && path != linuxabi.VDSO {
		return linuxabi.Mapping{}, false
	}
	hex := func(text string) uint64 {
		value, _ := strconv.ParseUint(text, 16, 64)
		return value
	}
	start, end, _ := strings.Cut(fields[0], "-")
	mapping := linuxabi.Mapping{
		Start: target.Address(hex(start)), End: target.Address(hex(end)), Offset: hex(fields[2]),
		Path: path, MayHoldCode: strings.Contains(fields[1], "x"),
	}
	if mapping.Offset == 0 {
		mapping.FileKey = fields[3] + " " + fields[4] + " " + path
	}
	return mapping, true
}
