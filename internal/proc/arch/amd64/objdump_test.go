package amd64_test

import (
	"bufio"
	"encoding/hex"
	"iter"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
)

// listed is an instruction as objdump shows it.
type listed struct {
	address  uint64
	code     []byte
	text     string
	name     string
	operands []string
}

func disassemble(t *testing.T, arguments ...string) iter.Seq[listed] {
	t.Helper()
	testjob.Need(t, "objdump")
	return func(yield func(listed) bool) {
		command := exec.CommandContext(t.Context(), "objdump", append(arguments, "-Mintel", "--insn-width=15")...)
		output, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			t.Fatal("cannot start objdump", err)
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if inst, ok := parseListed(lines.Text()); ok && !yield(inst) {
				return
			}
		}
		if err := command.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

var prefixes = strings.Fields(`lock rep repz repnz data16 addr32 cs ds es fs gs ss notrack bnd xacquire xrelease
	{evex} {vex} {vex3}`)

// parseListed gives false for a line that has no valid instruction.
func parseListed(line string) (listed, bool) {
	columns := strings.Split(line, "\t")
	if len(columns) != 3 || strings.Contains(line, "bad") {
		return listed{}, false
	}
	address, _ := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
	code, _ := hex.DecodeString(strings.ReplaceAll(columns[1], " ", ""))
	text, _, _ := strings.Cut(columns[2], "#")
	words := slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return slices.Contains(prefixes, word) || strings.HasPrefix(word, "rex")
	})
	if len(words) == 0 || words[0] == ".byte" {
		return listed{}, false
	}
	operands := strings.Split(strings.Join(words[1:], " "), ",")
	return listed{address: address, code: code, text: text, name: words[0], operands: operands}, true
}

// onlyReads matches the instructions that do not write their first operand.
var onlyReads = regexp.MustCompile(`^(cmp|cmps|test|bt|push|j.*|call|nop|i?div|mul|out.*|ver[rw]|l[gil]dt|ltr|lmsw|` +
	`invlpg|v?ldmxcsr|f?xrstor.*|ldtilecfg|prefetch.*|v(gather|scatter)pf.*|cl(flush.*|wb|demote|rssbsy)|` +
	`wr[fg]sbase|ptwrite|incssp.|tpause|umwait|umonitor|senduipi|l?lwp.*|vmwrite|vmptrld|vmclear|vmxon|ud[01]|` +
	`bnd.*|f(i?ld|i?add|i?sub|i?mul|i?div|i?com|bld|rstor).*|enqcmds?|movdir64b|aes.*kl|inv(ept|vpid|pcid))$`)

// implied has the registers that instructions change without naming them first, by the processor's manual.
var implied = map[string]string{
	"pcmpistri": "rcx", "pcmpestri": "rcx", "vpcmpistri": "rcx", "vpcmpestri": "rcx", "loop": "rcx",
	"cpuid": "rax rbx rcx rdx", "rdtsc": "rax rdx", "rdtscp": "rax rcx rdx", "rdpmc": "rax rdx", "rdpkru": "rax rdx",
	"xgetbv": "rax rdx", "rdpru": "rax rdx", "xbegin": "rax", "cmpxchg": "rax", "cmpxchg16b": "rax rdx",
	"mul": "rax", "div": "rax", "idiv": "rax", "cdq": "rdx", "cqo": "rdx", "cdqe": "rax", "syscall": "rax rcx r11",
	"stos": "rdi", "movs": "rsi rdi", "scas": "rdi", "cmps": "rsi rdi", "lods": "rsi",
	"push": "rsp", "pop": "rsp", "pushf": "rsp", "popf": "rsp", "leave": "rsp rbp",
}

func (l listed) writesFirst() bool {
	isWideProduct := l.name == "imul" && len(l.operands) == 1
	isPadding := l.name == "xchg" && l.operands[0] == l.operands[1]
	return !onlyReads.MatchString(l.name) && !isWideProduct && !isPadding
}

func (l listed) Written() arch.RegisterSet {
	names := strings.Fields(implied[l.name])
	if l.writesFirst() {
		names = append(names, l.operands[0])
	}
	if l.writesFirst() && (l.name == "mulx" || l.name == "xchg" || strings.HasSuffix(l.name, "xadd")) {
		names = append(names, l.operands[1])
	}
	var set arch.RegisterSet
	for _, name := range names {
		set |= amd64.RegisterNamed(name)
	}
	return set
}

var sizes = map[string]int{
	"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64,
}

// stored is 1 where objdump gives no size.
func (l listed) stored() int {
	// A string instruction has no one size, and is known by the registers that it steps.
	isString := strings.HasSuffix(l.operands[0], "es:[rdi]")
	if !strings.Contains(l.operands[0], "[") || !l.writesFirst() || isString {
		return 0
	}
	size, _, _ := strings.Cut(l.operands[0], " ")
	return max(sizes[size], 1)
}

var addressPattern = regexp.MustCompile(`\[(?:([a-z]\w+)([\]+-]|$))?\+?(?:(\w+)\*\d)?([+-]?0x[0-9a-f]+)?`)

// hasAddress reports whether a belief has the address of the first operand in brackets.
func (l listed) hasAddress(belief amd64.Belief) bool {
	parts := addressPattern.FindStringSubmatch(l.text)
	if parts == nil {
		return true
	}
	displacement, _ := strconv.ParseUint(strings.TrimLeft(parts[4], "+-"), 0, 64)
	if strings.HasPrefix(parts[4], "-") || parts[2] == "-" {
		displacement = -displacement
	}
	return belief.Base == amd64.RegisterNamed(parts[1]) && belief.FromPC == (parts[1] == "rip") &&
		belief.Index == amd64.RegisterNamed(parts[3]) && int32(belief.Displacement) == int32(displacement)
}

// fault says how the decoder differs from objdump, or gives "". To know less is no fault, except of a length.
func (l listed) fault() string {
	const fwait, filler = 0x9b, 0x11
	code := l.code
	// objdump shows an fwait as part of the next instruction.
	if code[0] == fwait && len(code) > 1 {
		code = code[1:]
	}
	belief, ok := amd64.Believe(append(slices.Clone(code), slices.Repeat([]byte{filler}, 15)...))
	switch {
	case !ok:
		return "is not decoded"
	case belief.Length != len(code):
		return "has another length"
	case l.Written()&^belief.Writes != 0:
		return "keeps a register that it writes"
	case belief.Stores < l.stored():
		return "keeps memory that it writes"
	case belief.HasAddress && !l.hasAddress(belief):
		return "has another address"
	default:
		return ""
	}
}

// compare reports each fault once for each name of an instruction, and returns all names.
func compare(t *testing.T, instructions iter.Seq[listed]) map[string]bool {
	t.Helper()
	names := map[string]bool{}
	reported := map[string]bool{}
	count := 0
	for inst := range instructions {
		count++
		names[inst.name] = true
		fault := inst.fault()
		if fault != "" && !reported[inst.name+fault] {
			reported[inst.name+fault] = true
			t.Errorf("%s (% x) %s", inst.text, inst.code, fault)
		}
	}
	if count == 0 {
		t.Error("objdump has listed nothing")
	}
	t.Logf("%d instructions of %d names", count, len(names))
	return names
}
