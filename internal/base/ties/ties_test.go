package ties

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestThingsAreTiedThroughOthersAndOnlyByNamesThatAreSought(t *testing.T) {
	names := [][]string{{"a", ""}, {"x", ""}, {"b"}, {"b", "a"}, {"x"}}
	if diff := cmp.Diff([][]int{{0, 2, 3}, {1, 4}}, Groups(names)); diff != "" {
		t.Errorf("by all names (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([][]int{{0, 3}, {1}, {2}, {4}}, Groups(Among(names, []string{"a"}))); diff != "" {
		t.Errorf("by one name (-want +got):\n%s", diff)
	}
}
