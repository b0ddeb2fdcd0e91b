package values

// This file finds the variables that belong to no frame: globals, statics and those of Fortran's modules.

import (
	"debug/dwarf"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// global is a variable that a name may stand for.
type global struct {
	module   *image.Module
	variable *debuginfo.Entry
}

// FindGlobal takes the scopes from which the name is meant, the nearest first. Of the modules that are not the
// program's own, it searches only those that export the name.
func (t *Thread) FindGlobal(name expression.Name, from []Scope, isOwn func(*image.Module) bool) (Found, error) {
	t.steps = 0
	for _, scope := range from {
		if variable := scope.importedAs(name); variable != nil {
			return t.found(global{module: scope.activation.module, variable: variable}), nil
		}
	}
	var candidates []global
	for _, module := range t.img.Modules() {
		if mayDefine(module, name, isOwn) {
			candidates = append(candidates, globalsOf(module, name)...)
		}
	}
	if len(candidates) == 0 {
		return nil, t.explainAbsence(name, isOwn)
	}
	candidates = distinct(nearest(candidates, name, from))
	if len(candidates) > 1 {
		return nil, ambiguity(candidates)
	}
	return t.found(candidates[0]), nil
}

// mayDefine spares the loading of debug information, which can take seconds for a large library.
func mayDefine(module *image.Module, name expression.Name, isOwn func(*image.Module) bool) bool {
	file, err := module.File()
	switch {
	case err != nil:
		return false
	case module.IsExecutable():
		return true
	case isOwn(module):
		return file.HasInSymbolNames(name.Last()) || file.HasInSymbolNames(strings.ToLower(name.Last()))
	default:
		if !module.Exports(name.Last()) {
			return false
		}
		symbol, _ := module.Lookup(name.Last())
		return !isCode(symbol)
	}
}

func isCode(symbol image.Symbol) bool {
	if symbol.Module == nil {
		return false
	}
	file, err := symbol.Module.File()
	if err != nil {
		return false
	}
	start, size := file.Text()
	return symbol.Module.FileAddress(symbol.Address)-start < size
}

// globalsOf also has the statics of the function that the name is qualified with.
func globalsOf(module *image.Module, name expression.Name) []global {
	tree := treeOf(module)
	if tree == nil {
		return nil
	}
	entries := tree.Named(name.Last())
	if len(name.Path) > 1 {
		for _, function := range tree.Named(name.Path[len(name.Path)-2]) {
			entries = append(entries, staticsOf(function)...)
		}
	}
	var found []global
	for _, entry := range entries {
		if entry.IsVariable() && isNamed(entry, name) {
			found = append(found, global{module: module, variable: entry})
		}
	}
	return found
}

func staticsOf(block *debuginfo.Entry) []*debuginfo.Entry {
	var statics []*debuginfo.Entry
	for _, entry := range block.Declared() {
		location, _ := entry.Expression(dwarf.AttrLocation, 0)
		if entry.Tag == dwarf.TagLexDwarfBlock {
			statics = append(statics, staticsOf(entry)...)
		} else if !location.IsFromList && isStatic(location) {
			statics = append(statics, entry)
		}
	}
	return statics
}

func isNamed(variable *debuginfo.Entry, name expression.Name) bool {
	qualified := variable.Path()
	if name.IsGlobal && !variable.Unit.IsFortran() && len(qualified) != len(name.Path) {
		return false
	}
	file := variable.Declaration().Unit.File()
	isOfFile := name.File == "" || strings.HasSuffix("/"+file, "/"+name.File)
	return isOfFile && endsWith(qualified, name.Path, variable.Unit)
}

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

// nearest keeps the candidates that the first scope which sees any would mean. If none does, it prefers those whose
// whole name was written, and then those that all files share.
func nearest(candidates []global, name expression.Name, from []Scope) []global {
	for _, scope := range from {
		for _, container := range scope.containers() {
			within := keep(candidates, func(g global) bool { return scope.seesIn(container, g, name) })
			if len(within) > 0 {
				return preferring(within, func(g global) bool { return !g.variable.Flag(dwarf.AttrExternal) })
			}
		}
	}
	candidates = preferring(candidates, func(g global) bool { return len(g.variable.Path()) == len(name.Path) })
	return preferring(candidates, func(g global) bool { return g.variable.Flag(dwarf.AttrExternal) })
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

func keep(candidates []global, fits func(global) bool) []global {
	return slices.DeleteFunc(slices.Clone(candidates), func(g global) bool { return !fits(g) })
}

func preferring(candidates []global, fits func(global) bool) []global {
	if preferred := keep(candidates, fits); len(preferred) > 0 {
		return preferred
	}
	return candidates
}

// distinct has one entry for each variable, however many units declare it. That is its first definition, if any.
func distinct(candidates []global) []global {
	var kept []global
	for _, g := range candidates {
		same := slices.IndexFunc(kept, g.isSameAs)
		switch {
		case same < 0:
			kept = append(kept, g)
		case !isDefined(kept[same].variable) && isDefined(g.variable):
			kept[same] = g
		}
	}
	return kept
}

func (g global) isSameAs(other global) bool {
	if g.variable.Declaration() == other.variable.Declaration() {
		return true
	}
	areShared := g.variable.Flag(dwarf.AttrExternal) && other.variable.Flag(dwarf.AttrExternal)
	// Each file that includes a header has a copy of its constants.
	constant := constantOf(g.variable)
	areEqual := constant != nil && slices.Equal(constant, constantOf(other.variable))
	return (areShared || areEqual) && slices.Equal(g.variable.Path(), other.variable.Path())
}

func isDefined(variable *debuginfo.Entry) bool {
	return variable.Has(dwarf.AttrLocation) || variable.Has(dwarf.AttrConstValue)
}

func ambiguity(candidates []global) error {
	const mostNamed = 4
	var names []string
	for _, g := range candidates[:min(len(candidates), mostNamed)] {
		name := g.variable.QualifiedName()
		if !g.variable.Flag(dwarf.AttrExternal) {
			name = fmt.Sprintf("'%s'::%s", path.Base(g.variable.Declaration().Unit.File()), name)
		}
		names = append(names, name)
	}
	return ErrorNotFound(fmt.Sprintf("%d variables have that name. Choose one, such as %s",
		len(candidates), strings.Join(names, " or ")))
}

func (t *Thread) explainAbsence(name expression.Name, isOwn func(*image.Module) bool) error {
	modules := t.img.Modules()
	for _, module := range modules {
		if !module.IsExecutable() && !isOwn(module) {
			continue
		}
		symbol, found := module.Lookup(name.Last())
		switch {
		case !found || len(name.Path) > 1 || name.File != "":
		case isCode(symbol):
			return ErrorNotFound("it is a function")
		default:
			return fmt.Errorf("no debug information gives its type. Compile %s with -g", module.Name())
		}
	}
	if len(modules) > 0 && treeOf(modules[0]) == nil {
		return ErrorNotFound(modules[0].Name() + " has no debug information. Compile it with -g")
	}
	return ErrorNotFound("")
}

func (t *Thread) found(g global) Found {
	a := &activation{Thread: t, module: g.module}
	place := "global"
	switch container := g.variable.Declaration().Parent; {
	case container.Tag == dwarf.TagModule:
		place = "variable of module " + container.Name()
	case len(g.variable.Path()) > 1:
		place = g.variable.QualifiedName()
	case !g.variable.Flag(dwarf.AttrExternal):
		place = "static of " + path.Base(container.Unit.File())
	}
	return compiledVariable{object: a.declaredVariable(g.variable), place: place}
}

// declaredVariable finds the definition of a global that may only be declared here.
func (a *activation) declaredVariable(variable *debuginfo.Entry) object {
	if isDefined(variable) {
		return a.objectOf(variable)
	}
	isElsewhere := variable.Flag(dwarf.AttrExternal)
	for _, other := range variable.Unit.Tree().Named(variable.Name()) {
		isSame := other.IsVariable() && global{variable: variable}.isSameAs(global{variable: other})
		if isSame && isDefined(other) {
			return a.objectOf(other)
		}
		// If the optimizer has dropped its definition, a library's symbol of that name is something else.
		isElsewhere = isElsewhere && (!isSame || other.IsDeclaration())
	}
	declared := a.objectOf(variable)
	symbol, found := a.img.Lookup(variable.LinkageName())
	if isElsewhere && found && !isCode(symbol) {
		declared.storage = inMemory(symbol.Address)
	}
	return declared
}
