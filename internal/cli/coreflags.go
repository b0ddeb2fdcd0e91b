package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// coreSearchPaths says where the files of cores from another machine are.
type coreSearchPaths struct {
	executable string
	sysroot    string
	// libraryLists are each like LD_LIBRARY_PATH.
	libraryLists []string
}

func (p *coreSearchPaths) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.executable, "exe", "", "for cores: the program's `file`")
	flags.StringArrayVar(&p.libraryLists, "lib-path", nil,
		"for cores: `folders` with their libraries, separated by colons")
	flags.StringVar(&p.sysroot, "sysroot", "", "for cores: the `folder` that stands for their machine's root")
}

// options refuses a path that does not exist, and any path if the targets are no cores.
func (p *coreSearchPaths) options(targets job.Targets) (core.Options, error) {
	options := core.Options{Executable: p.executable, Sysroot: p.sysroot}
	for _, list := range p.libraryLists {
		options.LibraryPath = append(options.LibraryPath, filepath.SplitList(list)...)
	}
	for _, path := range append([]string{p.executable, p.sysroot}, options.LibraryPath...) {
		if path == "" {
			continue
		}
		if len(targets.Cores) == 0 {
			return core.Options{}, usageErrorf("--exe, --lib-path and --sysroot are only for core files")
		}
		if _, err := os.Stat(path); err != nil {
			return core.Options{}, fmt.Errorf("%s: no such file or folder", path)
		}
	}
	return options, nil
}
