// Package brief keeps a list of names short enough for one line of a message.
package brief

import (
	"fmt"
	"strings"
)

const (
	shownFiles = 3
	shownHosts = 6
)

// Files gives the first few of some files, and counts the rest.
func Files(names []string) string { return list(names, shownFiles) }

// Hosts is [Files] for names that are shorter.
func Hosts(names []string) string { return list(names, shownHosts) }

func list(names []string, shown int) string {
	hidden := len(names) - shown
	// "and 1 more" would be no shorter than the name itself.
	if hidden <= 1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), hidden)
}
