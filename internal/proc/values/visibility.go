package values

// This file says which globals the source of a function sees by a name.

import (
	"debug/dwarf"
	"slices"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// enclosing lists the blocks around a scope's place, and then what stands around its function in the source.
func (s Scope) enclosing() []*debuginfo.Entry {
	entries := slices.Clone(s.scope.Blocks)
	for outer := s.scope.Function.Declaration().Parent; outer != nil; outer = outer.Parent {
		entries = append(entries, outer)
	}
	return entries
}

// importedAs follows Fortran's `use, only` and C++'s `using`, which may give a variable another name.
func (s Scope) importedAs(name expression.Name) *debuginfo.Entry {
	if !name.IsPlain() {
		return nil
	}
	for _, imported := range s.imports() {
		variable := imported.Reference(dwarf.AttrImport)
		if imported.Tag != dwarf.TagImportedDeclaration || variable == nil || !variable.IsVariable() {
			continue
		}
		alias := imported.Name()
		if alias == "" {
			alias = variable.Name()
		}
		if imported.Unit.IsSameName(alias, name.Last()) {
			return variable
		}
	}
	return nil
}

func (s Scope) imports() []*debuginfo.Entry {
	var imports []*debuginfo.Entry
	for _, block := range s.enclosing() {
		for _, entry := range block.Declared() {
			if entry.Tag == dwarf.TagImportedDeclaration || entry.Tag == dwarf.TagImportedModule {
				// The children of a module are the variables that it is imported with under other names.
				imports = append(append(imports, entry), entry.Children...)
			}
		}
	}
	return imports
}

// containers gives the paths of the namespaces and modules whose names the scope sees, the nearest first.
func (s Scope) containers() [][]string {
	var containers [][]string
	qualified := s.scope.Function.Path()
	for length := len(qualified) - 1; length > 0; length-- {
		containers = append(containers, qualified[:length])
	}
	for _, imported := range s.imports() {
		if module := imported.Reference(dwarf.AttrImport); module != nil && imported.Tag == dwarf.TagImportedModule {
			containers = append(containers, module.Path())
		}
	}
	return append(containers, nil)
}

func (s Scope) seesIn(container []string, g global, name expression.Name) bool {
	unit := s.scope.Function.Declaration().Unit
	if !slices.EqualFunc(g.variable.Path(), slices.Concat(container, name.Path), unit.IsSameName) {
		return false
	}
	// Only a global that is sure to be meant ends the search. A frame further out may have a static of the name.
	isOfContainer := container != nil && g.variable.Flag(dwarf.AttrExternal)
	return g.variable.Declaration().Unit == unit || isOfContainer
}
