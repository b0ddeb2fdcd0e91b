package chrome

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/trace"
)

// firstThreadID is above every process id. Perfetto takes a thread whose id is that of a process for its main thread.
const firstThreadID = 1 << 24

// track is a row of the viewer. Thread 0 stands for the process as a whole.
type track struct {
	process int
	thread  int
}

type trackKey struct {
	container *trace.Container
	spanType  *trace.Type
}

// processID numbers the containers from 1, and writes the name of each that is new.
func (w *Writer) processID(c *trace.Container) int {
	id, known := w.processIDs[c]
	if !known {
		id = len(w.processIDs) + 1
		w.processIDs[c] = id
		w.writeName("process_name", track{process: id}, processName(c))
	}
	return id
}

// processName is the end of a container's path, such as "node / rank-0".
func processName(c *trace.Container) string {
	if c.Parent == nil {
		return "whole trace"
	}
	const shownLevels = 4
	var path []string
	for outer := c; outer.Parent != nil && len(path) < shownLevels; outer = outer.Parent {
		path = append(path, outer.Name)
	}
	slices.Reverse(path)
	return strings.Join(path, " / ")
}

// trackOf gives the thread for one type of a container, and writes its name if it is new.
func (w *Writer) trackOf(c *trace.Container, spanType *trace.Type) track {
	key := trackKey{container: c, spanType: spanType}
	found, known := w.tracks[key]
	if !known {
		found = track{process: w.processID(c), thread: firstThreadID + len(w.tracks)}
		w.tracks[key] = found
		w.writeName("thread_name", found, spanType.Name)
	}
	return found
}

func (w *Writer) writeName(property string, of track, name string) {
	w.out.beginRecord(phaseMetadata, of, 0, "__metadata", property)
	w.out.endRecord([]trace.Field{{Name: "name", Value: name}})
}
