// Package tracefile opens traces by their content, and creates them by their names.
package tracefile

import (
	"fmt"
	"path/filepath"
	"strings"
)

// standardStream is the path that means standard input or standard output.
const standardStream = "-"

// Format is the name of a format that can be written.
type Format string

// The formats.
const (
	Paje   Format = "paje"
	TI     Format = "ti"
	Chrome Format = "chrome"
)

// FormatOf goes by the path's ending, unless a format is given.
func FormatOf(given, path string) (Format, error) {
	if given == "" {
		return formatOfEnding(path), nil
	}
	switch format := Format(strings.ToLower(given)); format {
	case Paje, TI, Chrome:
		return format, nil
	default:
		return "", unknownFormat(given)
	}
}

func formatOfEnding(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".ti":
		return TI
	case ".json":
		return Chrome
	default:
		return Paje
	}
}

func unknownFormat(name string) error {
	return fmt.Errorf("there is no trace format %q. Use one of: paje, ti, chrome", name)
}
