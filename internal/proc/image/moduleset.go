package image

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// moduleSet is shared by all processes that have loaded the same files, as the
// ranks of a job have. What one of them has worked out, the others need not.
type moduleSet struct {
	// definers has, for each name, the FileKey of the module that defines it, or undefined.
	definers sync.Map
	// shared has the values of [Share], by their type.
	shared sync.Map
}

const undefined = ""

// Share leaves a value for all processes that have loaded the same files, in place of any earlier one of its type.
// A process that has ended leaves nothing, because its search may have missed what the others have.
func Share[T any](img *Image, value *T) {
	if len(img.modules) == 0 || img.modules[0].IsStillLoaded() {
		img.moduleSet.shared.Store(reflect.TypeFor[T](), value)
	}
}

// Shared gives what [Share] has left, which must not be changed, or nil.
func Shared[T any](img *Image) *T {
	stored, _ := img.moduleSet.shared.Load(reflect.TypeFor[T]())
	value, _ := stored.(*T)
	return value
}

// SharedOrFound gives the shared value of a type. The first process that asks finds it, and shares it.
func SharedOrFound[T any](img *Image, find func(*Image) T) T {
	known := Shared[T](img)
	if known == nil {
		known = new(find(img))
		Share(img, known)
	}
	return *known
}

// moduleSetOf gives a set of its own to a process whose files cannot all be identified.
func (files *Files) moduleSetOf(modules []*Module) *moduleSet {
	if len(modules) == 0 {
		return &moduleSet{}
	}
	var keys []string
	for _, module := range modules {
		if module.FileKey == "" && module.Path != linuxabi.VDSO {
			return &moduleSet{}
		}
		keys = append(keys, module.FileKey)
	}
	// The executable stays first. Libraries fill the gaps of each address space in another order.
	slices.Sort(keys[1:])
	set, _ := files.moduleSets.LoadOrStore(strings.Join(keys, "\x00"), &moduleSet{})
	return set.(*moduleSet)
}

// recallDefinition looks for a name only in the module where another process of the set has found it.
// If that process found it nowhere, the symbol is the zero value and known is true.
func (img *Image) recallDefinition(name string) (symbol Symbol, known bool) {
	key, known := img.moduleSet.definers.Load(name)
	if !known || key == undefined {
		return Symbol{}, known
	}
	definer := slices.IndexFunc(img.modules, func(module *Module) bool { return module.FileKey == key })
	return img.modules[definer].Lookup(name)
}

// shareDefinition records which module defines a name, or with nil that none does.
func (img *Image) shareDefinition(name string, definer *Module) {
	switch {
	case definer == nil:
		img.moduleSet.definers.Store(name, undefined)
	case definer.FileKey != "":
		img.moduleSet.definers.Store(name, definer.FileKey)
	}
}
