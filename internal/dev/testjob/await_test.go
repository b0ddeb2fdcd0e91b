package testjob

import (
	"slices"
	"testing"
)

func TestARankIsReadyInTheMiddleOfAnothersLine(t *testing.T) {
	const output = "ready 1 71\n  File \"ctypes/__init__.pyready 0 70\n\", line 519\n"
	want := []int{70, 71, 0}
	if got := readyPIDs(output, len(want)); !slices.Equal(got, want) {
		t.Errorf("the pids are %v, want %v", got, want)
	}
}
