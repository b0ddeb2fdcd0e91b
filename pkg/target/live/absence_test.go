package live

import (
	"errors"
	"math"
	"os"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/pkg/target"
)

func TestOnlyAPIDThatTheKernelLacksIsGone(t *testing.T) {
	for _, cause := range []error{syscall.ENOENT, syscall.EACCES, syscall.EMFILE} {
		if err := explainAbsence(os.Getpid(), cause); errors.Is(err, target.ErrGone) {
			t.Errorf("%v of a living process gave %v", cause, err)
		}
	}
	if err := explainAbsence(math.MaxInt32, syscall.ENOENT); !errors.Is(err, target.ErrGone) {
		t.Errorf("a pid that cannot exist gave %v", err)
	}
}
