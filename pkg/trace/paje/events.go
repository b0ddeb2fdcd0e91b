package paje

import (
	"errors"
	"fmt"
	"math"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// world is what a file has defined. Types and containers may have the same aliases.
type world struct {
	types      table[knownType]
	containers table[trace.Container]
	// coarse says that the loss of precision has been reported.
	coarse bool
}

type knownType struct {
	trace.Type
	// values are names, by their aliases.
	values table[string]
	depth  int
}

// table finds things by their aliases, and else by a name that only one has.
type table[T knownType | trace.Container | string] struct {
	aliases, names map[string]*T
	// quick repeats the aliases of one or two digits.
	quick *[100]*T
}

func (t *table[T]) add(alias, name []byte, item *T) bool {
	if t.aliases == nil {
		t.aliases, t.names = map[string]*T{}, map[string]*T{}
	}
	if len(alias) == 0 {
		alias = name
	}
	if t.aliases[string(alias)] != nil {
		return false
	}
	t.aliases[string(alias)] = item
	if n := shortNumber(alias); n >= 0 {
		if t.quick == nil {
			t.quick = new([100]*T)
		}
		t.quick[n] = item
	}
	if _, taken := t.names[string(name)]; taken {
		item = nil
	}
	t.names[string(name)] = item
	return true
}

func (t *table[T]) find(word []byte) *T {
	if n := shortNumber(word); n >= 0 && t.quick != nil && t.quick[n] != nil {
		return t.quick[n]
	}
	if item := t.aliases[string(word)]; item != nil {
		return item
	}
	return t.names[string(word)]
}

func newWorld() (w world) {
	root, kind := trace.NewRoot(), &knownType{}
	kind.Type, root.Type = *root.Type, &kind.Type
	w.types.add(nil, []byte(root.Name), kind)
	w.containers.add(nil, []byte(root.Name), root)
	return w
}

// typeIn finds the type in a field, which an event of the given kind must have defined.
func (r *reader) typeIn(field role, kind trace.Kind) (*knownType, error) {
	found := r.types.find(r.word(field))
	if found == nil {
		return nil, fmt.Errorf("there is no type %.60q", r.word(field))
	}
	if found.Kind != kind && kind != trace.DefineValue {
		return nil, fmt.Errorf("the type %q comes from %s, which does not suit %s", found.Name, forms()[found.Kind].name, r.current.name)
	}
	return found, nil
}

// containerIn finds the container in a field, which must have the given type.
func (r *reader) containerIn(field role, kind *trace.Type) (*trace.Container, error) {
	found := r.containers.find(r.word(field))
	switch {
	case found == nil:
		return nil, fmt.Errorf("no one container has the alias or name %.60q", r.word(field))
	case kind == nil:
		return nil, errors.New("there can be only one container of the root's type")
	case found.Type != kind:
		return nil, fmt.Errorf("the container %q is of type %q, and one of type %q is needed here", found.Name, found.Type.Name, kind.Name)
	}
	return found, nil
}

func (r *reader) decodeDefinition(e *trace.Event) error {
	wanted, name := trace.DefineContainerType, string(r.word(nameField))
	if e.Kind == trace.DefineValue {
		wanted = trace.DefineValue
	}
	parent, err := r.typeIn(typeField, wanted)
	if err != nil {
		return err
	}
	if color := r.word(colorField); len(color) > 0 {
		if e.Color = traceio.ParseColor(string(color)); e.Color == nil {
			r.report(trace.Problem{Severity: trace.Invalid, Line: e.Line, Text: fmt.Sprintf("%.60q is not a colour", color)})
		}
	}
	if e.Kind == trace.DefineValue {
		if parent.Kind == trace.DefineContainerType || parent.Kind == trace.DefineVariableType {
			return fmt.Errorf("the type %q has no named values", parent.Name)
		}
		if e.Type, e.Value = &parent.Type, name; !parent.values.add(r.word(aliasField), r.word(nameField), &name) {
			return fmt.Errorf("the value %q has the alias of an earlier one", name)
		}
		return nil
	}
	const deepest = 1 << 10
	defined := &knownType{Type: trace.Type{Kind: e.Kind, Name: name, Parent: &parent.Type}, depth: parent.depth + 1}
	if defined.depth > deepest {
		return fmt.Errorf("types are nested more than %d deep", deepest)
	}
	if e.Kind == trace.DefineLinkType {
		for i, end := range []**trace.Type{&defined.From, &defined.To} {
			found, err := r.typeIn(startTypeField+role(i), trace.DefineContainerType)
			if err != nil {
				return err
			}
			*end = &found.Type
		}
	}
	if e.Type = &defined.Type; !r.types.add(r.word(aliasField), r.word(nameField), defined) {
		return fmt.Errorf("the type %q has the alias of an earlier one", name)
	}
	return nil
}

// definer gives the kind of event that defines the types which an event can have.
func definer(kind trace.Kind) trace.Kind {
	switch {
	case kind <= trace.DestroyContainer:
		return trace.DefineContainerType
	case kind <= trace.SubVariable:
		return trace.DefineVariableType
	case kind <= trace.ResetState:
		return trace.DefineStateType
	case kind <= trace.EndLink:
		return trace.DefineLinkType
	}
	return trace.DefineEventType
}

func (r *reader) decodeTimed(e *trace.Event) error {
	if err := r.decodeTime(e); err != nil {
		return err
	}
	kind, err := r.typeIn(typeField, definer(e.Kind))
	if err != nil {
		return err
	}
	if e.Type = &kind.Type; e.Kind == trace.DestroyContainer {
		e.Container, err = r.containerIn(nameField, e.Type)
		return err
	}
	if e.Container, err = r.containerIn(containerField, kind.Parent); err != nil {
		return err
	}
	switch e.Kind {
	case trace.CreateContainer:
		e.Container = &trace.Container{Name: string(r.word(nameField)), Type: e.Type, Parent: e.Container}
		if !r.containers.add(r.word(aliasField), r.word(nameField), e.Container) {
			return fmt.Errorf("the container %q has the alias of an earlier one", e.Container.Name)
		}
		return nil
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		var ok bool
		if e.Number, ok = traceio.ParseNumber(r.word(valueField)); !ok {
			return fmt.Errorf("the value %.60q is not a number", r.word(valueField))
		}
		return nil
	case trace.PopState, trace.ResetState:
		return nil
	case trace.StartLink:
		e.Key = string(r.word(keyField))
		e.Peer, err = r.containerIn(startField, kind.From)
	case trace.EndLink:
		e.Key = string(r.word(keyField))
		e.Peer, err = r.containerIn(endField, kind.To)
	}
	// A value needs no definition.
	if name := kind.values.find(r.word(valueField)); name != nil {
		e.Value = *name
	} else {
		e.Value = string(r.word(valueField))
	}
	return err
}

func (r *reader) decodeTime(e *trace.Event) error {
	const digits = 17
	text := r.word(timeField)
	time, ok := traceio.ParseNumber(text)
	if e.Time = time; !ok || math.Abs(time) > 1e30 {
		return fmt.Errorf("the time %.60q is not a number of seconds", text)
	}
	if len(text) > digits && time >= 1e8 && !r.coarse {
		r.coarse = true
		step := math.Nextafter(time, math.Inf(1)) - time
		r.report(trace.Problem{Severity: trace.Notice, Line: e.Line, Text: fmt.Sprintf("times this large are kept only to %.2g s. Record them from the start of the run", step)})
	}
	return nil
}
