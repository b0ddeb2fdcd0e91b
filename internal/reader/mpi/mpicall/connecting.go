package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// setsUpConnection recognises the system calls in which libfabric opens or closes a socket. None of them waits, and a
// send to a rank that has exited makes them again and again for ever.
func setsUpConnection(img *image.Image, call Call) bool {
	inLibfabric := func(frame stack.Frame) bool { return isOfFamily(frame.Module, []string{"libfabric"}) }
	if !slices.ContainsFunc(call.Frames, inLibfabric) {
		return false
	}
	function := SystemFunction(img, call.Frames)
	parts := []string{"sock", "bind", "connect", "close", "shutdown", "fcntl", "epoll_ctl", "getpeername"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(function, part) })
}
