package image

// The licence of a closed MPI forbids reverse engineering. Such a library is only unwound and named: its code is not
// analysed, and its data is not searched.

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// The closed MPIs.
const (
	IntelMPI  = "Intel MPI"
	CrayMPICH = "Cray MPICH"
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
	case m.isNamedLikeCrayMPICH():
		return CrayMPICH
	default:
		return ""
	}
}

func isInIntelFolder(path string) bool {
	return strings.Contains(path, "/oneapi/mpi/") || strings.Contains(path, "/intel/impi/")
}

// isNamedLikeCrayMPICH knows that Cray names each build after its compiler, and installs all in one place.
func (m *Module) isNamedLikeCrayMPICH() bool {
	for _, compiler := range []string{"cray", "gnu", "intel", "nvidia", "nvhpc", "aocc", "amd", "pgi"} {
		if m.NameHasPrefix("libmpi_"+compiler, "libmpich_"+compiler) {
			return true
		}
	}
	return strings.Contains(m.Path, "/cray/pe/") && m.Exports("MPIR_Dup_fn")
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
