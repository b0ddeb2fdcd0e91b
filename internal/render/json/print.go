package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type printDocument struct {
	jobKeys
	Expression string         `json:"expression"`
	Processes  []printProcess `json:"processes"`
}

type printProcess struct {
	processKeys
	Values []printedValue `json:"values"`
}

type printedValue struct {
	OSThread *int    `json:"os_tid"`
	Thread   *int    `json:"thread"`
	Place    *string `json:"place"`
	valueKeys
}

type valueKeys struct {
	State  snapshot.ValueState `json:"state"`
	Value  *string             `json:"value"`
	Cut    bool                `json:"cut"`
	Type   *string             `json:"type"`
	Reason *string             `json:"reason"`
}

func newValueKeys(value snapshot.Value) valueKeys {
	return valueKeys{
		State:  value.State,
		Value:  orNull(value.Text),
		Cut:    value.IsCut,
		Type:   orNull(value.Type),
		Reason: orNull(value.Reason),
	}
}

// Print gives each process's answers to an expression.
func Print(w io.Writer, s *snapshot.Snapshot, expression string, o view.Options) error {
	document := printDocument{jobKeys: newJobKeys(s), Expression: expression, Processes: []printProcess{}}
	for _, process := range o.Listed(s) {
		values := convertAll(view.AnswersOf(process), newPrintedValue)
		document.Processes = append(document.Processes, printProcess{
			processKeys: newProcessKeys(process),
			Values:      values,
		})
	}
	return Write(w, document)
}

func newPrintedValue(answer *snapshot.Printed) printedValue {
	value := printedValue{
		OSThread:  orNull(answer.Thread),
		Place:     orNull(answer.Place),
		valueKeys: newValueKeys(answer.Value),
	}
	if answer.ThreadNumber >= 0 {
		value.Thread = &answer.ThreadNumber
	}
	return value
}

type variable struct {
	Name     string `json:"name"`
	Argument bool   `json:"argument"`
	valueKeys
}

// addVariables takes the frames of one thread, which may go on into those of another.
func addVariables(frames []frame, process *snapshot.Process, thread int) {
	if process.Variables == nil {
		return
	}
	for _, listed := range process.Variables.Frames {
		if listed.Thread != thread || listed.Frame < 0 || listed.Frame >= len(frames) {
			continue
		}
		frames[listed.Frame].OmittedVariables = listed.Omitted
		frames[listed.Frame].Variables = convertAll(listed.Variables, func(v *snapshot.Variable) variable {
			return variable{Name: v.Name, Argument: v.IsArgument, valueKeys: newValueKeys(v.Value)}
		})
	}
}
