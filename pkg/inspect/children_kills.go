package inspect

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
)

// killing says that a program is able to end one of its forks.
type killing bool

// findKilling takes no evidence from an interpreter or from Fortran's library, which import kill for every program.
func findKilling(img *image.Image) killing {
	if slices.ContainsFunc(img.Modules(), isInterpreter) {
		return false
	}
	own := findOwnModules(img, func(module *image.Module) bool { return module.NameHasPrefix("libgfortran") })
	names := []string{"kill", "killpg", "sigqueue", "pidfd_send_signal", "_gfortran_kill", "_gfortran_kill_sub"}
	return killing(own.canCall(names...))
}
