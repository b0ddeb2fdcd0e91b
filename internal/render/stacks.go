package render

import (
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// branch is a node of the merged tree: one frame, and who has it.
type branch struct {
	members
	threads  int
	children grouped[step, branch]
}

type step struct {
	function, place string
	application     bool
}

func (b *branch) who() string {
	if b.threads > len(b.members) {
		return fmt.Sprintf("%v (%d threads)", b.members, b.threads)
	}
	return b.String()
}

// stackTree merges every stack from the outermost frame in, and counts the helper threads that it leaves out.
func stackTree(s *snapshot.Snapshot, o Options) (*branch, int) {
	type route struct {
		stack int
		call  string
		// opener stands for the frames that continue the stack.
		opener string
	}
	var root branch
	paths, helpers := map[route][]*branch{}, 0
	for _, process := range o.listed(s) {
		for _, thread := range process.Threads {
			if thread.Helper && !o.All {
				helpers++
				continue
			}
			key := route{stack: thread.Stack}
			if thread.Call != nil {
				key.call = thread.Call.Name
			}
			stack, opener := o.stackOf(s, process, &thread)
			if key.opener = opener; paths[key] == nil {
				at := &root
				for _, next := range steps(stack, key.call, o) {
					at = at.children.at(next)
					paths[key] = append(paths[key], at)
				}
			}
			for _, b := range paths[key] {
				b.add(process)
				b.threads++
			}
		}
	}
	return &root, helpers
}

// StacksText prints the merged tree.
func StacksText(w io.Writer, s *snapshot.Snapshot, o Options) error {
	root, helpers := stackTree(s, o)
	p := newPage(w, o)
	p.crashes(s)
	p.line(bold, headline(s))
	for _, key := range root.children.keys {
		p.raw("")
		p.branch(key, root.children.values[key], "", "")
	}
	if !o.All {
		note := "--all adds the frames inside the runtimes"
		if helpers > 0 {
			note += ", and their " + count(helpers, "helper thread", "helper threads")
		}
		p.paragraph(faint, note+".")
	}
	p.missing(s)
	return p.done()
}

// stackOf gives a thread's stack and, if that is continued, a key for the frames that were added.
func (o Options) stackOf(s *snapshot.Snapshot, p *snapshot.Process, thread *snapshot.Thread) (*snapshot.Stack, string) {
	if !o.Logical || thread.Opener == nil {
		return &s.Stacks[thread.Stack], ""
	}
	stack, key := s.LogicalStack(p, thread), []byte{}
	for _, frame := range stack.Frames {
		key = binary.AppendUvarint(key, frame.Offset)
	}
	return &stack, string(key)
}

// steps lists a stack's frames from the outermost. Unless all are wanted it
// leaves out start-up code and the inside of the runtimes, where spinning
// threads differ by chance.
func steps(stack *snapshot.Stack, call string, o Options) []step {
	frames := stack.Frames
	var result []step
	if stack.Incomplete != "" {
		result = append(result, step{function: "(outer frames missing: " + stack.Incomplete + ")"})
	}
	brief := !o.All && slices.ContainsFunc(frames, func(f snapshot.Frame) bool { return f.Application || f.InOpenMP })
	if !brief {
		for _, frame := range slices.Backward(frames) {
			result = append(result, newStep(frame))
		}
		return foldRecursion(result, o)
	}
	for last := frames[len(frames)-1]; !last.Application && !last.InOpenMP; last = frames[len(frames)-1] {
		frames = frames[:len(frames)-1]
	}
	if frames[len(frames)-1].InOpenMP {
		result = append(result, step{function: "(OpenMP worker)"})
	}
	first := slices.IndexFunc(frames, func(f snapshot.Frame) bool { return f.Application })
	if first < 0 {
		first = len(frames)
	}
	for _, frame := range slices.Backward(frames[first:]) {
		if !frame.InOpenMP {
			result = append(result, newStep(frame))
		}
	}
	// A function that ended in a tail call has a site but no frame.
	erased := stack.Site.Function != "" && !slices.ContainsFunc(frames, func(f snapshot.Frame) bool { return f.Site == stack.Site })
	if erased {
		result = append(result, newStep(snapshot.Frame{Site: stack.Site, Application: true}))
	}
	// In a callback, the innermost application frame is not the one that made the call.
	if call != "" && !slices.ContainsFunc(frames[first:], func(f snapshot.Frame) bool { return !f.Application && f.InMPI }) {
		return foldRecursion(append(result, step{function: call}), o)
	}
	for i, frame := range slices.Backward(frames[:first]) {
		if !frame.InOpenMP || i == first-1 && first < len(frames) && frame.Function != "" && !erased {
			result = append(result, newStep(frame))
		}
	}
	return foldRecursion(result, o)
}

func foldRecursion(steps []step, o Options) []step {
	const few = 3
	var folded []step
	for i := 0; i < len(steps); {
		run := 1
		for !o.All && i+run < len(steps) && steps[i+run] == steps[i] {
			run++
		}
		if run > few {
			folded = append(folded, steps[i], step{function: "(the same, many times)"})
		} else {
			folded = append(folded, steps[i:i+run]...)
		}
		i += run
	}
	return folded
}

func newStep(frame snapshot.Frame) step {
	s := step{function: frame.Function, application: frame.Application}
	switch {
	case frame.File != "":
		s.place = fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
	case frame.Module != "":
		s.place = path.Base(frame.Module)
	}
	if s.function == "" {
		s.function, s.place = "??", fmt.Sprintf("%s+%#x", s.place, frame.Offset)
	}
	if frame.Inlined && path.Ext(frame.File) != ".py" {
		s.place += " (inlined)"
	}
	return s
}

// branch prints a chain of frames without indenting it, and indents only where stacks part.
func (p *page) branch(key step, b *branch, first, rest string) {
	for shown := -1; ; first = rest {
		look := plain
		if key.application {
			look = bold
		}
		line := first + p.styled(look, key.function)
		if key.place != "" {
			line += "  " + p.styled(faint, key.place)
		}
		if b.threads != shown {
			shown, line = b.threads, line+"  "+p.styled(green, b.who())
		}
		if p.raw(line); len(b.children.keys) != 1 {
			break
		}
		key = b.children.keys[0]
		b = b.children.values[key]
	}
	for i, child := range b.children.keys {
		if i < len(b.children.keys)-1 {
			p.branch(child, b.children.values[child], rest+"├─ ", rest+"│  ")
		} else {
			p.branch(child, b.children.values[child], rest+"└─ ", rest+"   ")
		}
	}
}

type stacksJSON struct {
	jobJSON
	Processes []stacksProcessJSON `json:"processes"`
}

type stacksProcessJSON struct {
	processJSON
	Threads []stackJSON `json:"threads"`
}

type stackJSON struct {
	OSThread   int         `json:"os_tid"`
	Helper     bool        `json:"helper"`
	Call       *string     `json:"call"`
	Incomplete *string     `json:"incomplete"`
	Frames     []frameJSON `json:"frames"`
}

type frameJSON struct {
	PC string `json:"pc"`
	siteJSON
	Module  *string `json:"module"`
	Inlined bool    `json:"inlined"`
}

// StacksJSON prints every stack for a program.
func StacksJSON(w io.Writer, s *snapshot.Snapshot, o Options) error {
	document := stacksJSON{newJobJSON(s), []stacksProcessJSON{}}
	for _, process := range o.listed(s) {
		entry := stacksProcessJSON{newProcessJSON(process), []stackJSON{}}
		for _, thread := range process.Threads {
			stack, _ := o.stackOf(s, process, &thread)
			described := stackJSON{OSThread: thread.ID, Helper: thread.Helper, Incomplete: orNull(stack.Incomplete), Frames: []frameJSON{}}
			if thread.Call != nil {
				described.Call = orNull(thread.Call.Name)
			}
			for _, frame := range stack.Frames {
				described.Frames = append(described.Frames, frameJSON{process.PC(frame).String(), newSiteJSON(frame.Site), orNull(frame.Module), frame.Inlined})
			}
			entry.Threads = append(entry.Threads, described)
		}
		document.Processes = append(document.Processes, entry)
	}
	return JSON(w, document)
}
