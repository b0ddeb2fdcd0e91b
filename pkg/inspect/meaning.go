package inspect

// This file finds the variable that a name of an expression means in one thread.

import (
	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/values"
)

// meaning is the variable that a name stands for.
type meaning struct {
	values.Found
	// function is empty for a global. The variables of its indices are looked up in the frames.
	function string
	frames   []scopedFrame
}

// placeWithFunction gives "global", or "local in solve".
func (m meaning) placeWithFunction() string {
	if m.function == "" {
		return m.Place()
	}
	return m.Place() + " in " + m.function
}

// find prefers any frame's local to a global, since a caller's variable is often what is wanted.
func (a *asked) find(name expression.Name, frames []scopedFrame) (meaning, error) {
	local, isLocal := findLocal(name, frames)
	if isLocal {
		return local, nil
	}
	return a.findNearest(name, frames)
}

// findNearest takes the variable that the source of the innermost frame means, if that knows the name.
func (a *asked) findNearest(name expression.Name, frames []scopedFrame) (meaning, error) {
	search := a.reader.SearchGlobals(name, isUsersModule)
	for i := range frames {
		local, isLocal := frames[i].scope.Find(name)
		if isLocal {
			return meaning{Found: local, function: frames[i].Function, frames: frames[i:]}, nil
		}
		global, err := globalSeenFrom(frames[i], name, search)
		if global != nil || err != nil {
			return meaning{Found: global, frames: frames}, err
		}
	}
	global, err := search.Anywhere()
	if err == nil {
		return meaning{Found: global, frames: frames}, nil
	}
	local, isLocal := findLocal(name, a.ofLibraries)
	if isLocal {
		return local, nil
	}
	return meaning{}, err
}

// globalSeenFrom gives nil, and no error, if the frame sees none.
func globalSeenFrom(frame scopedFrame, name expression.Name, search values.GlobalSearch) (values.Found, error) {
	script, isScript := frame.scope.(scriptScope)
	if isScript {
		global, _ := script.FindGlobal(name)
		return global, nil
	}
	return search.SeenFrom(frame.scope.(values.Scope))
}

func isUsersModule(module *image.Module) bool {
	return isApplicationModule(module) && !isInterpreter(module)
}

func findLocal(name expression.Name, frames []scopedFrame) (meaning, bool) {
	for i, frame := range frames {
		if local, found := frame.scope.Find(name); found {
			return meaning{Found: local, function: frame.Function, frames: frames[i:]}, true
		}
	}
	return meaning{}, false
}

// indexFinder reads the variables that an expression has as indices.
type indexFinder struct {
	*asked
	frames []scopedFrame
	// places says which they were, as in "; i: local in solve".
	places string
}

func (f *indexFinder) resolve(index *expression.Expression) (int64, error) {
	found, err := f.findNearest(index.Name, f.frames)
	if err != nil {
		return 0, values.AboutIndex(index.Name, err)
	}
	f.places += "; " + index.Name.String() + ": " + found.placeWithFunction()
	number, err := found.Integer(index.Steps, f.resolve)
	return number, values.AboutIndex(index.Name, err)
}
