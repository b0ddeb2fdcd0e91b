package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"sync"

	"github.com/rankscope/rankscope/internal/host/mqs"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/inspect"
)

// These are global because the interface has no object for the library itself.
var (
	inspector = inspect.New(inspect.Options{
		LayoutStore: string(resolve.UserStore()),
		Lines:       inspect.NoLines,
	})
	texts = &textStore{
		lastReason: "no information",
		kept:       map[string]*C.char{},
	}
)

// textStore holds the texts that the library gives to the debugger.
type textStore struct {
	mu sync.Mutex
	// lastReason is the reason for the last mqs_no_information.
	lastReason string
	// kept is never freed, since the interface does not say how long a debugger uses a text.
	kept map[string]*C.char
}

// keep gives a C string that stays valid for good.
func (s *textStore) keep(text string) *C.char {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[text] == nil {
		s.kept[text] = C.CString(text)
	}
	return s.kept[text]
}

func (s *textStore) reason() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastReason
}

// setReason reports whether the debugger has never been given this text.
func (s *textStore) setReason(text string) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastReason = text
	return s.kept[text] == nil
}

// resultCode turns an error into the interface's code, and keeps its text for mqs_dll_error_string.
func resultCode(err error) C.int {
	if err == nil {
		return C.mqs_ok
	}
	if errors.Is(err, mqs.ErrEndOfList) {
		return C.mqs_end_of_list
	}
	reason := "rankscope: " + err.Error()
	isNew := texts.setReason(reason)
	if isNew {
		// Not every debugger asks for the reason.
		C.host_print(texts.keep(reason))
	}
	return C.mqs_no_information
}

// withProcess runs one call of the interface. A panic in a reader must not end the debugger.
func withProcess(process *C.mqs_process, call func(*mqs.Process) error) (code C.int) {
	defer func() {
		if cause := recover(); cause != nil {
			code = resultCode(fmt.Errorf("internal error: %v", cause))
		}
	}()
	info := C.host_process_info(process)
	if info == nil {
		return resultCode(errors.New("mqs_setup_process was not called"))
	}
	return resultCode(call(stateOf(info)))
}

// stateOf gives the Go side's state of a process, which it makes on first use.
func stateOf(info *C.mqs_process_info) *mqs.Process {
	if info.go_handle == 0 {
		state := mqs.Open(inspector, debuggerTarget{info: info})
		info.go_handle = C.uintptr_t(cgo.NewHandle(state))
	}
	return cgo.Handle(info.go_handle).Value().(*mqs.Process)
}
