//go:build !linux

package live

import (
	"context"
	"errors"

	"github.com/rankscope/rankscope/pkg/target"
)

func (*Process) readSafely([]byte, target.Address) error { return errors.ErrUnsupported }

func (*Process) trace(context.Context, []target.Thread, func()) error {
	return errors.ErrUnsupported
}
