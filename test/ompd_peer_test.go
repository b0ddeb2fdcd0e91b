package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests hold the OMPD library against LLVM's: its header, its answers, and its plugin's own tests.

// prototypes gives the OMPD functions of a header as gcc spells them, without the names of their parameters.
func prototypes(t *testing.T, header string) []string {
	listing := filepath.Join(t.TempDir(), "listing")
	shell(t, "/", `gcc -fsyntax-only -aux-info "$1" -include stddef.h -include "$2" -x c /dev/null`, listing, header)
	return regexp.MustCompile(`ompd_rc_t ompd_.*`).FindAllString(readFile(t, listing), -1)
}

func TestOurOMPDHeaderDeclaresWhatLLVMsDoes(t *testing.T) {
	build, _ := withLLVMsLibrary(t)
	theirs := filepath.Join(filepath.Dir(build.Library), "../include/omp-tools.h")
	ours := testjob.Source("../cmd/rankscope-ompd/rankscope_ompd.h")
	layoutOf := func(header string) string {
		return run(t, testjob.Compile(t, "ompd/layout.c", "-include", "stddef.h", "-include", header)).stdout
	}
	contains(t, layoutOf(theirs), "ompd_rc_callback_error 12")
	same(t, "layout", layoutOf(theirs), layoutOf(ours))

	declared := prototypes(t, ours)
	ofOpenMP50 := without(declared, "ompd_get_device_")
	same(t, "functions", slices.Sorted(slices.Values(prototypes(t, theirs))), slices.Sorted(slices.Values(ofOpenMP50)))
	same(t, "the number of functions in OpenMP 5.2", 37, len(declared))
	exported := run(t, "nm", "--dynamic", "--defined-only", cLibrary(t, "ompd")).stdout
	for _, prototype := range declared {
		contains(t, exported, " T "+strings.Fields(prototype)[1]+"\n")
	}
}

// asTheStandardHasIt corrects those of LLVM's answers that are not the standard's.
func asTheStandardHasIt(llvm answers) answers {
	corrected := answers{}
	for path, value := range llvm {
		switch {
		case strings.HasPrefix(path, "display/"):
			// It lists the defaults, whatever the user has set.
			continue
		case value == "No symbol matches 0." || value == "unsupported":
			// It gives a null function for an initial task, and fails on that task's null parent.
			value = "unavailable"
		case strings.HasSuffix(path, "nthreads-var") && !strings.Contains(value, ","):
			// It calls a single number incomplete.
			value = strings.Trim(value, "'")
		}
		corrected[path] = value
	}
	corrected["device"] = "unsupported"
	corrected["process/tool data"] = "unavailable"
	return corrected
}

// withoutIdleThreads drops the workers that are in no team. LLVM's library shows what is left of their last one.
func (a answers) withoutIdleThreads(ours answers) answers {
	kept := answers{}
	for path, value := range a {
		thread, question, _ := strings.Cut(path, "/")
		isIdle := ours[thread+"/region 0"] == "unavailable"
		if !isIdle || question == "state" || question == "pthread" {
			kept[path] = value
		}
	}
	return kept
}

func TestEveryOMPDFunctionAnswersAsLLVMsLibraryDoes(t *testing.T) {
	build, llvm := withLLVMsLibrary(t)
	programs := []struct {
		source, mode string
		env          []string
	}{
		{source: reportSource, mode: "nested", env: distinctiveSettings()},
		{source: reportSource, mode: "tasks", env: []string{"OMP_TOOL_LIBRARIES=none.so", "OMP_STACKSIZE=3M"}},
		{source: reportSource, mode: "controls", env: []string{"OMP_DISPLAY_AFFINITY=true"}},
		{source: ompWaitsSource, mode: "critical_order"},
	}
	for _, p := range programs {
		t.Run(p.mode, func(t *testing.T) {
			job := stoppedOpenMP(t, append(p.env, testjob.Debugging), build.Compile(t, p.source), p.mode)
			for _, host := range testjob.Tiered([]toolHost{callbacksAlone()}, withRegisters()) {
				both := askTool(t, host, attachAll(job.PIDs[0]), "show_all", cLibrary(t, "ompd"), llvm)
				ours := both[0]
				want := asTheStandardHasIt(both[1]).withoutIdleThreads(ours)
				if len(want) < 200 {
					t.Fatalf("LLVM's library gave only these answers: %v", want)
				}
				ours.expect(t, want)
				ours.expect(t, answers{"display/OMP_DEBUG": "enabled", "display/KMP_BLOCKTIME": "0"})
			}
		})
	}
}

// The plugin's tests try null pointers, wrong kinds, sizes, ids and versions. Those left out here do nothing.
func TestTheOMPDLibraryPassesTheTestsInLLVMsPlugin(t *testing.T) {
	functions := strings.Fields(`
		get_api_version get_version_string get_omp_version get_omp_version_string get_display_control_vars
		get_thread_handle get_thread_in_parallel thread_handle_compare get_thread_id get_state
		get_curr_parallel_handle get_enclosing_parallel_handle get_task_parallel_handle parallel_handle_compare
		get_curr_task_handle get_generating_task_handle get_task_in_parallel task_handle_compare get_task_function
		get_task_frame enumerate_icvs get_icv_from_scope get_icv_string_from_scope
		process_initialize initialize finalize`)
	var commands []string
	for _, function := range functions {
		commands = append(commands, "ompdtestapi ompd_"+function)
	}
	build, _ := withLLVMsLibrary(t)
	env := []string{testjob.Debugging, "OMP_NUM_THREADS=3,5,2"}
	job := stoppedOpenMP(t, env, build.Compile(t, reportSource), "controls")
	// The tests print through the C library, whose buffer would hold all until gdb ends.
	unbuffered := `python import ctypes; c = ctypes.CDLL(None); c.setbuf(ctypes.c_void_p.in_dll(c, "stdout"), None)`
	setUp := append(attachAll(job.PIDs[0]), pointPluginAt(t, cLibrary(t, "ompd")), unbuffered)
	for i, output := range inGDBWithSymbols(t, setUp, commands...) {
		t.Run(functions[i], func(t *testing.T) {
			contains(t, output, "Success")
			lacks(t, output, "Failed")
			lacks(t, output, "Skip")
		})
	}
}
