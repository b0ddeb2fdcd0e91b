package mpich

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
)

// release is what MPI_Get_library_version would say.
type release struct {
	implementation string
	version        string
	device         string
	abi            binaryInterface
}

var (
	versionText = regexp.MustCompile(`^\d+\.\d+[\w.-]*$`)
	// seriesText leaves out alphas and betas, between which structures still change.
	seriesText = regexp.MustCompile(`^(\d+\.\d+)(\.\d+)*(rc\d+)?$`)
	deviceText = regexp.MustCompile(`^ch[34]\b`)
)

// readRelease takes the strings that the function refers to, because later releases do not export them.
func readRelease(process reader.Process, module *image.Module) release {
	const helperDepth = 2
	found := release{implementation: "MPICH", abi: abiOf(module)}
	function, _ := module.Lookup("PMPI_Get_library_version")
	found.searchCode(process, function.Code(), helperDepth)
	return found
}

// searchCode also follows calls and jumps to other functions, up to a depth, until it has the version.
func (r *release) searchCode(process reader.Process, code arch.Code, depth int) {
	const longestText, helperSize = 128, 512
	for reference := range process.Analyser().References(code) {
		switch reference.Kind {
		case arch.AddressTaken:
			r.consider(process.At(reference.Address).Text(longestText))
		case arch.ValueCopied:
			text := process.At(reference.Address).Element(0)
			r.consider(text.Text(longestText))
		case arch.BranchedTo:
			if depth > 0 && r.version == "" && !code.Contains(reference.Address) {
				r.searchCode(process, arch.Code{Start: reference.Address, Size: helperSize}, depth-1)
			}
		default:
			continue
		}
	}
}

// consider keeps the first text that looks like each part.
func (r *release) consider(text string) {
	switch {
	case strings.HasPrefix(text, "MVAPICH"):
		r.implementation = "MVAPICH"
	case r.version == "" && versionText.MatchString(text):
		r.version = text
	case r.device == "" && deviceText.MatchString(text):
		r.device = text
	}
}

func (r *release) isCH3() bool { return strings.HasPrefix(r.device, "ch3") }

// fingerprint is stored in layout files, so it must never change.
func (r *release) fingerprint() int64 { return r.hash(r.version, r.device) }

// series is the same for the releases that differ only in their third number, whatever their device.
func (r *release) series() int64 { return r.hash(seriesText.ReplaceAllString(r.version, "$1"), "") }

func (r *release) hash(version, device string) int64 {
	sum := fnv.New32a()
	_, _ = fmt.Fprintln(sum, r.implementation, version, device)
	if r.abi == standardABI {
		_, _ = fmt.Fprintln(sum, "standard ABI")
	}
	return int64(sum.Sum32())
}
