package armguest

// This file runs the tools that the guest asks for, as those that make arm64 programs.

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/dev/armguest/request"
)

const crossPrefix = "aarch64-linux-gnu-"

var relayedTools = []string{
	"gcc", "g++", "gfortran", "clang-19", "clang++-19", "strip", "objcopy", "objdump", "nm", "go", "make",
}

// serveTools answers requests until the returned function is called.
func serveTools(share string) (stop func()) {
	requests := filepath.Join(share, request.Folder)
	_ = os.Mkdir(requests, 0o700)
	done := make(chan struct{})
	var server sync.WaitGroup
	server.Go(func() {
		for {
			calls, _ := filepath.Glob(filepath.Join(requests, "*", request.CallFile))
			for _, call := range calls {
				answer(filepath.Dir(call))
			}
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		close(done)
		server.Wait()
	}
}

func answer(folder string) {
	var call request.Call
	text, _ := os.ReadFile(filepath.Join(folder, request.CallFile))
	_ = os.Remove(filepath.Join(folder, request.CallFile))
	if json.Unmarshal(text, &call) != nil {
		return
	}
	command := commandFor(call, folder)
	output, err := command.CombinedOutput()
	result := request.Result{Output: output}
	if i := slices.Index(command.Args, "-o"); err == nil && i >= 0 {
		err = forgetFolder(command.Args[i+1], folder)
	}
	if err != nil {
		result = request.Result{Output: append(output, err.Error()...), Status: 1}
	}
	write := func(w io.Writer) error { return json.NewEncoder(w).Encode(result) }
	_ = atomicfile.Write(filepath.Join(folder, request.ResultFile), write)
}

// forgetFolder makes the paths that a linker has written into a program valid in the guest. It overwrites the host's
// folder at their start with as many slashes, so that nothing in the file moves.
func forgetFolder(program, folder string) error {
	content, err := os.ReadFile(program)
	if err != nil || !bytes.Contains(content, []byte(folder)) {
		return err
	}
	slashes := bytes.Repeat([]byte("/"), len(folder))
	return os.WriteFile(program, bytes.ReplaceAll(content, []byte(folder), slashes), 0o700)
}

func commandFor(call request.Call, folder string) *exec.Cmd {
	var args []string
	for _, arg := range call.Args[1:] {
		args = append(args, onHost(arg, folder))
	}
	libraries := filepath.Join(Sysroot(), "usr/lib/aarch64-linux-gnu")
	// Every program signs its return addresses, and marks the targets of its indirect branches.
	forCompilers := []string{"-mbranch-protection=standard", "-ffile-prefix-map=" + folder + "="}
	forLinkers := []string{"-L" + libraries, "-L" + libraries + "/openmpi/lib", "-Wl,-rpath-link," + libraries}
	var command *exec.Cmd
	switch tool := filepath.Base(call.Args[0]); tool {
	case "go":
		command = goForARM64(args...)
	case "make":
		command = exec.Command(tool, append(args, "GOARCH=arm64", "CC="+crossPrefix+"gcc")...)
	case "clang-19", "clang++-19":
		libomp := filepath.Join(Sysroot(), "usr/lib/llvm-19/lib")
		forClang := []string{"--target=aarch64-linux-gnu", "-Qunused-arguments", "-L" + libomp}
		command = exec.Command(tool, slices.Concat(forClang, forCompilers, args, forLinkers)...)
	case "gcc", "g++", "gfortran":
		command = exec.Command(crossPrefix+tool, slices.Concat(forCompilers, args, forLinkers)...)
	default:
		command = exec.Command(crossPrefix+tool, args...)
	}
	command.Dir = onHost(call.Dir, folder)
	command.Stdin = bytes.NewReader(call.Input)
	return command
}

// onHost gives the place of a path in an argument. One that the program will use at run time stays as it is.
func onHost(arg, folder string) string {
	for _, option := range []string{"", "-I", "-L", "BIN="} {
		path, hasOption := strings.CutPrefix(arg, option)
		switch {
		case !hasOption:
		case strings.HasPrefix(path, request.Scratch):
			return option + folder + path
		case strings.HasPrefix(path, "/usr/"):
			return option + Sysroot() + path
		}
	}
	return arg
}
