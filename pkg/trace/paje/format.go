// Package paje reads and writes the Paje format, which SimGrid and StarPU record and ViTE draws.
//
// A file first defines its kinds of line, each between %EventDef and %EndEventDef: a number, an event's name, and the
// names of its fields. Every other line is such a number, followed by the values of those fields.
package paje

import "github.com/rankscope/rankscope/pkg/trace"

// rootAlias names both the root container and its type.
const rootAlias = "0"

// field is one of the fields that the format gives a meaning.
type field int

const (
	timeField field = iota
	aliasField
	typeField
	containerField
	nameField
	valueField
	colorField
	startTypeField
	endTypeField
	startContainerField
	endContainerField
	keyField
	fieldCount
)

// fieldNames has each field's present name, and then its old ones.
var fieldNames = [fieldCount][]string{
	timeField:           {"Time"},
	aliasField:          {"Alias"},
	typeField:           {"Type", "ContainerType", "EntityType"},
	containerField:      {"Container"},
	nameField:           {"Name"},
	valueField:          {"Value"},
	colorField:          {"Color"},
	startTypeField:      {"StartContainerType", "SourceContainerType"},
	endTypeField:        {"EndContainerType", "DestContainerType"},
	startContainerField: {"StartContainer", "SourceContainer"},
	endContainerField:   {"EndContainer", "DestContainer"},
	keyField:            {"Key"},
}

func (f field) name() string { return fieldNames[f][0] }

func (f field) optional() bool { return f == aliasField || f == colorField }

// eventSyntax is an event's name, and its fields in the order in which they are written.
type eventSyntax struct {
	name   string
	fields []field
}

// The lists of fields that several events share.
var (
	definitionFields        = []field{aliasField, typeField, nameField}
	coloredDefinitionFields = []field{aliasField, typeField, nameField, colorField}
	changeFields            = []field{timeField, typeField, containerField, valueField}
	stateEndFields          = []field{timeField, typeField, containerField}
)

// The kinds of event run from firstKind to lastKind, without gaps.
const (
	firstKind = trace.DefineContainerType
	lastKind  = trace.NewEvent
)

var syntaxOf = [lastKind + 1]eventSyntax{
	trace.DefineContainerType: {name: "PajeDefineContainerType", fields: definitionFields},
	trace.DefineVariableType:  {name: "PajeDefineVariableType", fields: coloredDefinitionFields},
	trace.DefineStateType:     {name: "PajeDefineStateType", fields: definitionFields},
	trace.DefineEventType:     {name: "PajeDefineEventType", fields: definitionFields},
	trace.DefineLinkType: {
		name:   "PajeDefineLinkType",
		fields: []field{aliasField, typeField, startTypeField, endTypeField, nameField},
	},
	trace.DefineValue: {name: "PajeDefineEntityValue", fields: coloredDefinitionFields},
	trace.CreateContainer: {
		name:   "PajeCreateContainer",
		fields: []field{timeField, aliasField, typeField, containerField, nameField},
	},
	trace.DestroyContainer: {name: "PajeDestroyContainer", fields: []field{timeField, typeField, nameField}},
	trace.SetVariable:      {name: "PajeSetVariable", fields: changeFields},
	trace.AddVariable:      {name: "PajeAddVariable", fields: changeFields},
	trace.SubVariable:      {name: "PajeSubVariable", fields: changeFields},
	trace.SetState:         {name: "PajeSetState", fields: changeFields},
	trace.PushState:        {name: "PajePushState", fields: changeFields},
	trace.PopState:         {name: "PajePopState", fields: stateEndFields},
	trace.ResetState:       {name: "PajeResetState", fields: stateEndFields},
	trace.StartLink: {
		name:   "PajeStartLink",
		fields: []field{timeField, typeField, containerField, valueField, startContainerField, keyField},
	},
	trace.EndLink: {
		name:   "PajeEndLink",
		fields: []field{timeField, typeField, containerField, valueField, endContainerField, keyField},
	},
	trace.NewEvent: {name: "PajeNewEvent", fields: changeFields},
}

// unknownKind is the kind of an event whose name the format does not have.
const unknownKind trace.Kind = 0

func kindNamed(name string) trace.Kind {
	for kind := firstKind; kind <= lastKind; kind++ {
		if syntaxOf[kind].name == name {
			return kind
		}
	}
	return unknownKind
}

// isDefinition reports whether an event defines a type or a value, and so has no time.
func isDefinition(kind trace.Kind) bool { return kind < trace.CreateContainer }

// typeKindOf gives the kind of the types that an event with a time can have.
func typeKindOf(kind trace.Kind) trace.Kind {
	switch kind {
	case trace.CreateContainer, trace.DestroyContainer:
		return trace.DefineContainerType
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		return trace.DefineVariableType
	case trace.SetState, trace.PushState, trace.PopState, trace.ResetState:
		return trace.DefineStateType
	case trace.StartLink, trace.EndLink:
		return trace.DefineLinkType
	default:
		return trace.DefineEventType
	}
}
