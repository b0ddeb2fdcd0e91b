package diagnose

import (
	"path"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// describeCallout names the code that a thread's MPI call runs in place of its wait.
func (t *thread) describeCallout() string {
	if t.Call != nil && t.Call.State == mpi.CallInKernel {
		return "in the kernel" + ofSystemFunction(t.Callout)
	}
	running := "running " + calloutName(t.Callout)
	activity := t.describeActivity()
	if activity == "" {
		return running
	}
	return running + ", " + activity
}

func ofSystemFunction(callout *snapshot.Callout) string {
	if callout.System == "" {
		return ""
	}
	return " (" + plainSystemName(callout.System) + ")"
}

// plainSystemName drops what glibc adds to the names of its functions, as in "__libc_open64".
func plainSystemName(symbol string) string {
	name := strings.TrimLeft(symbol, "_")
	name = strings.TrimLeft(strings.TrimPrefix(name, "GI_"), "_")
	return strings.TrimSuffix(strings.TrimPrefix(name, "libc_"), "64")
}

func calloutName(callout *snapshot.Callout) string {
	site := callout.Site
	switch {
	case site.Function != "" && site.File != "":
		return site.Function + " (" + fileAndLine(site.File, site.Line) + ")"
	case site.Function != "":
		return site.Function + " (" + path.Base(callout.Module) + ")"
	case callout.Module != "":
		return "code of " + path.Base(callout.Module)
	case callout.System != "":
		return "code that has called " + plainSystemName(callout.System)
	default:
		return "code that is not known to be MPI's"
	}
}
