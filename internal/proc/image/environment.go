package image

import (
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Bounds on a damaged environment.
const (
	maxVariables  = 1 << 14
	maxNameLength = 64
	// The kernel passes no longer variable to a program. OMP_PLACES can take many kilobytes.
	maxVariableLength = 128 << 10
	maxTotalLength    = 8 * maxVariableLength
)

// environmentSource is a target that knows the environment with which its process was started.
type environmentSource interface {
	Environment() []string
}

// Environment reads the variables that start with any of the prefixes. It gives
// what it can: the C library may be missing, or the process may be changing them.
func (img *Image) Environment(prefixes ...string) map[string]string {
	var variables []string
	if environ, ok := img.Lookup("__environ"); ok {
		variables = img.readEnviron(environ.Address, prefixes)
	} else if source, ok := img.Target.(environmentSource); ok {
		variables = source.Environment()
	}
	values := map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if hasAnyPrefix(name, prefixes) {
			values[name] = value
		}
	}
	return values
}

// readEnviron reads the C library's list, but only the start of each variable that is not wanted.
func (img *Image) readEnviron(environ target.Address, prefixes []string) []string {
	list := layout.At(img, environ).Element(0)
	var variables []string
	totalLength := 0
	for i := 0; i < maxVariables && totalLength < maxTotalLength; i++ {
		entry := list.Element(i)
		if entry.Address() == 0 {
			break
		}
		if hasAnyPrefix(entry.Text(maxNameLength), prefixes) {
			variable := entry.Text(maxVariableLength)
			variables = append(variables, variable)
			totalLength += len(variable)
		}
	}
	return variables
}
