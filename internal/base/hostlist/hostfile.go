package hostlist

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/base/textfile"
)

const maxFileSize = 64 << 20

// What a hostfile has beside the names. [\s\pZ] is any kind of space.
var (
	// rankAssignment starts a line of a rankfile: "rank 0=".
	rankAssignment = regexp.MustCompile(`^rank\s+\d+\s*=`)
	// option is like " slots=4".
	option = regexp.MustCompile(`[\s\pZ][\w-]+[\s\pZ]*=[\s\pZ]*[^\s\pZ]*`)
	// bareSlotCount is like " 4". Grid Engine follows it with a queue, and more.
	bareSlotCount = regexp.MustCompile(`[\s\pZ]\d+([\s\pZ]+\S+@.*|[\s\pZ,]|$)`)
)

// ReadFile reads a hostfile of Open MPI, MPICH, PBS, Grid Engine or pdsh.
func ReadFile(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines, err := textfile.ReadLines(file, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var hosts []string
	for i, line := range lines {
		found, err := Parse(onlyHosts(line))
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		hosts = append(hosts, found...)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s names no host. Write one on each line", path)
	}
	return Distinct(hosts), nil
}

// onlyHosts drops a line's comment, options and numbers of slots.
func onlyHosts(line string) string {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimFunc(line, isBlank)
	line = rankAssignment.ReplaceAllString(line, "")
	line = option.ReplaceAllString(line, " ")
	return bareSlotCount.ReplaceAllString(line, " ")
}

// isBlank also holds for the marks that stay inside files which have been joined.
func isBlank(r rune) bool {
	const (
		byteOrderMark = '\ufeff'
		dosEndOfFile  = '\x1a'
	)
	return unicode.IsSpace(r) || r == byteOrderMark || r == dosEndOfFile
}
