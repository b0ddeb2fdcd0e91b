package values

// This file finds the variables that belong to no frame: globals, statics and those of Fortran's modules.

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// global is a variable that a name may stand for.
type global struct {
	module   *image.Module
	variable *debuginfo.Entry
}

// GlobalSearch looks for the global that one name means.
type GlobalSearch struct {
	thread *Thread
	name   expression.Name
	isOwn  func(*image.Module) bool
	// candidates loads debug information, so it is put off until it is needed.
	candidates func() []global
}

// SearchGlobals looks into all modules that are the program's own, and into those others that export the name.
func (t *Thread) SearchGlobals(name expression.Name, isOwn func(*image.Module) bool) GlobalSearch {
	list := func() []global {
		var candidates []global
		for _, module := range t.img.Modules() {
			if mayDefine(module, name, isOwn) {
				candidates = append(candidates, globalsOf(module, name)...)
			}
		}
		return candidates
	}
	return GlobalSearch{thread: t, name: name, isOwn: isOwn, candidates: sync.OnceValue(list)}
}

// SeenFrom gives nil, and no error, unless it is sure that a scope's source means a global by the name.
func (s GlobalSearch) SeenFrom(scope Scope) (Found, error) {
	imported := scope.importedAs(s.name)
	if imported != nil {
		return s.choose([]global{{module: scope.activation.module, variable: imported}})
	}
	for _, container := range scope.containers() {
		within := keep(s.candidates(), func(g global) bool { return scope.seesIn(container, g, s.name) })
		if len(within) > 0 {
			return s.choose(preferring(within, func(g global) bool { return !g.variable.Flag(dwarf.AttrExternal) }))
		}
	}
	return nil, nil
}

// Anywhere prefers the globals whose whole name was written, and then those that all files share.
func (s GlobalSearch) Anywhere() (Found, error) {
	candidates := s.candidates()
	if len(candidates) == 0 {
		return nil, s.thread.explainAbsence(s.name, s.isOwn)
	}
	candidates = preferring(candidates, func(g global) bool { return len(g.variable.Path()) == len(s.name.Path) })
	return s.choose(preferring(candidates, func(g global) bool { return g.variable.Flag(dwarf.AttrExternal) }))
}

func (s GlobalSearch) choose(candidates []global) (Found, error) {
	candidates = distinct(candidates)
	if len(candidates) > 1 {
		return nil, ambiguity(candidates)
	}
	s.thread.steps = 0
	return s.thread.found(candidates[0]), nil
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
			entries = append(entries, staticsOf(function, map[*debuginfo.Entry]bool{})...)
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

// staticsOf takes the blocks that it has seen, since a damaged one can hold itself.
func staticsOf(block *debuginfo.Entry, seen map[*debuginfo.Entry]bool) []*debuginfo.Entry {
	if seen[block] {
		return nil
	}
	seen[block] = true
	var statics []*debuginfo.Entry
	for _, entry := range block.Declared() {
		location, _ := entry.Expression(dwarf.AttrLocation, 0)
		if entry.Tag == dwarf.TagLexDwarfBlock {
			statics = append(statics, staticsOf(entry, seen)...)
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
	if isElsewhere && lacksMangledName(variable) {
		declared.storage = missing(errors.New("its definition has no debug information"))
		return declared
	}
	threadLocal, isThreadLocal := a.threadLocalBySymbol(variable)
	if isThreadLocal {
		declared.storage = threadLocal
		return declared
	}
	symbol, found := a.img.Lookup(variable.LinkageName())
	if isElsewhere && found && !isCode(symbol) {
		declared.storage = inMemory(symbol.Address)
	}
	return declared
}

// lacksMangledName reports a member of a class or a namespace for which only the plain name is given. A symbol with
// that name is another variable.
func lacksMangledName(variable *debuginfo.Entry) bool {
	qualifying := []dwarf.Tag{dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagNamespace}
	return slices.Contains(qualifying, variable.Declaration().Parent.Tag) && variable.LinkageName() == variable.Name()
}
