package inspect

// This file tells the program's own modules from those that only its runtimes have brought along. hwloc's plug-ins
// alone load the libraries of X11, which import far more than any program uses.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
)

// ownModules are those whose code may act for the program.
type ownModules struct {
	image *image.Image
	// candidates are all that are no runtime themselves.
	candidates []*image.Module
	// users has, for each soname, the modules that need it. It is nil until a candidate imports something of note.
	users map[string][]*image.Module
}

// findOwnModules leaves out the system, MPI, OpenMP, and whatever isRuntime picks.
func findOwnModules(img *image.Image, isRuntime func(*image.Module) bool) *ownModules {
	isNotOwn := func(module *image.Module) bool { return isRuntime(module) || module.NameHasPrefix("hwloc_") }
	return &ownModules{image: img, candidates: slices.DeleteFunc(programModules(img), isNotOwn)}
}

// canCall reports whether one of the modules refers to a function by any of its names.
func (o *ownModules) canCall(names ...string) bool {
	return slices.ContainsFunc(o.candidates, func(module *image.Module) bool {
		return canCall(module, names) && o.servesProgram(module, nil)
	})
}

// servesProgram reports whether a chain of needed libraries leads to a module from the program, or from one that was
// opened by hand, without passing through a runtime. seen has the modules that were tried.
func (o *ownModules) servesProgram(module *image.Module, seen map[*image.Module]bool) bool {
	if seen[module] || !slices.Contains(o.candidates, module) {
		return false
	}
	file, err := module.File()
	if err != nil || module.IsExecutable() {
		return true
	}
	if seen == nil {
		seen = map[*image.Module]bool{}
	}
	seen[module] = true
	users := o.usersOf(file.Soname())
	return len(users) == 0 || slices.ContainsFunc(users, func(user *image.Module) bool {
		return o.servesProgram(user, seen)
	})
}

func (o *ownModules) usersOf(soname string) []*image.Module {
	if o.users != nil {
		return o.users[soname]
	}
	o.users = map[string][]*image.Module{}
	for _, module := range o.image.Modules() {
		file, err := module.File()
		if err != nil {
			continue
		}
		for _, library := range file.Libraries() {
			o.users[library] = append(o.users[library], module)
		}
	}
	return o.users[soname]
}
