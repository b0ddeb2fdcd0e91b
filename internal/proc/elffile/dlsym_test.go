package elffile

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"testing/iotest"
)

func TestANameIsFoundAcrossTheEndOfASearchWindow(t *testing.T) {
	const name = "opal_progress_register"
	for start := searchWindow - len(name) - 2; start <= searchWindow+1; start++ {
		constants := make([]byte, 2*searchWindow)
		copy(constants[start:], name)
		found := streamHasName(bytes.NewReader(constants), []string{"short", name})
		expect(t, fmt.Sprint("found at ", start), found, true)
	}
}

func TestOnlyConstantsThatWereReadToTheirEndLackAName(t *testing.T) {
	names := []string{"MPIX_Continue"}
	constants := make([]byte, 2*searchWindow)
	expect(t, "found in the whole", streamHasName(bytes.NewReader(constants), names), false)
	damaged := io.MultiReader(bytes.NewReader(constants), iotest.ErrReader(io.ErrUnexpectedEOF))
	expect(t, "found after an error", streamHasName(damaged, names), true)
}
