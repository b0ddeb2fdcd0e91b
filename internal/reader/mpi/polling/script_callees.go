package polling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/internal/reader/python/bytecode"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// scriptCallee is what a call of a script enters. Where its object is not known, the name that the script uses stands
// for that of a compiled function.
type scriptCallee struct {
	python.Callable
	// body is the code of one that is written in Python, and test the MPI call of one that tests. Weighing sets them.
	body *script
	test string
}

func (e evaluation) callee(x *bytecode.Expression) *scriptCallee {
	callee := &scriptCallee{Callable: e.look.Callable(e.object(x))}
	if x == nil || (x.Kind != bytecode.Attribute && x.Kind != bytecode.Global) {
		return callee
	}
	callee.Name = cmp.Or(callee.Name, e.nameOf(x))
	if x.Kind == bytecode.Attribute && callee.Self == 0 {
		owner := e.object(x.Operands[0])
		isNamespace := e.look.ModuleDict(owner) != 0 || e.look.IsClass(owner)
		if callee.Code == 0 || !isNamespace {
			callee.Self = owner
		}
	}
	return callee
}

// bindingClass gives the class of mpi4py that an object is, or is of, such as "Request". It gives "" for any other.
func (l *scriptLook) bindingClass(object target.Address) string {
	for _, class := range l.Classes(object) {
		if name, found := strings.CutPrefix(class.Name, "mpi4py.MPI."); found {
			return name
		}
	}
	return ""
}

// behaviour is that of a compiled function.
func (c *scriptCallee) behaviour(e evaluation, call *bytecode.Call) behaviour {
	name := strings.ToLower(c.Name)
	class := e.look.bindingClass(c.Self)
	mayBeMPI := class != "" || c.Self == 0
	if mayBeMPI {
		c.test = testOfMethod(class, name)
	}
	switch {
	case c.test != "":
		return doing(tests)
	case name == "sleep":
		// A long sleep ends a round as surely as a message does.
		return behaviour{may: sleeps, always: sleeps, communicates: e.sleepsLong(call)}
	case slices.Contains(clocksOfPython, strings.TrimSuffix(name, "_ns")):
		return doing(readsClock)
	case slices.Contains(lightFunctions, name), class != "" && strings.HasPrefix(name, "get_"):
		return behaviour{}
	case class != "", mayBeMPI && slices.Contains(communicatingMethods, name):
		return behaviour{communicates: true}
	default:
		return behaviour{may: opaque}
	}
}

// These names are in lower case.
var (
	clocksOfPython = []string{"time", "monotonic", "perf_counter", "wtime"}
	lightFunctions = []string{
		"all", "any", "bool", "enumerate", "float", "int", "isinstance", "len", "list", "max", "min", "print", "range",
		"zip", "append", "get", "items", "pop", "popleft", "values", "sched_yield", "status",
	}
	communicatingMethods = []string{
		"send", "ssend", "isend", "issend", "recv", "irecv", "sendrecv", "probe", "mprobe", "waitall", "waitany",
		"barrier", "ibarrier", "bcast", "reduce", "allreduce", "gather", "allgather", "scatter", "alltoall",
	}
)

// testOfMethod gives the MPI call of one of mpi4py's methods, if that is a test.
func testOfMethod(class, method string) string {
	switch {
	case class == "Win":
		method = "win_" + method
	case strings.HasPrefix(method, "get_status"):
		method = "request_" + method
	}
	name, _ := calls.FromSymbol("mpi_" + method)
	if !isTest(name) {
		return ""
	}
	return name
}

func (e evaluation) sleepsLong(call *bytecode.Call) bool {
	duration, _ := e.argument(call, 0, "")
	whole, isWhole := e.integer(duration)
	seconds, isFloat := e.look.Float(e.object(duration))
	return (isWhole && whole > longestSleep) || (isFloat && seconds > longestSleep)
}

// test reads the arguments of a call of mpi4py.
func (e evaluation) test(name string, call *bytecode.Call) mpicall.Test {
	facts := calls.Lookup(name)
	test := mpicall.Test{Name: name, Source: mpi.Unknown, Tag: mpi.Unknown}
	if facts.RequestCount.Present() {
		requests, _ := e.argument(call, 0, "requests")
		test.Requests = e.look.handlesOf(e.objects(requests))
		return test
	}
	self, skipped := e.receiver(call)
	if facts.Requests.Present() {
		test.Requests = e.look.handlesOf([]target.Address{self})
		return test
	}
	if handles := e.look.handlesOf([]target.Address{self}); handles != nil {
		test.Handle = handles[0]
		test.HasHandle = true
	}
	if facts.Source.Present() {
		test.Source = e.wildcardArgument(call, skipped, "source")
		test.Tag = e.wildcardArgument(call, skipped+1, "tag")
	}
	return test
}

// receiver gives the object of a method, and the number of arguments that stand before the method's own.
func (e evaluation) receiver(call *bytecode.Call) (self target.Address, skipped int) {
	self = e.callee(call.Callee).Self
	isUnbound := e.look.IsClass(self) || (self == 0 && e.object(call.Callee) != 0)
	if !isUnbound {
		return self, 0
	}
	first, _ := e.argument(call, 0, "comm")
	return e.object(first), 1
}

func (e evaluation) wildcardArgument(call *bytecode.Call, position int, keyword string) mpi.Value {
	given, isGiven := e.argument(call, position, keyword)
	number, known := e.integer(given)
	switch {
	case !isGiven:
		return mpi.Any
	case !known:
		return mpi.Unknown
	default:
		return mpi.Value(number)
	}
}

// handlesOf gives nil unless all objects are mpi4py's, each of which starts with its handle.
func (l *scriptLook) handlesOf(objects []target.Address) []uint64 {
	var handles []uint64
	for _, object := range objects {
		handle, readable := arch.Load(l.finder.img, l.Body(object), l.finder.handleSize())
		if !readable || l.bindingClass(object) == "" {
			return nil
		}
		handles = append(handles, handle)
	}
	return handles
}
