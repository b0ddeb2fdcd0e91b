// Package paje reads and writes the Paje format, which SimGrid and StarPU record and ViTE draws.
package paje

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// role is what a field means to the model.
type role int

const (
	timeField role = iota
	aliasField
	typeField
	containerField
	nameField
	valueField
	colorField
	startTypeField
	endTypeField
	startField
	endField
	keyField
	roles
)

// names gives a role's present name, and then its old ones.
func (r role) names() []string {
	return [][]string{
		{"Time"}, {"Alias"}, {"Type", "ContainerType", "EntityType"}, {"Container"}, {"Name"}, {"Value"}, {"Color"},
		{"StartContainerType", "SourceContainerType"}, {"EndContainerType", "DestContainerType"},
		{"StartContainer", "SourceContainer"}, {"EndContainer", "DestContainer"}, {"Key"},
	}[r]
}

func (r role) optional() bool { return r == aliasField || r == colorField }

// form is an event's name and fields, in the order in which they are written.
type form struct {
	name   string
	fields []role
}

func forms() map[trace.Kind]form {
	definition := []role{aliasField, typeField, nameField}
	colored := []role{aliasField, typeField, nameField, colorField}
	change := []role{timeField, typeField, containerField, valueField}
	return map[trace.Kind]form{
		trace.DefineContainerType: {"PajeDefineContainerType", definition},
		trace.DefineVariableType:  {"PajeDefineVariableType", colored},
		trace.DefineStateType:     {"PajeDefineStateType", definition},
		trace.DefineEventType:     {"PajeDefineEventType", definition},
		trace.DefineLinkType:      {"PajeDefineLinkType", []role{aliasField, typeField, startTypeField, endTypeField, nameField}},
		trace.DefineValue:         {"PajeDefineEntityValue", colored},
		trace.CreateContainer:     {"PajeCreateContainer", []role{timeField, aliasField, typeField, containerField, nameField}},
		trace.DestroyContainer:    {"PajeDestroyContainer", []role{timeField, typeField, nameField}},
		trace.SetVariable:         {"PajeSetVariable", change},
		trace.AddVariable:         {"PajeAddVariable", change},
		trace.SubVariable:         {"PajeSubVariable", change},
		trace.SetState:            {"PajeSetState", change},
		trace.PushState:           {"PajePushState", change},
		trace.PopState:            {"PajePopState", change[:3]},
		trace.ResetState:          {"PajeResetState", change[:3]},
		trace.StartLink:           {"PajeStartLink", []role{timeField, typeField, containerField, valueField, startField, keyField}},
		trace.EndLink:             {"PajeEndLink", []role{timeField, typeField, containerField, valueField, endField, keyField}},
		trace.NewEvent:            {"PajeNewEvent", change},
	}
}

// definition is one %EventDef of a file.
type definition struct {
	form
	kind trace.Kind
	// places are the words of a line by role. 0, the place of the event's number, is none.
	places [roles]int
	extra  []extraField
	words  int
}

type extraField struct {
	trace.Field
	place int
}

func (d *definition) addField(name, kind string) {
	if i := slices.IndexFunc(d.fields, func(r role) bool { return d.places[r] == 0 && slices.Contains(r.names(), name) }); i >= 0 {
		d.places[d.fields[i]] = d.words
	} else {
		d.extra = append(d.extra, extraField{trace.Field{Name: name, Type: kind}, d.words})
	}
	d.words++
}

func (d *definition) check() error {
	for _, r := range d.fields {
		if d.places[r] == 0 && !r.optional() {
			return fmt.Errorf("the definition of %s lacks the field %s", d.name, r.names()[0])
		}
	}
	return nil
}
