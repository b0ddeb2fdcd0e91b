package view

import (
	"fmt"
	"path"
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
	text := site.Function
	if site.File != "" && site.Line != 0 {
		text = fmt.Sprintf("%s:%d %s", path.Base(site.File), site.Line, site.Function)
	}
	return OrDash(strings.TrimSpace(text))
}

// UserLineText gives "MatAssemblyBegin at solve.py:14 step", or as much of it as is known.
func UserLineText(line snapshot.UserLine) string {
	call := line.Call.String()
	switch {
	case call == "":
		return siteText(line.Site)
	case line.Site.File == "":
		return call + " in " + siteText(line.Site)
	default:
		return call + " at " + siteText(line.Site)
	}
}

// TreePrefixes gives what stands before the first line of a node's child, and before each of its further lines.
func TreePrefixes(isLastChild bool) (first, further string) {
	if isLastChild {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}
