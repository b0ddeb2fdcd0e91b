// Package hostlist reads lists of hosts as schedulers print them and as people write them.
package hostlist

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/base/textfile"
)

const maxHosts = 1 << 20

var (
	// A name starts with no dash and has nothing that a shell acts on. It may have a user.
	hostName = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]*$`)
	// A count of slots may be followed by MPICH's options.
	slotCount = regexp.MustCompile(`:\d+(:.*)?$`)
)

// Parse expands a list such as "n[01-04,7],login:2". Each host appears once, in the order given.
func Parse(text string) ([]string, error) {
	var hosts []string
	for _, item := range split(text) {
		if address, err := netip.ParseAddr(item); err == nil && address.Zone() == "" {
			hosts = append(hosts, item)
			continue
		}
		names, err := expand(slotCount.ReplaceAllString(item, ""))
		if err != nil {
			return nil, fmt.Errorf("%q %w", item, err)
		}
		for _, name := range names {
			if !hostName.MatchString(name) {
				return nil, fmt.Errorf("%q is not a host name. Write a list like n[01-64],login2", item)
			}
		}
		hosts = append(hosts, names...)
	}
	return Distinct(hosts), nil
}

// Distinct drops repeats. Names do not differ by case.
func Distinct(hosts []string) (kept []string) {
	seen := map[string]bool{}
	for _, host := range hosts {
		if key := strings.ToLower(host); !seen[key] {
			seen[key], kept = true, append(kept, host)
		}
	}
	return kept
}

// split cuts at commas and spaces outside brackets.
func split(text string) []string {
	depth := 0
	return strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case depth > 0 && unicode.IsSpace(r):
			return -1
		case depth <= 0 && r == ',':
			return ' '
		}
		return r
	}, text))
}

func expand(pattern string) ([]string, error) {
	prefix, rest, opens := strings.Cut(pattern, "[")
	ranges, suffix, closes := strings.Cut(rest, "]")
	if !opens || !closes {
		return []string{pattern}, nil
	}
	tails, err := expand(suffix)
	if err != nil {
		return nil, err
	}
	var names []string
	for part := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 40)
		last, lastErr := strconv.ParseUint(to, 10, 40)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("has %q, which is not a number or a rising range. Write it like n[01-64]", part)
		}
		if uint64(len(names))+(last-first+1)*uint64(len(tails)) > maxHosts {
			return nil, fmt.Errorf("names more than %d hosts", maxHosts)
		}
		for number := first; number <= last; number++ {
			for _, tail := range tails {
				names = append(names, fmt.Sprintf("%s%0*d%s", prefix, len(from), number, tail))
			}
		}
	}
	return names, nil
}

// ReadFile reads a hostfile of Open MPI, MPICH, PBS, Grid Engine or pdsh.
func ReadFile(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines, err := textfile.ReadLines(file, 64<<20)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var hosts []string
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		found, err := Parse(withoutOptions(line))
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

var (
	option = regexp.MustCompile(`[\s\pZ][\w-]+[\s\pZ]*=[\s\pZ]*[^\s\pZ]*`)
	// Grid Engine follows a number of slots with a queue, and more.
	bareSlots = regexp.MustCompile(`[\s\pZ]\d+([\s\pZ]+\S+@.*|[\s\pZ,]|$)`)
	rankLine  = regexp.MustCompile(`^rank\s+\d+\s*=`)
)

func withoutOptions(line string) string {
	line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' })
	return bareSlots.ReplaceAllString(option.ReplaceAllString(rankLine.ReplaceAllString(line, ""), " "), " ")
}
