package inspect

// This file answers an expression: it chooses the threads and their frames.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/values"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Question is an expression to print, as docs/values.md describes it.
type Question struct {
	Expression string
	// Function, if not empty, limits the frames that are searched to its own.
	Function string
	// Thread, if not nil, is a [snapshot.Printed.ThreadNumber], or else a thread's id.
	Thread *int
	// AllThreads asks each of the program's threads. With neither, one thread answers: the first that has the name.
	AllThreads bool
}

const noNumber = -1

// asked is one thread in which a name is looked up.
type asked struct {
	*sample
	question *Question
	// index is among the process's stacks.
	index, number int
	reader        *values.Thread
	// own are the frames that are searched first, and ofLibraries those that are searched last. Both are loaded
	// at once.
	own, ofLibraries []scopedFrame
	isLoaded         bool
}

func (s *sample) answer(question *Question) []snapshot.Printed {
	parsed, err := expression.Parse(question.Expression)
	if err != nil {
		return []snapshot.Printed{unanswered(values.ErrorNotFound(err.Error()))}
	}
	threads, err := s.threadsFor(question)
	if err != nil {
		return []snapshot.Printed{unanswered(err)}
	}
	var answers []snapshot.Printed
	isOneAnswer := question.Thread == nil && !question.AllThreads
	for _, thread := range threads {
		if thread.lacksFunction() {
			continue
		}
		answer, hasName := thread.print(parsed)
		if isOneAnswer && hasName {
			return []snapshot.Printed{answer}
		}
		answers = append(answers, answer)
	}
	switch {
	case len(answers) == 0:
		reason := fmt.Sprintf("it has no frame of %s with debug information", question.Function)
		return []snapshot.Printed{unanswered(values.ErrorNotFound(reason))}
	case isOneAnswer:
		return answers[:1]
	default:
		return answers
	}
}

func unanswered(cause error) snapshot.Printed {
	return snapshot.Printed{ThreadNumber: noNumber, Value: describeValue(values.Failed(cause))}
}

// threadsFor fails if the question means none.
func (s *sample) threadsFor(question *Question) ([]*asked, error) {
	var threads []*asked
	for i, trace := range s.stacks {
		if s.threads[i].helper && i > 0 {
			continue
		}
		threads = append(threads, &asked{
			sample:   s,
			question: question,
			index:    i,
			number:   s.numberOfThread(trace.Thread.ID, len(threads)),
			reader:   values.NewThread(s.image, trace),
		})
	}
	if len(threads) == 0 {
		return nil, fmt.Errorf("its threads cannot be read: %w", cmp.Or(s.stackErr, errNoThread))
	}
	if question.Thread == nil {
		return threads, nil
	}
	wanted := *question.Thread
	chosen := slices.DeleteFunc(slices.Clone(threads), func(thread *asked) bool { return thread.number != wanted })
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(threads, func(thread *asked) bool { return thread.id() != wanted })
	}
	if len(chosen) == 0 {
		return nil, values.ErrorNotFound(fmt.Sprintf("it has no thread %d", wanted))
	}
	return chosen, nil
}

var errNoThread = values.ErrorNotFound("it lists none")

// numberOfThread takes the thread's position among the program's.
func (s *sample) numberOfThread(id, position int) int {
	isWorker := func(thread *ompd.Thread) bool { return thread.Number > 0 }
	if s.openMP == nil || !slices.ContainsFunc(s.openMP.Threads, isWorker) {
		return position
	}
	for _, thread := range s.openMP.Threads {
		if thread.OSThread == id && thread.Region != 0 {
			return thread.Number
		}
	}
	return noNumber
}

func (a *asked) id() int { return a.stacks[a.index].Thread.ID }

func (a *asked) loadFrames() {
	if a.isLoaded {
		return
	}
	a.isLoaded = true
	if function := a.question.Function; function != "" {
		a.own = a.scopedFrames(a.index, a.reader, func(frame snapshot.Frame) bool {
			return frame.Application || isFrameOf(frame, function)
		})
		a.own = slices.DeleteFunc(a.own, func(frame scopedFrame) bool { return !isFrameOf(frame.Frame, function) })
		return
	}
	isApplications := func(frame snapshot.Frame) bool { return frame.Application }
	for _, frame := range a.scopedFrames(a.index, a.reader, isApplications) {
		if frame.IsUsers() {
			a.own = append(a.own, frame)
		} else {
			a.ofLibraries = append(a.ofLibraries, frame)
		}
	}
}

func (a *asked) lacksFunction() bool {
	a.loadFrames()
	return a.question.Function != "" && len(a.own) == 0
}

// isFrameOf takes a name with or without its namespace, class or module. An OpenMP region counts as its function.
func isFrameOf(frame snapshot.Frame, function string) bool {
	name := frame.Function
	if naming.IsFortranSource(frame.File) {
		name = strings.ToLower(strings.TrimRight(name, "_"))
		function = strings.ToLower(strings.TrimRight(function, "_"))
	}
	withoutRegion, _, _ := strings.Cut(name, ".")
	withoutTemplate := withoutRegion
	if strings.HasSuffix(withoutRegion, ">") {
		withoutTemplate, _, _ = strings.Cut(withoutRegion, "<")
	}
	return slices.ContainsFunc([]string{name, withoutRegion, withoutTemplate}, func(spelling string) bool {
		return spelling == function || strings.HasSuffix(spelling, "::"+function)
	})
}

// print also reports whether the thread has a variable of the expression's name.
func (a *asked) print(parsed *expression.Expression) (printed snapshot.Printed, hasName bool) {
	printed = snapshot.Printed{Thread: a.id(), ThreadNumber: a.number}
	found, err := a.find(parsed.Name, a.own)
	if err != nil {
		printed.Value = describeValue(values.Failed(err))
		return printed, false
	}
	indices := indexFinder{asked: a, frames: found.frames}
	answer := found.Answer(parsed.Steps, indices.resolve)
	printed.Value = describeValue(answer)
	printed.Place = found.placeWithFunction() + indices.places
	return printed, true
}
