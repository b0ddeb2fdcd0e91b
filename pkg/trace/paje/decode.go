package paje

import (
	"errors"
	"fmt"
	"math"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// maxTypeDepth bounds how deep types, and so containers, are nested.
const maxTypeDepth = 1 << 10

// definedType is a type that the file has defined.
type definedType struct {
	trace.Type
	valueNames aliasTable[string]
	depth      int
}

// decodeEvent turns the words of the present line into an event.
func (r *reader) decodeEvent(e *trace.Event) error {
	def := r.header.eventDefs.get(r.words[0])
	if def == nil {
		return fmt.Errorf("no event is defined with the number %.60q", r.words[0])
	}
	if len(r.words) != def.columns {
		return fmt.Errorf("%s is defined with %d fields, and the line has %d. "+
			"Quotation marks have no escape, and # starts a comment", def.name, def.columns-1, len(r.words)-1)
	}
	r.def = def
	*e = trace.Event{Kind: def.kind, Line: r.lines.Number}
	if len(def.extra) > 0 {
		e.Extra = r.extraFields()
	}
	switch {
	case def.kind == trace.DefineValue:
		return r.decodeValueDefinition(e)
	case isDefinition(def.kind):
		return r.decodeTypeDefinition(e)
	default:
		return r.decodeTimedEvent(e)
	}
}

// word gives nil for a field that the present line does not have.
func (r *reader) word(f field) []byte {
	if column := r.def.columnOf[f]; column > 0 {
		return r.words[column]
	}
	return nil
}

func (r *reader) extraFields() []trace.Field {
	fields := make([]trace.Field, len(r.def.extra))
	for i, extra := range r.def.extra {
		fields[i] = trace.Field{Name: extra.name, Type: extra.valueType, Value: string(r.words[extra.column])}
	}
	return fields
}

// typeIn finds the type that a field names, which must be of the given kind.
func (r *reader) typeIn(f field, kind trace.Kind) (*definedType, error) {
	found := r.types.find(r.word(f))
	if found == nil {
		return nil, r.unknownType(f)
	}
	if found.Kind != kind {
		return nil, fmt.Errorf("the type %q comes from %s, which does not suit %s",
			found.Name, syntaxOf[found.Kind].name, r.def.name)
	}
	return found, nil
}

func (r *reader) unknownType(f field) error {
	return fmt.Errorf("there is no type %.60q", r.word(f))
}

// containerIn finds the container that a field names, which must have the given type. That is nil if the line asks
// for the parent of the root.
func (r *reader) containerIn(f field, wanted *trace.Type) (*trace.Container, error) {
	found := r.containers.find(r.word(f))
	switch {
	case found == nil:
		return nil, fmt.Errorf("no one container has the alias or name %.60q", r.word(f))
	case wanted == nil:
		return nil, errors.New("there can be only one container of the root's type")
	case found.Type != wanted:
		return nil, fmt.Errorf("the container %q is of type %q, and one of type %q is needed here",
			found.Name, found.Type.Name, wanted.Name)
	default:
		return found, nil
	}
}

// color gives nil if the line has none. A bad colour does not cost the whole definition.
func (r *reader) color() *trace.Color {
	text := r.word(colorField)
	if len(text) == 0 {
		return nil
	}
	color := traceio.ParseColor(string(text))
	if color == nil {
		r.reportLine(trace.Invalid, fmt.Sprintf("%.60q is not a colour", text))
	}
	return color
}

func (r *reader) decodeValueDefinition(e *trace.Event) error {
	owner := r.types.find(r.word(typeField))
	if owner == nil {
		return r.unknownType(typeField)
	}
	e.Color = r.color()
	if owner.Kind == trace.DefineContainerType || owner.Kind == trace.DefineVariableType {
		return fmt.Errorf("the type %q has no named values", owner.Name)
	}
	name := string(r.word(nameField))
	added := owner.valueNames.add(r.word(aliasField), r.word(nameField), &name)
	if !added {
		return fmt.Errorf("the value %q has the alias of an earlier one", name)
	}
	e.Type = &owner.Type
	e.Value = name
	return nil
}

func (r *reader) decodeTypeDefinition(e *trace.Event) error {
	parent, err := r.typeIn(typeField, trace.DefineContainerType)
	if err != nil {
		return err
	}
	e.Color = r.color()
	defined := &definedType{
		Type:  trace.Type{Kind: e.Kind, Name: string(r.word(nameField)), Parent: &parent.Type},
		depth: parent.depth + 1,
	}
	if defined.depth > maxTypeDepth {
		return fmt.Errorf("types are nested more than %d deep", maxTypeDepth)
	}
	if e.Kind == trace.DefineLinkType {
		if err := r.decodeEndTypes(&defined.Type); err != nil {
			return err
		}
	}
	added := r.types.add(r.word(aliasField), r.word(nameField), defined)
	if !added {
		return fmt.Errorf("the type %q has the alias of an earlier one", defined.Name)
	}
	e.Type = &defined.Type
	return nil
}

// decodeEndTypes fills in the types of the containers that links of a type join.
func (r *reader) decodeEndTypes(linkType *trace.Type) error {
	from, err := r.typeIn(startTypeField, trace.DefineContainerType)
	if err != nil {
		return err
	}
	to, err := r.typeIn(endTypeField, trace.DefineContainerType)
	if err != nil {
		return err
	}
	linkType.From = &from.Type
	linkType.To = &to.Type
	return nil
}

func (r *reader) decodeTimedEvent(e *trace.Event) error {
	if err := r.decodeTime(e); err != nil {
		return err
	}
	eventType, err := r.typeIn(typeField, typeKindOf(e.Kind))
	if err != nil {
		return err
	}
	e.Type = &eventType.Type
	if e.Kind == trace.DestroyContainer {
		e.Container, err = r.containerIn(nameField, e.Type)
		return err
	}
	e.Container, err = r.containerIn(containerField, eventType.Parent)
	if err != nil {
		return err
	}

	switch e.Kind {
	case trace.CreateContainer:
		return r.decodeNewContainer(e)
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		return r.decodeNumber(e)
	case trace.PopState, trace.ResetState:
		return nil
	case trace.StartLink:
		e.Key = string(r.word(keyField))
		e.Value = r.valueName(eventType)
		e.Peer, err = r.containerIn(startContainerField, eventType.From)
		return err
	case trace.EndLink:
		e.Key = string(r.word(keyField))
		e.Value = r.valueName(eventType)
		e.Peer, err = r.containerIn(endContainerField, eventType.To)
		return err
	default:
		e.Value = r.valueName(eventType)
		return nil
	}
}

// decodeNewContainer replaces the event's container, which is the parent, by the new one.
func (r *reader) decodeNewContainer(e *trace.Event) error {
	created := &trace.Container{Name: string(r.word(nameField)), Type: e.Type, Parent: e.Container}
	added := r.containers.add(r.word(aliasField), r.word(nameField), created)
	if !added {
		return fmt.Errorf("the container %q has the alias of an earlier one", created.Name)
	}
	e.Container = created
	return nil
}

func (r *reader) decodeNumber(e *trace.Event) error {
	text := r.word(valueField)
	number, isNumber := traceio.ParseNumber(text)
	if !isNumber {
		return fmt.Errorf("the value %.60q is not a number", text)
	}
	e.Number = number
	return nil
}

// valueName resolves the line's value. One that has no definition stands for itself.
func (r *reader) valueName(owner *definedType) string {
	word := r.word(valueField)
	if name := owner.valueNames.find(word); name != nil {
		return *name
	}
	return string(word)
}

func (r *reader) decodeTime(e *trace.Event) error {
	text := r.word(timeField)
	time, isNumber := traceio.ParseNumber(text)
	if !isNumber || math.Abs(time) > traceio.MaxTime {
		return fmt.Errorf("the time %.60q is not a number of seconds", text)
	}
	e.Time = time

	// A float64 cannot hold the nanoseconds of a time that is counted from 1970.
	const float64Digits = 17
	losesPrecision := len(text) > float64Digits && time >= 1e8
	if losesPrecision && !r.reportedLostPrecision {
		r.reportedLostPrecision = true
		step := math.Nextafter(time, math.Inf(1)) - time
		r.reportLine(trace.Notice,
			fmt.Sprintf("times this large are kept only to %.2g s. Record them from the start of the run", step))
	}
	return nil
}
