package image

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
)

// Environment reads the variables that start with any of the prefixes. It gives
// what it can: the C library may be missing, or the process may be changing them.
func (img *Image) Environment(prefixes ...string) map[string]string {
	// The kernel passes no longer variable to a program. OMP_PLACES can take many kilobytes.
	const maxVariables, longestName, longest = 1 << 14, 64, 128 << 10
	values := map[string]string{}
	wanted := func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	}
	add := func(variable string) {
		if name, value, _ := strings.Cut(variable, "="); wanted(name) {
			values[name] = value
		}
	}
	if symbol, ok := img.Lookup("__environ"); ok {
		list, room := layout.At(img, symbol.Address).Element(0), 8*longest
		for i := 0; i < maxVariables && room > 0 && list.Element(i).Address() != 0; i++ {
			if wanted(list.Element(i).Text(longestName)) {
				variable := list.Element(i).Text(longest)
				add(variable)
				room -= len(variable)
			}
		}
	} else if host, ok := img.Target.(interface{ Environment() []string }); ok {
		for _, variable := range host.Environment() {
			add(variable)
		}
	}
	return values
}
