package procfs

import (
	"slices"
	"strconv"
	"strings"
)

// Mount is a mounted file system, as one process sees it.
type Mount struct {
	// ID is unique on the machine. Parent is that of the mount in which Point lies.
	ID, Parent int
	// Device is "MAJOR:MINOR". It is the same for all mounts of one file system.
	Device string
	Point  string
	Type   string
}

// Mounts lists those of a process. Unlike statfs, that asks no file system.
func Mounts(pid int) ([]Mount, error) {
	text, err := readFile(Path(pid, "mountinfo"))
	return parseMounts(text), err
}

func parseMounts(text string) []Mount {
	const (
		deviceField = 2
		pointField  = 4
	)
	unescaper := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var mounts []Mount
	for line := range strings.Lines(text) {
		fields := strings.Split(line, " ")
		typeField := slices.Index(fields, "-") + 1
		if typeField <= pointField || typeField == len(fields) {
			continue
		}
		mount := Mount{
			Device: fields[deviceField],
			Point:  unescaper.Replace(fields[pointField]),
			Type:   unescaper.Replace(fields[typeField]),
		}
		mount.ID, _ = strconv.Atoi(fields[0])
		mount.Parent, _ = strconv.Atoi(fields[1])
		mounts = append(mounts, mount)
	}
	return mounts
}
