package test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/go-delve/delve/pkg/proc"
	"github.com/go-delve/delve/pkg/proc/native"
	"github.com/go-delve/delve/service"
	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/debugger"
	"github.com/go-delve/delve/service/rpc2"
	"github.com/go-delve/delve/service/rpccommon"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/delve"
	"github.com/rankscope/rankscope/pkg/target/targettest"
)

// breakpoint is where Delve is to hold a process.
type breakpoint struct {
	pid      int
	function string
	// reach runs the process to the breakpoint. Otherwise it stays where it was.
	reach bool
}

// delveRoute attaches Delve, sets a breakpoint, and lends the target to use.
type delveRoute func(t *testing.T, at breakpoint, use func(target.Target))

func delveInProcess(t *testing.T, at breakpoint, use func(target.Target)) {
	group, err := native.Attach(at.pid, nil, nil)
	must(t, err)
	defer func() { must(t, group.Detach(false)) }()
	places, err := proc.FindFunctionLocation(group.Selected, at.function, 0)
	must(t, err)
	_, err = group.Selected.SetBreakpoint(1, places[0], proc.UserBreakpoint, nil)
	must(t, err)
	if at.reach {
		must(t, group.Continue())
	}
	use(delve.FromTarget(group.Selected))
}

func delveServer(t *testing.T, at breakpoint, use func(target.Target)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := rpccommon.NewServer(&service.Config{
		Listener:   listener,
		APIVersion: 2,
		Debugger:   debugger.Config{AttachPid: at.pid, Backend: "native"},
	})
	must(t, server.Run())
	client := rpc2.NewClient(listener.Addr().String())
	defer func() { must(t, client.Detach(false)) }()
	_, err = client.CreateBreakpoint(&api.Breakpoint{FunctionName: at.function})
	must(t, err)
	if at.reach {
		must(t, (<-client.Continue()).Err)
	}
	held, err := delve.FromClient(client)
	must(t, err)
	use(held)
	if !at.reach {
		expectRefusalWhileRunning(t, client, held)
	}
}

func expectRefusalWhileRunning(t *testing.T, client *rpc2.RPCClient, held target.Target) {
	stopped := client.Continue()
	testjob.Eventually(t, func() error {
		state, err := client.GetStateNonBlocking()
		must(t, err)
		return differ(true, state.Running)
	})
	err := inspect.Read(t.Context(), held, func(*inspect.View) error { return nil })
	if !errors.Is(err, delve.ErrRunning) {
		t.Errorf("reading a running process gave %v", err)
	}
	_, err = client.Halt()
	must(t, errors.Join(err, (<-stopped).Err))
}

func eachDelveRoute(t *testing.T, test func(*testing.T, delveRoute)) {
	t.Run("in process", func(t *testing.T) { test(t, delveInProcess) })
	t.Run("server", func(t *testing.T) { test(t, delveServer) })
}

func TestDelveConforms(t *testing.T) {
	for _, flag := range []string{"-pie", "-no-pie"} {
		eachDelveRoute(t, func(t *testing.T, route delveRoute) {
			at := breakpoint{pid: testjob.RunConformance(t, flag).PIDs[0], function: "C.targettest_function"}
			route(t, at, func(held target.Target) { must(t, targettest.Check(t.Context(), held)) })
		})
	}
}

func TestDelveGivesTheCommandsAnswersAtABreakpoint(t *testing.T) {
	solver := filepath.Join(t.TempDir(), "solver")
	build := exec.Command("go", "build", "-tags", "mpi", "-o", solver, "../examples/delve/solver")
	build.Env = append(os.Environ(), "CGO_ENABLED=1", "CC="+testjob.Debian().Tool(t, "mpicc"))
	same(t, "errors of the build", "", execute(t, build).stderr)
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: []string{solver}, Env: testjob.Sleeping()})
	job.AwaitRest()

	pid := strconv.Itoa(job.PIDs[1])
	wantQueues, _ := ask[queuesDocument](t, "queues", "--only", pid)
	wantThreads, _ := ask[threadsDocument](t, "threads", "--only", pid)
	eachDelveRoute(t, func(t *testing.T, route delveRoute) {
		saved := filepath.Join(t.TempDir(), "saved")
		route(t, breakpoint{pid: job.PIDs[1], function: "main.step", reach: true}, func(held target.Target) {
			inspector := inspect.New(inspect.Options{})
			s, err := inspector.Look(t.Context(), []inspect.Member{{Target: held}})
			must(t, errors.Join(err, inspector.Close()))
			must(t, s.Save(saved))
		})
		expectRows(t, wantQueues.rows(full), full, saved)
		threads, _ := ask[threadsDocument](t, "threads", saved)
		same(t, "threads", jsonOf(t, wantThreads), jsonOf(t, threads))
	})
	r := run(t, built(t, "examples/delve"), pid, "main.step")
	contains(t, r.stdout+r.stderr,
		"tid "+pid+" is at main.step",
		"team of 3 at level 1\n  thread 0: working\n  thread 1: critical\n  thread 2: barrier\n",
		"receive on MPI_COMM_WORLD: peer 0, tag 7, 128 bytes",
		"message on MPI_COMM_WORLD: peer 0, tag 8, 16 bytes",
	)
}
