package main

// #include "host.h"
import "C"

import (
	"runtime/cgo"
	"strings"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/mqs"
)

//export mqs_dll_error_string
func mqs_dll_error_string(code C.int) *C.char {
	switch code {
	case C.mqs_ok:
		return texts.keep("no error")
	case C.mqs_no_information:
		return texts.keep(texts.reason())
	case C.mqs_end_of_list:
		return texts.keep(mqs.ErrEndOfList.Error())
	default:
		return texts.keep("unknown error code")
	}
}

//export mqs_destroy_process_info
func mqs_destroy_process_info(info *C.mqs_process_info) {
	if info != nil && info.go_handle != 0 {
		cgo.Handle(info.go_handle).Delete()
	}
	C.host_free(unsafe.Pointer(info))
}

//export mqs_process_has_queues
func mqs_process_has_queues(process *C.mqs_process, message **C.char) C.int {
	code := withProcess(process, (*mqs.Process).Check)
	*message = nil
	if code != C.mqs_ok {
		// The debugger uses the message as a format for printf.
		*message = texts.keep(strings.ReplaceAll(texts.reason(), "%", "%%"))
	}
	return code
}

// mqs_get_global_rank is not in the standard, but padb asks for it.
//
//export mqs_get_global_rank
func mqs_get_global_rank(process *C.mqs_process) C.int {
	rank := -1
	withProcess(process, func(p *mqs.Process) error {
		rank = p.Rank()
		return nil
	})
	return C.int(rank)
}

// mqs_update_communicator_list has nothing to update, since each iteration reads the process anew.
//
//export mqs_update_communicator_list
func mqs_update_communicator_list(process *C.mqs_process) C.int {
	return withProcess(process, (*mqs.Process).Check)
}

//export mqs_setup_communicator_iterator
func mqs_setup_communicator_iterator(process *C.mqs_process) C.int {
	return withProcess(process, (*mqs.Process).StartCommunicators)
}

//export mqs_next_communicator
func mqs_next_communicator(process *C.mqs_process) C.int {
	return withProcess(process, (*mqs.Process).NextCommunicator)
}

//export mqs_get_communicator
func mqs_get_communicator(process *C.mqs_process, out *C.mqs_communicator) C.int {
	return withProcess(process, func(p *mqs.Process) error {
		comm, err := p.Communicator()
		if err != nil {
			return err
		}
		storeCommunicator(out, comm)
		return nil
	})
}

//export mqs_get_comm_group
func mqs_get_comm_group(process *C.mqs_process, out *C.int) C.int {
	return withProcess(process, func(p *mqs.Process) error {
		comm, err := p.Communicator()
		if err != nil {
			return err
		}
		storeGroup(out, comm.Local)
		return nil
	})
}

//export mqs_setup_operation_iterator
func mqs_setup_operation_iterator(process *C.mqs_process, class C.int) C.int {
	return withProcess(process, func(p *mqs.Process) error {
		return p.StartOperations(mqs.Class(class))
	})
}

//export mqs_next_operation
func mqs_next_operation(process *C.mqs_process, out *C.mqs_pending_operation) C.int {
	return withProcess(process, func(p *mqs.Process) error {
		op, err := p.NextOperation()
		if err != nil {
			return err
		}
		storeOperation(out, op)
		return nil
	})
}
