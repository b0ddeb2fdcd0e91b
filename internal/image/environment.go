package image

import (
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
)

// Environment reads the variables that start with any of the prefixes. It gives
// what it can: the C library may be missing, or the process may be changing them.
func (img *Image) Environment(prefixes ...string) map[string]string {
	const maxVariables, maxLength = 1 << 14, 512
	values := map[string]string{}
	symbol, ok := img.Lookup("__environ")
	if !ok {
		return values
	}
	list := layout.At(img, symbol.Address).Element(0)
	for i := 0; i < maxVariables && list.Element(i).Address() != 0; i++ {
		name, value, _ := strings.Cut(list.Element(i).Text(maxLength), "=")
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				values[name] = value
			}
		}
	}
	return values
}
