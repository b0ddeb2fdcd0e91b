package stack

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Locate names the code at a position: inlined functions from the innermost
// out, then the function that holds them. Without withLines it reads no DWARF.
//
// Deprecated: use naming.Locate.
func Locate(module *image.Module, position target.Address, withLines bool) []elffile.Location {
	if module == nil {
		return []elffile.Location{{}}
	}
	file, err := module.File()
	if err != nil {
		return []elffile.Location{{}}
	}
	var locations []elffile.Location
	if withLines {
		locations = file.Locate(module.FileAddress(position))
	}
	if len(locations) == 0 {
		locations = []elffile.Location{{}}
	}
	// GCC records no linkage name for a C++ function that is local to its file,
	// and glibc's linkage names are its internal aliases.
	outer := &locations[len(locations)-1]
	if symbol, _ := file.SymbolAt(module.FileAddress(position)); outer.Function == "" || strings.HasPrefix(symbol.Name, "_Z") ||
		symbol.Name != "" && strings.HasPrefix(outer.Function, "__GI_") {
		outer.Function = symbol.Name
	}
	for i := range locations {
		location := &locations[i]
		if fortranSource.MatchString(location.File) {
			location.Function = strings.TrimSuffix(location.Function, "_")
		}
		location.Function = Demangle(location.Function)
	}
	return locations
}

var (
	fortranSource = regexp.MustCompile(`(?i)\.f(or|tn|77|90|95|03|08)?$`)
	// Module procedures as gfortran, Intel's compilers and flang spell them.
	fortranProcedure = regexp.MustCompile(`^(?:__(\w+?)_MOD_(\w+)|([a-z]\w*?)_mp_(\w+)_|_QM([a-z0-9_]+)P([a-z0-9_]+))(\..*)?$`)
	// Suffixes for the pieces and copies that an optimiser makes of a function.
	cloneSuffix = regexp.MustCompile(`(\.(isra|constprop|part|cold|lto_priv|llvm)(\.\d+)?)+$`)
)

// Demangle turns a linker's name for a C++, Rust or Fortran function into the programmer's.
func Demangle(name string) string {
	name = cloneSuffix.ReplaceAllString(name, "")
	if m := fortranProcedure.FindStringSubmatch(name); m != nil {
		return m[1] + m[3] + m[5] + "::" + m[2] + m[4] + m[6] + m[7]
	}
	// Without a bound, a short name can expand to gigabytes. This one is 4 KiB.
	return demangle.Filter(name, demangle.NoParams, demangle.MaxLength(12))
}

// VariableName names an address inside a static variable, as in "locks+8".
//
// Deprecated: use naming.Variable.
func VariableName(symbol image.Symbol, address target.Address) string {
	// GCC numbers the static variables of functions.
	name := Demangle(symbol.Name)
	if stem, suffix, found := strings.Cut(name, "."); found && stem != "" && strings.Trim(suffix, "0123456789") == "" {
		name = stem
	}
	if offset := address - symbol.Address; offset != 0 {
		return fmt.Sprintf("%s+%d", name, uint64(offset))
	}
	return name
}
