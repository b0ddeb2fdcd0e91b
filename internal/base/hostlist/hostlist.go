// Package hostlist reads lists of hosts as schedulers print them and as people write them.
package hostlist

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const maxHosts = 1 << 20

var (
	// hostName starts with no dash and has nothing that a shell acts on. It may have a user.
	hostName = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]*$`)
	// slotCount follows a name, and may itself be followed by MPICH's options.
	slotCount = regexp.MustCompile(`:\d+(:.*)?$`)
)

// Parse expands a list such as "n[01-04,7],login:2". Each host appears once, in the order given.
func Parse(text string) ([]string, error) {
	var hosts []string
	for _, item := range splitItems(text) {
		names, err := parseItem(item)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, names...)
	}
	return Distinct(hosts), nil
}

// Distinct drops repeats. Names do not differ by case.
func Distinct(hosts []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, host := range hosts {
		key := strings.ToLower(host)
		if !seen[key] {
			seen[key] = true
			kept = append(kept, host)
		}
	}
	return kept
}

// splitItems cuts at commas and spaces outside brackets, and drops the spaces inside them.
func splitItems(text string) []string {
	var spaced strings.Builder
	depth := 0
	for _, r := range text {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case depth > 0 && unicode.IsSpace(r):
			continue
		case depth <= 0 && r == ',':
			r = ' '
		}
		spaced.WriteRune(r)
	}
	return strings.Fields(spaced.String())
}

// parseItem gives the hosts of an address, a name or a pattern with brackets.
func parseItem(item string) ([]string, error) {
	// The zone of an IPv6 address may hold any character, and so is refused.
	address, err := netip.ParseAddr(item)
	if err == nil && address.Zone() == "" {
		return []string{item}, nil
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
	return names, nil
}

// expand gives the names of a pattern such as "r[1-2]c[0,3]". An error continues a sentence that starts with that.
func expand(pattern string) ([]string, error) {
	prefix, rest, opens := strings.Cut(pattern, "[")
	ranges, suffix, closes := strings.Cut(rest, "]")
	if !opens || !closes {
		return []string{pattern}, nil
	}
	suffixes, err := expand(suffix)
	if err != nil {
		return nil, err
	}
	var names []string
	for text := range strings.SplitSeq(ranges, ",") {
		numbers, err := parseRange(text)
		if err != nil {
			return nil, err
		}
		added := numbers.count() * uint64(len(suffixes))
		if uint64(len(names))+added > maxHosts {
			return nil, fmt.Errorf("names more than %d hosts", maxHosts)
		}
		names = append(names, numbers.names(prefix, suffixes)...)
	}
	return names, nil
}

// numberRange includes both of its ends.
type numberRange struct {
	first, last uint64
	// width is the number of digits to which zeros pad a number.
	width int
}

// parseRange reads "7" or "01-64".
func parseRange(text string) (numberRange, error) {
	// With so few bits, a range's length times maxHosts cannot overflow.
	const bits = 40
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, bits)
	last, lastErr := strconv.ParseUint(to, 10, bits)
	if firstErr != nil || lastErr != nil || first > last {
		err := fmt.Errorf("has %q, which is not a number or a rising range. Write it like n[01-64]", text)
		return numberRange{}, err
	}
	return numberRange{first: first, last: last, width: len(from)}, nil
}

func (r numberRange) count() uint64 { return r.last - r.first + 1 }

// names puts each number between the prefix and each suffix.
func (r numberRange) names(prefix string, suffixes []string) []string {
	var names []string
	for number := r.first; number <= r.last; number++ {
		for _, suffix := range suffixes {
			names = append(names, fmt.Sprintf("%s%0*d%s", prefix, r.width, number, suffix))
		}
	}
	return names
}
