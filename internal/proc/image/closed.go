package image

// The licence of a closed MPI forbids reverse engineering. Such a library is only unwound and named: its code is not
// analysed, and its data is not searched.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// The closed MPIs.
const (
	IntelMPI  = "Intel MPI"
	CrayMPICH = "Cray MPICH"
	// SpectrumMPI is IBM's, which comes with LSF.
	SpectrumMPI = "Spectrum MPI"
)

// ClosedMPI names the closed MPI that a module is, or gives "". It goes by the file's name and exported symbols.
func (m *Module) ClosedMPI() string {
	switch {
	case m.IsExecutable():
		return m.closedMPILinkedIn()
	case !m.NameHasPrefix("libmpi") || !m.Exports("PMPI_Init"):
		return ""
	case m.Exports("I_MPI_Check_image_status", "impi_malloc"), isInIntelFolder(m.Path):
		return IntelMPI
	case strings.Contains(m.Path, "/cray/pe/") && m.Exports("MPIR_Dup_fn"):
		return CrayMPICH
	default:
		return ClosedMPINamed(m.Name())
	}
}

func isInIntelFolder(path string) bool {
	return strings.Contains(path, "/oneapi/mpi/") || strings.Contains(path, "/intel/impi/")
}

// ClosedMPINamed gives the closed MPI whose library has a file's name, or "".
func ClosedMPINamed(fileName string) string {
	build, found := strings.CutPrefix(fileName, "libmpi_")
	if !found {
		build, found = strings.CutPrefix(fileName, "libmpich_")
	}
	startsBuild := func(compiler string) bool { return strings.HasPrefix(build, compiler) }
	// Cray names each build after its compiler.
	compilers := []string{"cray", "gnu", "intel", "nvidia", "nvhpc", "aocc", "amd", "pgi"}
	switch {
	case found && slices.ContainsFunc(compilers, startsBuild):
		return CrayMPICH
	case strings.HasPrefix(fileName, "libmpi_ibm."):
		return SpectrumMPI
	default:
		return ""
	}
}

func (m *Module) closedMPILinkedIn() string {
	defines := func(name string) bool {
		_, found := m.Lookup(name)
		return found
	}
	switch {
	case !defines("PMPI_Init"):
		return ""
	case defines("I_MPI_Check_image_status"), defines("impi_malloc"):
		return IntelMPI
	case m.definesAnyWithPrefix("MPIDI_CRAY", "MPIDI_Cray"):
		return CrayMPICH
	default:
		return ""
	}
}

func (m *Module) definesAnyWithPrefix(prefixes ...string) bool {
	for _, prefix := range prefixes {
		for range m.file.WithPrefix(prefix) {
			return true
		}
	}
	return false
}

// ClosedMPI gives the module of the process's closed MPI, or nil.
func (img *Image) ClosedMPI() *Module {
	if img.closedMPI == nil {
		img.closedMPI = new(img.findClosedMPI())
	}
	return *img.closedMPI
}

func (img *Image) findClosedMPI() *Module {
	for _, module := range img.modules {
		if module.ClosedMPI() != "" {
			return module
		}
	}
	return nil
}

// IsClosed reports whether a module is a closed MPI, or one of the libraries that come with it. It takes nil.
func (m *Module) IsClosed() bool {
	if m == nil {
		return false
	}
	comesWithMPI := m.NameHasPrefix("libmpi", "libfabric", "libpmi") || strings.HasSuffix(m.Name(), "-fi.so")
	closed := m.image.ClosedMPI()
	return closed != nil && (m == closed || comesWithMPI && !m.IsExecutable())
}

// openMemory is what the analyser of machine code gets to see.
type openMemory struct{ image *Image }

func (o openMemory) ReadMemory(p []byte, address target.Address) error {
	if o.image.ClosedMPI() != nil && o.image.ModuleAt(address).IsClosed() {
		return fmt.Errorf("%w: %v is in a closed library", target.ErrUnreadable, address)
	}
	return o.image.ReadMemory(p, address)
}
