package main

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/cli"
)

func TestNoTextIsTakenForARequestOrAnEscape(t *testing.T) {
	got := escape(".ti ends it\n'a-b' \\n\n\nnext")
	want := `\&.ti ends it` + "\n" + `\&\(aqa\-b\(aq \en` + "\n.PP\n" + `\&next`
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnePageHasEveryVisibleCommand(t *testing.T) {
	page := manPage(cli.Commands())
	for text, want := range map[string]int{
		"rankscope why [TARGET...]":      1,
		"rankscope trace stats TRACE":    1,
		"rankscope agent":                0,
		"A TARGET is a process id":       1,
		"before it is reported (default": 1,
		"(default false)":                0,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q is there %d times, want %d", text, got, want)
		}
	}
}
