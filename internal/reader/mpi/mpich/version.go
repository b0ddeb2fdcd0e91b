package mpich

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/pkg/target"
)

// release is what MPI_Get_library_version would say.
type release struct{ implementation, version, device string }

var (
	versionText = regexp.MustCompile(`^\d+\.\d+[\w.-]*$`)
	deviceText  = regexp.MustCompile(`^ch[34]\b`)
)

// readRelease takes the strings that the function refers to, because later releases do not export them.
func (r *library) readRelease() release {
	const longest, helperSize = 128, 512
	found := release{implementation: "MPICH"}
	consider := func(address target.Address) {
		switch text := r.at(address).Text(longest); {
		case strings.HasPrefix(text, "MVAPICH"):
			found.implementation = "MVAPICH"
		case found.version == "" && versionText.MatchString(text):
			found.version = text
		case found.device == "" && deviceText.MatchString(text):
			found.device = text
		}
	}
	var follow func(start target.Address, size int64, depth int)
	follow = func(start target.Address, size int64, depth int) {
		for inst := range amd64.Sweep(r.Image, start, size) {
			if address, ok := inst.Global(); ok && inst.Op == x86asm.LEA {
				consider(address)
			} else if ok && (inst.Op == x86asm.MOV || inst.Op == x86asm.PUSH) {
				consider(r.at(address).Element(0).Address())
			} else if helper, ok := inst.Destination(); ok && depth > 0 && found.version == "" && helper-start >= target.Address(size) {
				follow(helper, helperSize, depth-1)
			}
		}
	}
	symbol, _ := r.module.Lookup("PMPI_Get_library_version")
	follow(symbol.Address, symbol.Size, 2)
	return found
}

func (r release) fingerprint() int64 {
	sum := fnv.New32a()
	_, _ = fmt.Fprintln(sum, r.implementation, r.version, r.device)
	return int64(sum.Sum32())
}
