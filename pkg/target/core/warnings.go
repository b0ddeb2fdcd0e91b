package core

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/proc/elffile"
)

// checkLimits is the advice for a core that was not written in full.
const checkLimits = "Check `ulimit -c` and the free disk space"

// warnings say what is wrong with a core that can still be read.
func (f *File) warnings(fullSize uint64) []string {
	var warnings []string
	if size := uint64(len(f.data)); size < fullSize {
		warnings = append(warnings, cutShortText(size, fullSize)+". What depends on them is marked. "+checkLimits)
	}
	partlyChecked, unchecked := f.unverifiedFiles()
	if len(partlyChecked) > 0 {
		warnings = append(warnings, "no build id in "+brief.Files(partlyChecked)+
			": only the first page could be compared with the core, so the rest stays unverified")
	}
	if len(unchecked) > 0 {
		warnings = append(warnings, "the core holds nothing of "+brief.Files(unchecked)+
			", so the files at those paths are used unverified")
	}
	return warnings
}

// unverifiedFiles names the files that a different build could pass for: those of which
// the core holds only a first page without a build id, and those of which it holds nothing.
func (f *File) unverifiedFiles() (partlyChecked, unchecked []string) {
	for _, module := range f.modules {
		name := filepath.Base(module.Path)
		firstPage := f.firstPage(module.Start)
		_, err := f.dumpedFrom(module.Start + elffile.HeaderPage)
		holdsMore := err == nil
		switch {
		case len(firstPage) == 0:
			unchecked = append(unchecked, name)
		case !elffile.HasBuildID(firstPage) && !holdsMore:
			partlyChecked = append(partlyChecked, name)
		}
	}
	// Each rank has its own order of loading, and all are to get the same warning.
	slices.Sort(partlyChecked)
	slices.Sort(unchecked)
	return partlyChecked, unchecked
}

func cutShortText(size, fullSize uint64) string {
	missing := fullSize - min(fullSize, size)
	percent := 100 * float64(missing) / float64(fullSize)
	return fmt.Sprintf("the core is cut short: %s of %s (%.3g%%) are missing",
		sizeText(missing), sizeText(fullSize), percent)
}

func sizeText(bytes uint64) string {
	const megabyte = 1e6
	if bytes < megabyte {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/megabyte)
}
