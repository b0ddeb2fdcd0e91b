// Command relay stands in for a compiler in the guest. It has the host run the tool whose name it is called by.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/dev/armguest/request"
)

func main() {
	result, err := relay()
	if err != nil {
		fmt.Fprintln(os.Stderr, "relay:", err)
		os.Exit(1)
	}
	_, _ = os.Stdout.Write(result.Output)
	os.Exit(result.Status)
}

func relay() (request.Result, error) {
	folder, err := os.MkdirTemp(filepath.Join("/share", request.Folder), "")
	if err != nil {
		return request.Result{}, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	if err := send(folder); err != nil {
		return request.Result{}, err
	}
	result, err := awaitResult(folder)
	if err != nil {
		return result, err
	}
	return result, copyChanged(filepath.Join(folder, request.Scratch), request.Scratch)
}

func send(folder string) error {
	call := request.Call{Args: os.Args}
	call.Dir, _ = os.Getwd()
	if slices.Contains(os.Args, "-") {
		call.Input, _ = io.ReadAll(os.Stdin)
	}
	if err := os.MkdirAll(filepath.Join(folder, request.Scratch), 0o700); err != nil {
		return err
	}
	for _, arg := range append([]string{call.Dir + "/"}, os.Args...) {
		// A source may include the files beside it.
		if start := strings.Index(arg, request.Scratch+"/"); start >= 0 {
			inputs := filepath.Dir(arg[start:])
			if err := copyChanged(inputs, filepath.Join(folder, inputs)); err != nil {
				return err
			}
		}
	}
	write := func(w io.Writer) error { return json.NewEncoder(w).Encode(call) }
	return atomicfile.Write(filepath.Join(folder, request.CallFile), write)
}

func awaitResult(folder string) (result request.Result, err error) {
	for {
		text, err := os.ReadFile(filepath.Join(folder, request.ResultFile))
		if err == nil {
			return result, json.Unmarshal(text, &result)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// copyChanged copies a tree's regular files, but for those that are there already. One of them may be running.
func copyChanged(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		copied := filepath.Join(to, strings.TrimPrefix(path, from))
		if entry.IsDir() {
			return os.MkdirAll(copied, 0o700)
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		content, err := os.ReadFile(path)
		present, _ := os.ReadFile(copied)
		if err != nil || slices.Equal(content, present) {
			return err
		}
		return os.WriteFile(copied, content, 0o700)
	})
}
