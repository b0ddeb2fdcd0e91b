package view

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Dash stands in a cell that has no value.
const Dash = "-"

// Printable replaces what could move a terminal's cursor or reorder its text.
// Names come from the target, and may hold anything.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Count gives "1 rank" or "4 ranks".
func Count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", n, plural)
}

// OrDash gives [Dash] for an empty text.
func OrDash(text string) string {
	if text == "" {
		return Dash
	}
	return text
}

// JoinCells puts the cells that have a value on one line.
func JoinCells(cells ...string) string {
	var kept []string
	for _, cell := range cells {
		if cell != "" && cell != Dash {
			kept = append(kept, cell)
		}
	}
	return strings.Join(kept, "  ")
}

// siteText gives "solver.c:88 step", or as much of it as is known.
func siteText(site snapshot.Site) string {
	return OrDash(snapshot.UserLine{Site: site}.String())
}

// TreePrefixes gives what stands before the first line of a node's child, and before each of its further lines.
func TreePrefixes(isLastChild bool) (first, further string) {
	if isLastChild {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}
