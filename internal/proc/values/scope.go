package values

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Scope is one function of the source that a thread is running.
type Scope struct {
	activation *activation
	scope      debuginfo.Scope
}

// Scopes gives those of a frame, from the innermost inlined function out. It gives none without debug information.
func (t *Thread) Scopes(frame int) []Scope { return t.activationAt(frame).scopes() }

func (a *activation) scopes() []Scope {
	if a.function == nil {
		return nil
	}
	var scopes []Scope
	for _, scope := range debuginfo.ScopesAt(a.function, a.position) {
		scopes = append(scopes, Scope{activation: a, scope: scope})
	}
	return scopes
}

// ErasedScopes gives those of the functions that a frame has called, and that have ended by a tail call.
func (t *Thread) ErasedScopes(frame int) []Scope {
	if frame == 0 {
		return nil
	}
	callee := t.activations[frame-1]
	if callee == nil {
		// The debug information of a library takes long to load, and is not needed here.
		callee = &activation{Thread: t, index: frame - 1, hasFrame: true}
	}
	t.steps = 0
	var scopes []Scope
	for erased := callee.enteredBy().caller; erased != nil && !erased.hasFrame; erased = erased.entry.caller {
		scopes = append(scopes, erased.scopes()...)
	}
	return scopes
}

// Function gives the name that the source has for it.
func (s Scope) Function() string { return s.scope.Function.QualifiedName() }

// variables leaves out those that an inner block hides.
func (s Scope) variables() []*debuginfo.Entry {
	var visible []*debuginfo.Entry
	seen := map[string]bool{}
	for _, variable := range s.scope.Variables() {
		if !seen[variable.Name()] {
			visible = append(visible, variable)
		}
		seen[variable.Name()] = true
	}
	return visible
}

// Variables reads the arguments and then the locals, up to a number. It also says how many there are.
func (s Scope) Variables(most int) (variables []Variable, count int) {
	listed := slices.DeleteFunc(s.variables(), isCompilersOwn)
	slices.SortStableFunc(listed, func(a, b *debuginfo.Entry) int { return orderOf(a) - orderOf(b) })
	for _, variable := range listed[:min(len(listed), most)] {
		s.activation.steps = 0
		variables = append(variables, Variable{
			Name:       variable.Name(),
			IsArgument: variable.Tag == dwarf.TagFormalParameter,
			Answer:     s.activation.objectOf(variable).answer(ListLimits()),
		})
	}
	return variables, len(listed)
}

// orderOf puts the arguments first. Each kind is in the order of the source, which GCC reverses in inlined functions.
func orderOf(variable *debuginfo.Entry) int {
	const afterArguments = 1 << 30
	position := slices.Index(variable.Declaration().Parent.Children, variable.Declaration())
	if variable.Tag == dwarf.TagFormalParameter {
		return position
	}
	line, _ := variable.Number(dwarf.AttrDeclLine)
	return afterArguments + int(line)
}

func isCompilersOwn(variable *debuginfo.Entry) bool {
	name := variable.Name()
	isMadeUp := strings.HasPrefix(name, "_") || strings.Contains(name, ".")
	// clang marks the variables of an OpenMP region as artificial too. A Fortran module gives a function its constants.
	return variable.Flag(dwarf.AttrArtificial) && isMadeUp || variable.Tag == dwarf.TagConstant
}

// Found is a variable that a name stands for, in any language.
type Found interface {
	// Place says which variable it is, as in "local" or "static of solver.c".
	Place() string
	// Answer takes the steps of an expression from the variable, and reads what they lead to.
	Answer([]expression.Step, Resolver) Answer
	// Integer is Answer for an index.
	Integer([]expression.Step, Resolver) (int64, error)
}

// compiledVariable is a [Found] that DWARF describes.
type compiledVariable struct {
	object object
	place  string
}

// Find looks among the function's own variables, and the members of the object that it is a method of.
func (s Scope) Find(name expression.Name) (Found, bool) {
	function := s.scope.Function
	qualifiers := name.Path[:len(name.Path)-1]
	if name.IsGlobal || name.File != "" || !endsWith(function.Path(), qualifiers, function.Unit) {
		return nil, false
	}
	s.activation.steps = 0
	variables := s.variables()
	for _, variable := range variables {
		if variable.Unit.IsSameName(variable.Name(), name.Last()) {
			return compiledVariable{object: s.activation.objectOf(variable), place: roleOf(variable)}, true
		}
	}
	for _, variable := range variables {
		if variable.Name() != "this" || !variable.Flag(dwarf.AttrArtificial) {
			continue
		}
		if member, found := memberOfThis(s.activation.objectOf(variable), name.Last()); found {
			return compiledVariable{object: member, place: "member of *this"}, true
		}
	}
	return nil, false
}

func roleOf(variable *debuginfo.Entry) string {
	if variable.Tag == dwarf.TagFormalParameter {
		return "argument"
	}
	return "local"
}

// memberOfThis finds the name even if the object is lost, so that no other variable is taken for it.
func memberOfThis(this object, name string) (object, bool) {
	if this.tag() != dwarf.TagPointerType {
		return object{}, false
	}
	self, err := this.pointee()
	if err != nil {
		self.storage = missing(err)
	}
	return self.findMember(name, 0)
}

// endsWith reports whether a path ends with some names.
func endsWith(path, names []string, unit *debuginfo.Unit) bool {
	return len(names) <= len(path) && slices.EqualFunc(path[len(path)-len(names):], names, unit.IsSameName)
}

func (f compiledVariable) Place() string { return f.place }

func (f compiledVariable) Answer(steps []expression.Step, resolve Resolver) Answer {
	part, err := f.object.follow(steps, resolve)
	if err != nil {
		return Failed(err)
	}
	return part.answer(PrintLimits())
}

func (f compiledVariable) Integer(steps []expression.Step, resolve Resolver) (int64, error) {
	part, err := f.object.follow(steps, resolve)
	if err != nil {
		return 0, err
	}
	return part.integer()
}

// LocalAt finds the variable of a frame's function that holds an address. That takes debug information.
func LocalAt(img *image.Image, trace stack.Trace, frame int, address target.Address) (image.Symbol, bool) {
	for _, scope := range NewThread(img, trace).Scopes(frame) {
		for _, variable := range scope.scope.Variables() {
			scope.activation.steps = 0
			local := scope.activation.objectOf(variable)
			start, err := local.storage.address()
			size, _ := local.size(0)
			size = max(size, 1)
			if err == nil && start <= address && address < start.Add(size) {
				return image.Symbol{Name: variable.Name(), Address: start, Size: size}, true
			}
		}
	}
	return image.Symbol{}, false
}
