// Package naming gives code and variables the names that their programmer knows them by.
package naming

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Locate names the code at a position: inlined functions from the innermost out, then the function
// that holds them. It gives at least one location, which may be empty. Without withLines it reads no DWARF.
func Locate(module *image.Module, position target.Address, withLines bool) []elffile.Location {
	if module == nil {
		return []elffile.Location{{}}
	}
	file, err := module.File()
	if err != nil {
		return []elffile.Location{{}}
	}
	address := module.FileAddress(position)
	var locations []elffile.Location
	if withLines {
		locations = file.Locate(address)
	}
	if len(locations) == 0 {
		locations = []elffile.Location{{}}
	}
	outermost := &locations[len(locations)-1]
	symbol, _ := file.SymbolAt(address)
	outermost.Function = betterName(outermost.Function, symbol.Name)
	for i := range locations {
		locations[i].Function = sourceName(locations[i])
	}
	return locations
}

// betterName chooses between a function's name in DWARF and its symbol.
func betterName(inDWARF, symbol string) string {
	switch {
	case inDWARF == "":
		return symbol
	case strings.HasPrefix(symbol, "_Z"):
		// GCC records no linkage name for a C++ function that is local to its file.
		return symbol
	case symbol != "" && strings.HasPrefix(inDWARF, "__GI_"):
		// glibc's linkage names are its internal aliases.
		return symbol
	default:
		return inDWARF
	}
}

var fortranSource = regexp.MustCompile(`(?i)\.f(or|tn|77|90|95|03|08)?$`)

// IsFortranSource goes by the ending of a file's name.
func IsFortranSource(file string) bool { return fortranSource.MatchString(file) }

func sourceName(location elffile.Location) string {
	name := location.Function
	if IsFortranSource(location.File) {
		name = strings.TrimSuffix(name, "_")
	}
	return demangled(name)
}

var (
	// cloneSuffix marks the pieces and copies that an optimiser makes of a function.
	cloneSuffix = regexp.MustCompile(`(\.(isra|constprop|part|cold|lto_priv|llvm)(\.\d+)?)+$`)

	// fortranProcedures match a module, a procedure and any suffix, as each compiler spells them.
	fortranProcedures = []*regexp.Regexp{
		regexp.MustCompile(`^__(\w+?)_MOD_(\w+)(\..*)?$`),           // gfortran
		regexp.MustCompile(`^([a-z]\w*?)_mp_(\w+)_(\..*)?$`),        // Intel
		regexp.MustCompile(`^_QM([a-z0-9_]+)P([a-z0-9_]+)(\..*)?$`), // flang
	}
)

// demangled turns a linker's name for a C++, Rust or Fortran function into the programmer's.
func demangled(name string) string {
	name = cloneSuffix.ReplaceAllString(name, "")
	for _, spelling := range fortranProcedures {
		if match := spelling.FindStringSubmatch(name); match != nil {
			return match[1] + "::" + match[2] + match[3]
		}
	}
	// Without a bound, a short name can expand to gigabytes.
	const maxLengthLog2 = 12
	return demangle.Filter(name, demangle.NoParams, demangle.MaxLength(maxLengthLog2))
}

// Variable names an address inside a static variable, as in "locks+8".
func Variable(symbol image.Symbol, address target.Address) string {
	name := demangled(symbol.Name)
	// GCC numbers the static variables of functions, as in "lock.0".
	stem, suffix, hasSuffix := strings.Cut(name, ".")
	if hasSuffix && stem != "" && strings.Trim(suffix, "0123456789") == "" {
		name = stem
	}
	if offset := address - symbol.Address; offset != 0 {
		return fmt.Sprintf("%s+%d", name, uint64(offset))
	}
	return name
}
