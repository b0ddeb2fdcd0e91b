//go:build !linux

package procfs

import (
	"errors"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// RunSameProgram knows of no process here.
func RunSameProgram(int, int) bool { return false }

func queryMappings(int, target.Address) ([]linuxabi.Mapping, error) {
	return nil, errors.ErrUnsupported
}
