package generic

import (
	"regexp"

	"github.com/rankscope/rankscope/internal/reader"
)

// versionInPath finds the release in the folders into which Intel and Cray install.
var versionInPath = regexp.MustCompile(`/(?:mpi|impi|mpich|mpt)/(\d+(?:\.\d+)+)/`)

// OpenClosed returns a reader if the process has loaded Intel MPI or Cray MPICH. No other reader may be tried on those.
func OpenClosed(process reader.Process) (reader.MPI, bool) {
	module := process.ClosedMPI()
	if module == nil {
		return nil, false
	}
	closed := library{
		Process:        process,
		implementation: module.ClosedMPI(),
		whyUnread:      "is a closed library, whose insides rankscope does not look at",
	}
	if match := versionInPath.FindStringSubmatch(module.Path); match != nil {
		closed.version = match[1]
	}
	return closed, true
}
