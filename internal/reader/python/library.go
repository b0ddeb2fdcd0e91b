package python

// This file knows the functions of the standard library in which a thread waits for another.

import (
	"strings"
)

const joinCall = "Thread.join"

// waitingFunction is one by the end of its file's path, and by its name.
type waitingFunction struct {
	file     string
	function string
	call     string
	isMethod bool
}

// waitingFunctions has each but the methods `wait` of threading.py, whose class only their callees tell before 3.11.
var waitingFunctions = []waitingFunction{
	{"/threading.py", "wait_for", "Condition.wait_for", true},
	{"/threading.py", "acquire", "Semaphore.acquire", true},
	{"/threading.py", "_wait", "Barrier.wait", true},
	{"/threading.py", "_enter", "Barrier.wait", true},
	{"/threading.py", "_wait_for_tstate_lock", joinCall, true},
	{"/threading.py", "join", joinCall, true},
	{"/threading.py", "_shutdown", joinCall, false},
	{"/queue.py", "get", "Queue.get", true},
	{"/queue.py", "put", "Queue.put", true},
	{"/queue.py", "join", "Queue.join", true},
	{"/concurrent/futures/_base.py", "result", "Future.result", true},
	{"/concurrent/futures/_base.py", "exception", "Future.exception", true},
	{"/concurrent/futures/_base.py", "wait", "futures.wait", false},
	{"/concurrent/futures/_base.py", "as_completed", "futures.as_completed", false},
	{"/concurrent/futures/thread.py", "_worker", "ThreadPoolExecutor", false},
}

// waitingCall is the standard library's function that a thread waits in.
type waitingCall struct {
	// name is empty if the thread's own code has called a lock.
	name string
	// frame is nil unless the function is a method.
	frame *sourceFrame
}

// waitingCall gives the outermost of the innermost frames that only wait. Future.result, for one, waits in
// Condition.wait.
func (s Script) waitingCall() waitingCall {
	var found waitingCall
	for i := range s.calls {
		call := &s.calls[i]
		if i == 0 && strings.HasSuffix(call.File, "importlib._bootstrap>") {
			return waitingCall{name: "import"}
		}
		function, waits := waitingFunctionOf(call, found.name)
		if !waits {
			break
		}
		found = waitingCall{name: function.call}
		if function.isMethod {
			found.frame = call
		}
		if found.name == joinCall {
			break
		}
	}
	return found
}

// waitingFunctionOf takes the call that a frame has made, as far as that is known.
func waitingFunctionOf(call *sourceFrame, callee string) (waitingFunction, bool) {
	if strings.HasSuffix(call.File, "/threading.py") && call.Function == "wait" {
		switch callee {
		case "":
			return waitingFunction{call: "Condition.wait", isMethod: true}, true
		case "Condition.wait":
			return waitingFunction{call: "Event.wait", isMethod: true}, true
		default:
			return waitingFunction{call: callee, isMethod: true}, true
		}
	}
	for _, known := range waitingFunctions {
		if call.Function == known.function && strings.HasSuffix(call.File, known.file) {
			// A pool's worker is also the caller of each task.
			return known, known.function != "_worker" || callee == ""
		}
	}
	return waitingFunction{}, false
}

func isThreadingLibrary(file string) bool {
	for _, known := range waitingFunctions {
		if strings.HasSuffix(file, known.file) {
			return true
		}
	}
	return false
}
