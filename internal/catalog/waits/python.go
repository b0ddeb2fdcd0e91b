package waits

import (
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ofPython gives the zero row for a wait that is not Python's.
func ofPython(wait *snapshot.Wait) Kind {
	switch wait.Kind {
	case snapshot.GIL:
		return Kind{Release: ByGILHolder, Construct: "take_gil", Noun: "the GIL", Internal: true, OfPython: true}
	case snapshot.PythonLock:
		return Kind{Release: ByHolder, Construct: "Lock.acquire", Noun: "threading.Lock", OfPython: true}
	case snapshot.PythonRLock:
		return Kind{Release: ByHolder, Construct: "RLock.acquire", Noun: "threading.RLock", OfPython: true}
	case snapshot.PythonJoin:
		return Kind{Release: ByThreadExit, Construct: "Thread.join", OfPython: true}
	case snapshot.PythonEvent:
		return Kind{Release: ByAnyThread, Construct: "the interpreter", Noun: pythonObject(wait.Call), OfPython: true}
	default:
		return Kind{}
	}
}

// pythonObject names what a call such as "Queue.get" waits on.
func pythonObject(call string) string {
	class, _, _ := strings.Cut(call, ".")
	switch class {
	case "Condition", "Event", "Semaphore", "Barrier", "Thread":
		return "threading." + class
	case "Queue", "SimpleQueue":
		return "queue." + class
	case "Future", "futures":
		return "future"
	case "ThreadPoolExecutor":
		return "task"
	case "import":
		return "module that another thread imports"
	default:
		return "lock of Python's own"
	}
}
