package image

// The dynamic linker's list does not name the executable, and may name a library by a relative path.

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// stackEndSymbol is the dynamic linker's pointer to what the kernel has put on the first stack.
const stackEndSymbol = "__libc_stack_end"

// fileFinder guesses paths from how the process was started. It takes only a file that starts like the loaded one.
type fileFinder struct {
	memory  target.Memory
	startup linkmap.Startup
	// pid is 0 if unknown. The process need not be on this machine.
	pid int
}

// findFiles gives the modules with the paths of their files. One that is not found keeps the name that it was given.
func findFiles(t target.Target, symbols target.Symbols, modules []target.Module) []target.Module {
	if len(modules) == 0 {
		return nil
	}
	finder := fileFinder{memory: t, startup: linkmap.ReadStartup(t, stackEnd(t, symbols, modules))}
	if describer, ok := t.(target.Describer); ok {
		finder.pid = describer.Describe().PID
	}
	name := finder.startup.Program()
	if name == "" {
		// Another C library has no such pointer.
		variable, _ := symbols.LookupSymbol("program_invocation_name")
		name = layout.At(t, variable).Element(0).Text(linkmap.MaxPath)
	}
	modules[0] = finder.findExecutable(modules[0], name)
	for i, module := range modules[1:] {
		if !filepath.IsAbs(module.Path) && module.Path != linuxabi.VDSO {
			modules[1+i], _ = finder.findByName(module, module.Path)
		}
	}
	return modules
}

// stackEnd gives 0 if neither the target nor the dynamic linker's file has the symbol.
func stackEnd(memory target.Memory, symbols target.Symbols, modules []target.Module) target.Address {
	variable, found := symbols.LookupSymbol(stackEndSymbol)
	if !found {
		variable = exportOfLinker(modules, stackEndSymbol)
	}
	return layout.At(memory, variable).Element(0).Address()
}

func exportOfLinker(modules []target.Module, name string) target.Address {
	linker := slices.IndexFunc(modules, func(module target.Module) bool {
		return strings.HasPrefix(filepath.Base(module.Path), "ld-")
	})
	if linker < 0 {
		return 0
	}
	var address target.Address
	_ = elffile.With(modules[linker].Path, func(file *elffile.File) error {
		if symbol, ok := file.Exported(name); ok {
			address = target.Address(file.Bias(uint64(modules[linker].Start)) + symbol.Address)
		}
		return nil
	})
	return address
}

func (f fileFinder) findExecutable(module target.Module, name string) target.Module {
	module.Path = cmp.Or(name, "the program")
	if found, ok := f.firstMatch(module, f.linkOfProcess("exe")); ok {
		return found
	}
	if found, ok := f.findByName(module, name); ok {
		return found
	}
	// For a script the kernel was given that, and the first argument is its interpreter.
	found, _ := f.findByName(module, f.startup.FirstArgument())
	return found
}

// findByName looks in the directories in which the process is or was, and then in ours.
func (f fileFinder) findByName(module target.Module, name string) (target.Module, bool) {
	if filepath.IsAbs(name) {
		return f.firstMatch(module, name)
	}
	ours, _ := os.Getwd()
	var paths []string
	for _, directory := range []string{f.startup.Variable("PWD"), f.linkOfProcess("cwd"), ours} {
		if directory != "" {
			// Joining would clean ".." away, which is wrong after a symbolic link.
			paths = append(paths, directory+"/"+name)
		}
	}
	return f.firstMatch(module, paths...)
}

// linkOfProcess gives "" if the link cannot be read.
func (f fileFinder) linkOfProcess(name string) string {
	path, _ := os.Readlink(procfs.Path(f.pid, name))
	return path
}

// firstMatch gives the module as it is if no path leads to its file.
func (f fileFinder) firstMatch(module target.Module, paths ...string) (target.Module, bool) {
	var loaded [elffile.HeaderPage]byte
	if f.memory.ReadMemory(loaded[:], module.Start) != nil {
		return module, false
	}
	for _, path := range paths {
		if !startsWith(path, loaded[:]) {
			continue
		}
		if found, ok := linkmap.Module(f.memory, path, module.Start); ok {
			return found, true
		}
	}
	return module, false
}

func startsWith(path string, loaded []byte) bool {
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return elffile.CheckSame(file, loaded) == nil
}
