package image

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
)

// Environment reads the variables that start with any of the prefixes. It gives
// what it can: the C library may be missing, or the process may be changing them.
func (img *Image) Environment(prefixes ...string) map[string]string {
	const maxVariables, maxLength = 1 << 14, 512
	values := map[string]string{}
	add := func(variable string) {
		name, value, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			values[name] = value
		}
	}
	if symbol, ok := img.Lookup("__environ"); ok {
		list := layout.At(img, symbol.Address).Element(0)
		for i := 0; i < maxVariables && list.Element(i).Address() != 0; i++ {
			add(list.Element(i).Text(maxLength))
		}
	} else if host, ok := img.Target.(interface{ Environment() []string }); ok {
		for _, variable := range host.Environment() {
			add(variable[:min(len(variable), maxLength)])
		}
	}
	return values
}
