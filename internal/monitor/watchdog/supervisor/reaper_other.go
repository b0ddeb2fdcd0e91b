//go:build !linux

package supervisor

import "errors"

func becomeSubreaper() error { return errors.New("that needs Linux") }

func awaitExitWithoutReaping(int) {}
