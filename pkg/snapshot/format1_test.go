package snapshot

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/target"
)

// everyField gives each field that format 1 has another value. It would not pass validation.
func everyField() *Snapshot {
	return must(decode(bytes.NewReader(readFile("testdata/every-field.snapshot"))))
}

// The first release wrote both files from one value. They must never change.
func TestFormat1GivesEveryFieldAsTheFirstReleaseWroteIt(t *testing.T) {
	want := &Snapshot{Arch: target.AMD64}
	if err := json.Unmarshal(readFile("testdata/every-field.json"), want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, everyField()); diff != "" {
		t.Error(diff)
	}
}
