// Package brief keeps a list of names short enough for one line of a message.
package brief

import (
	"fmt"
	"strings"
)

// Files gives the first few of some files, and counts the rest.
func Files(names []string) string { return list(names, 3) }

// Hosts is [Files] for names that are shorter.
func Hosts(names []string) string { return list(names, 6) }

func list(names []string, shown int) string {
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
