// Command rankscope-msgq is built as librankscope_msgq.so, which debuggers load
// through the MPI Forum's message-queue interface. `make msgq` builds it.
package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"strings"
	"sync"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/mqs"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/inspect"
)

func main() {}

// library is global because the interface has no object for it.
var library = struct {
	sync.Mutex
	inspector *inspect.Inspector
	// reason is that of the last "no information".
	reason string
	// texts are never freed, since the interface does not say how long a debugger keeps one.
	texts map[string]*C.char
}{
	inspector: inspect.New(inspect.Options{LayoutStore: string(resolve.UserStore()), Lines: inspect.NoLines}),
	reason:    "no information", texts: map[string]*C.char{},
}

func lasting(text string) *C.char {
	library.Lock()
	defer library.Unlock()
	if library.texts[text] == nil {
		library.texts[text] = C.CString(text)
	}
	return library.texts[text]
}

func reason() string {
	library.Lock()
	defer library.Unlock()
	return library.reason
}

func result(err error) C.int {
	if err == nil {
		return C.mqs_ok
	}
	if errors.Is(err, mqs.ErrEndOfList) {
		return C.mqs_end_of_list
	}
	text := "rankscope: " + err.Error()
	library.Lock()
	library.reason = text
	known := library.texts[text] != nil
	library.Unlock()
	// Not every debugger asks for the reason.
	if !known {
		C.host_print(lasting(text))
	}
	return C.mqs_no_information
}

// on runs one call of the interface. A fault in a reader must not end the debugger.
func on(process *C.mqs_process, call func(*mqs.Process) error) (code C.int) {
	defer func() {
		if fault := recover(); fault != nil {
			code = result(fmt.Errorf("internal error: %v", fault))
		}
	}()
	info := C.host_info(process)
	if info == nil {
		return result(errors.New("mqs_setup_process was not called"))
	}
	if info.state == 0 {
		info.state = C.uintptr_t(cgo.NewHandle(mqs.Open(library.inspector, hosted{info})))
	}
	return result(call(cgo.Handle(info.state).Value().(*mqs.Process)))
}

func setText(field *[64]C.char, text string) {
	*field = [64]C.char{}
	for i, b := range []byte(strings.ToValidUTF8(text[:min(len(text), len(field)-1)], "")) {
		field[i] = C.char(b)
	}
}

func flag(set bool) C.int {
	if set {
		return 1
	}
	return 0
}

//export mqs_dll_error_string
func mqs_dll_error_string(code C.int) *C.char {
	switch code {
	case C.mqs_ok:
		return lasting("no error")
	case C.mqs_no_information:
		return lasting(reason())
	case C.mqs_end_of_list:
		return lasting(mqs.ErrEndOfList.Error())
	}
	return lasting("unknown error code")
}

//export mqs_destroy_process_info
func mqs_destroy_process_info(info *C.mqs_process_info) {
	if info != nil && info.state != 0 {
		cgo.Handle(info.state).Delete()
	}
	C.host_free(unsafe.Pointer(info))
}

//export mqs_process_has_queues
func mqs_process_has_queues(process *C.mqs_process, message **C.char) C.int {
	code := on(process, (*mqs.Process).Check)
	if *message = nil; code != C.mqs_ok {
		// The debugger uses it as a format.
		*message = lasting(strings.ReplaceAll(reason(), "%", "%%"))
	}
	return code
}

// mqs_get_global_rank is not in the standard, but padb asks for it.
//
//export mqs_get_global_rank
func mqs_get_global_rank(process *C.mqs_process) C.int {
	rank := -1
	on(process, func(p *mqs.Process) error { rank = p.Rank(); return nil })
	return C.int(rank)
}

//export mqs_update_communicator_list
func mqs_update_communicator_list(process *C.mqs_process) C.int {
	return on(process, (*mqs.Process).Check)
}

//export mqs_setup_communicator_iterator
func mqs_setup_communicator_iterator(process *C.mqs_process) C.int {
	return on(process, (*mqs.Process).StartCommunicators)
}

//export mqs_next_communicator
func mqs_next_communicator(process *C.mqs_process) C.int {
	return on(process, (*mqs.Process).NextCommunicator)
}

//export mqs_get_communicator
func mqs_get_communicator(process *C.mqs_process, out *C.mqs_communicator) C.int {
	return on(process, func(p *mqs.Process) error {
		comm, err := p.Communicator()
		if err == nil {
			out.unique_id, out.local_rank, out.size = C.mqs_taddr_t(comm.UniqueID), C.mqs_tword_t(comm.Rank), C.mqs_tword_t(comm.Local.Size())
			setText(&out.name, comm.Name)
		}
		return err
	})
}

//export mqs_get_comm_group
func mqs_get_comm_group(process *C.mqs_process, out *C.int) C.int {
	return on(process, func(p *mqs.Process) error {
		comm, err := p.Communicator()
		if err != nil {
			return err
		}
		ranks := unsafe.Slice(out, comm.Local.Size())
		for local, world := range comm.Local.Members() {
			if ranks[local] = -1; world.IsNumber() {
				ranks[local] = C.int(world)
			}
		}
		return nil
	})
}

//export mqs_setup_operation_iterator
func mqs_setup_operation_iterator(process *C.mqs_process, class C.int) C.int {
	return on(process, func(p *mqs.Process) error { return p.StartOperations(mqs.Class(class)) })
}

//export mqs_next_operation
func mqs_next_operation(process *C.mqs_process, out *C.mqs_pending_operation) C.int {
	return on(process, func(p *mqs.Process) error {
		op, err := p.NextOperation()
		if err != nil {
			return err
		}
		type word = C.mqs_tword_t
		*out = C.mqs_pending_operation{
			status: C.int(op.Status), tag_wild: flag(op.TagWild), system_buffer: flag(op.System), buffer: C.mqs_taddr_t(op.Buffer),
			desired_local_rank: word(op.Desired.LocalRank), desired_global_rank: word(op.Desired.GlobalRank),
			desired_tag: word(op.Desired.Tag), desired_length: word(op.Desired.Length),
			actual_local_rank: word(op.Actual.LocalRank), actual_global_rank: word(op.Actual.GlobalRank),
			actual_tag: word(op.Actual.Tag), actual_length: word(op.Actual.Length),
		}
		for i, note := range op.Notes {
			setText(&out.extra_text[i], note)
		}
		return nil
	})
}
