package ompd_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/ompd"
)

func TestOnlyKnownStatesWait(t *testing.T) {
	for state, want := range map[ompd.State]bool{
		"barrier":            true,
		"taskwait":           true,
		"taskgroup":          true,
		"lock":               true,
		"critical":           true,
		"ordered":            true,
		"serial":             false,
		"working":            false,
		"idle":               false,
		"":                   false,
		"of a later release": false,
	} {
		if got := state.Waits(); got != want {
			t.Errorf("%q waits: %t, want %t", state, got, want)
		}
	}
}
