package job

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// recorder is an [Observer] that keeps the warnings.
type recorder struct{ warnings []string }

func (r *recorder) Warn(message string) { r.warnings = append(r.warnings, message) }

func (*recorder) Progress(int, int) {}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}
