package protocol_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/pkg/target"
)

const oneProcess = `{"processes": [{"arch": "amd64", "pid": 41}]}`

// scripted gives a debugger that has these answers, and the buffer that gets its requests.
func scripted(answers ...string) (*protocol.Debugger, *bytes.Buffer) {
	requests := &bytes.Buffer{}
	return protocol.New(strings.NewReader(strings.Join(answers, "\n")), requests), requests
}

func dataAnswer(data []byte) string {
	return fmt.Sprintf(`{"data": %q}`, base64.StdEncoding.EncodeToString(data))
}

func firstProcess(t *testing.T, debugger *protocol.Debugger) target.Target {
	t.Helper()
	processes, err := debugger.Processes()
	if err != nil {
		t.Fatal(err)
	}
	return processes[0]
}

func expectRequests(t *testing.T, requests *bytes.Buffer, want ...string) {
	t.Helper()
	got := strings.Split(strings.TrimSpace(requests.String()), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the requests (-want +got):\n%s", diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

func TestALongReadIsAskedForInParts(t *testing.T) {
	want := append(bytes.Repeat([]byte{7}, 65536), 8, 9)
	debugger, requests := scripted(oneProcess, dataAnswer(want[:65536]), dataAnswer(want[65536:]))
	got := make([]byte, len(want))
	if err := firstProcess(t, debugger).ReadMemory(got, 0x10000); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("the data differs")
	}
	expectRequests(t, requests,
		`{"ask":"processes","protocol":1}`,
		`{"ask":"read","process":0,"address":"0x10000","size":65536}`,
		`{"ask":"read","process":0,"address":"0x20000","size":2}`)
}

func TestARefusedReadDoesNotEndTheConversation(t *testing.T) {
	debugger, _ := scripted(oneProcess, `{"error": "not mapped"}`, dataAnswer([]byte{1}))
	process := firstProcess(t, debugger)
	err := process.ReadMemory(make([]byte, 1), 0)
	if !errors.Is(err, target.ErrUnreadable) {
		t.Errorf("the refusal gives %v", err)
	}
	expectError(t, err, "not mapped")
	if err := errors.Join(process.ReadMemory(make([]byte, 1), 0x1000), debugger.Err()); err != nil {
		t.Errorf("the next read gives %v", err)
	}
}

func TestNothingIsAskedAfterABrokenAnswer(t *testing.T) {
	wantByAnswer := map[string]string{
		"":                    "there is none",
		"nonsense":            "invalid character",
		"{}":                  "it has 0 bytes of data, not 2",
		dataAnswer([]byte{1}): "it has 1 bytes of data, not 2",
	}
	for answer, want := range wantByAnswer {
		debugger, requests := scripted(oneProcess, answer)
		process := firstProcess(t, debugger)
		expectError(t, process.ReadMemory(make([]byte, 2), 0x1000), want)
		expectError(t, debugger.Err(), want)

		requests.Reset()
		expectError(t, process.ReadMemory(make([]byte, 2), 0x1000), want)
		if requests.Len() > 0 {
			t.Errorf("after %q came the request %s", answer, requests)
		}
	}
}

func TestEachFaultOfAListOfProcessesIsNamed(t *testing.T) {
	wantByProcess := map[string]string{
		``:            "holds no process",
		`{"pid": 41}`: `no "arch" for pid 41`,
		`{"arch": "amd64", "threads": [{"id": 5, "registers": {}}]}`: "thread 5: the register rsp is missing",
		`{"arch": "amd64", "modules": [{"start": "here"}]}`:          `parsing "here"`,
	}
	for process, want := range wantByProcess {
		debugger, _ := scripted(`{"processes": [` + process + `]}`)
		_, err := debugger.Processes()
		expectError(t, err, want)
	}
}

func TestTheMainThreadComesFirstWithRegistersInDWARFsOrder(t *testing.T) {
	const registers = `{"rip": "0xffffffffffffffff", "fs_base": "0x7000",
		"rax": "0x0", "rbx": "0x3", "rcx": "0x2", "rdx": "0x1", "rsi": "0x4", "rdi": "0x5", "rbp": "0x6", "rsp": "0x7",
		"r8": "0x8", "r9": "0x9", "r10": "0xa", "r11": "0xb", "r12": "0xc", "r13": "0xd", "r14": "0xe", "r15": "0xf"}`
	answer := `{"processes": [{"arch": "amd64", "pid": 41,
		"threads": [{"id": 7, "registers": null}, {"id": 41, "registers": ` + registers + `}]}]}`
	debugger, _ := scripted(strings.ReplaceAll(answer, "\n", ""))
	got, err := firstProcess(t, debugger).(target.Threads).Threads()
	if err != nil {
		t.Fatal(err)
	}
	want := []target.Thread{
		{ID: 41, Registers: &target.Registers{
			PC:            0xffffffffffffffff,
			General:       []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
			ThreadPointer: 0x7000,
		}},
		{ID: 7},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the threads (-want +got):\n%s", diff)
	}
}

func TestAnExecutableThatIsNotWhereTheDebuggerSaysIsAnError(t *testing.T) {
	debugger, _ := scripted(
		`{"processes": [{"arch": "amd64", "pid": 41, "modules": [{"path": "/solver", "start": "0x1000"}]}]}`,
		`{"error": "not mapped"}`)
	_, err := firstProcess(t, debugger).(target.Modules).Modules()
	expectError(t, err, "pid 41 has no executable at 0x1000, where the debugger places /solver")
}

func TestACharacterThatIsWrittenInPiecesIsPrintedWhole(t *testing.T) {
	debugger, requests := scripted()
	printer := debugger.Printer("stderr")
	for _, piece := range []string{"a\xe2", "\x86", "\x92b"} {
		n, err := printer.Write([]byte(piece))
		if err != nil || n != len(piece) {
			t.Fatalf("writing %q gives %d, %v", piece, n, err)
		}
	}
	expectRequests(t, requests, `{"print":"stderr","text":"a"}`, `{"print":"stderr","text":"→b"}`)
}
