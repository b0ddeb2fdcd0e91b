package test

import (
	"errors"
	"fmt"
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

// delveRoute attaches Delve, sets a breakpoint, runs to it if asked, and lends the target to use.
type delveRoute func(t *testing.T, pid int, function string, run bool, use func(target.Target))

func delveInProcess(t *testing.T, pid int, function string, run bool, use func(target.Target)) {
	group, err := native.Attach(pid, nil, nil)
	must(t, err)
	defer func() { must(t, group.Detach(false)) }()
	places, err := proc.FindFunctionLocation(group.Selected, function, 0)
	must(t, err)
	_, err = group.Selected.SetBreakpoint(1, places[0], proc.UserBreakpoint, nil)
	if must(t, err); run {
		must(t, group.Continue())
	}
	use(delve.FromTarget(group.Selected))
}

func delveServer(t *testing.T, pid int, function string, run bool, use func(target.Target)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := rpccommon.NewServer(&service.Config{Listener: listener, APIVersion: 2, Debugger: debugger.Config{AttachPid: pid, Backend: "native"}})
	must(t, server.Run())
	client := rpc2.NewClient(listener.Addr().String())
	defer func() { must(t, client.Detach(false)) }()
	_, err = client.CreateBreakpoint(&api.Breakpoint{FunctionName: function})
	if must(t, err); run {
		must(t, (<-client.Continue()).Err)
	}
	held, err := delve.FromClient(client)
	must(t, err)
	if use(held); run {
		return
	}
	stopped := client.Continue()
	testjob.Eventually(t, func() error {
		state, err := client.GetStateNonBlocking()
		must(t, err)
		return differ(true, state.Running)
	})
	same(t, "reading a running process", true, errors.Is(inspect.Read(t.Context(), held, func(*inspect.View) error { return nil }), delve.ErrRunning))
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
			route(t, testjob.RunConformance(t, flag).PIDs[0], "C.targettest_function", false, func(held target.Target) {
				must(t, targettest.Check(t.Context(), held))
			})
		})
	}
}

func TestDelveGivesTheCommandsAnswersAtABreakpoint(t *testing.T) {
	solver := filepath.Join(t.TempDir(), "solver")
	build := exec.Command("go", "build", "-tags", "mpi", "-o", solver, "../examples/delve/solver")
	build.Env = append(os.Environ(), "CGO_ENABLED=1", "CC="+testjob.Debian().Tool(t, "mpicc"))
	same(t, "errors of the build", "", execute(t, build).stderr)
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: []string{solver}, Env: testjob.Sleeping()})
	pid := strconv.Itoa(job.PIDs[1])
	type answers struct {
		Queues  queuesDocument
		Threads threadsDocument
	}
	answersOf := func(target ...string) (a answers) {
		a.Queues, _ = ask[queuesDocument](t, append([]string{"queues"}, target...)...)
		a.Threads, _ = ask[threadsDocument](t, append([]string{"threads"}, target...)...)
		return a
	}
	var want answers
	testjob.Eventually(t, func() error {
		want = answersOf("--only", pid)
		return differ("critical barrier", fmt.Sprint(want.Threads.Processes[0].Threads[1].State, " ", want.Threads.Processes[0].Threads[2].State))
	})
	eachDelveRoute(t, func(t *testing.T, route delveRoute) {
		saved := filepath.Join(t.TempDir(), "saved")
		route(t, job.PIDs[1], "main.step", true, func(held target.Target) {
			in := inspect.New(inspect.Options{})
			s, err := in.Look(t.Context(), []inspect.Member{{Target: held}})
			must(t, errors.Join(err, in.Close()))
			must(t, s.Save(saved))
		})
		got := answersOf(saved)
		same(t, "queues", want.Queues.rows(full), got.Queues.rows(full))
		same(t, "threads", jsonOf(t, want.Threads), jsonOf(t, got.Threads))
	})
	r := execute(t, exec.Command(binary(t, "examples/delve"), pid, "main.step"))
	contains(t, r.stdout+r.stderr, "tid "+pid+" is at main.step", "team of 3 at level 1\n  thread 0: working\n  thread 1: critical\n  thread 2: barrier\n",
		"receive on MPI_COMM_WORLD: peer 0, tag 7, 128 bytes", "message on MPI_COMM_WORLD: peer 0, tag 8, 16 bytes")
}
