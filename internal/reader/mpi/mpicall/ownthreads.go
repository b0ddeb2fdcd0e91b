package mpicall

import "github.com/rankscope/rankscope/internal/proc/image"

// HasOwnThreads reports whether a module may have threads that count as helpers, and so wait for one of those.
func HasOwnThreads(module *image.Module) bool {
	return IsSupport(module) || isOfFamily(module, threadPools)
}
