package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type stacksDocument struct {
	jobKeys
	Processes []stacksProcess `json:"processes"`
}

type stacksProcess struct {
	processKeys
	Threads []threadStack `json:"threads"`
}

type threadStack struct {
	OSThread   int     `json:"os_tid"`
	Helper     bool    `json:"helper"`
	Call       *string `json:"call"`
	Incomplete *string `json:"incomplete"`
	Frames     []frame `json:"frames"`
}

type frame struct {
	PC string `json:"pc"`
	siteKeys
	Module  *string `json:"module"`
	Inlined bool    `json:"inlined"`
	// These are left out unless the frame's variables were read.
	Variables        []variable `json:"variables,omitzero"`
	OmittedVariables int        `json:"omitted_variables,omitzero"`
}

// Stacks prints every frame of every thread, innermost first.
func Stacks(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	document := stacksDocument{jobKeys: newJobKeys(s), Processes: []stacksProcess{}}
	for _, process := range o.Listed(s) {
		threads := convertAll(process.Threads, func(thread *snapshot.Thread) threadStack {
			object := newThreadStack(process, thread, o.StackOf(s, process, thread))
			if o.Locals {
				addVariables(object.Frames, process, thread.ID)
			}
			return object
		})
		object := stacksProcess{processKeys: newProcessKeys(process), Threads: threads}
		document.Processes = append(document.Processes, object)
	}
	return Write(w, document)
}

func newThreadStack(process *snapshot.Process, thread *snapshot.Thread, stack *snapshot.Stack) threadStack {
	object := threadStack{OSThread: thread.ID, Helper: thread.Helper, Incomplete: orNull(stack.Incomplete)}
	if thread.Call != nil {
		object.Call = orNull(thread.Call.Name)
	}
	object.Frames = convertAll(stack.Frames, func(f *snapshot.Frame) frame {
		return frame{
			PC:       process.PC(*f).String(),
			siteKeys: newSiteKeys(f.Site),
			Module:   orNull(f.Module),
			Inlined:  f.Inlined,
		}
	})
	return object
}
