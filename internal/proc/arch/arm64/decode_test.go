package arm64_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/armguest"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/arm64"
	"github.com/rankscope/rankscope/pkg/target"
)

const objdump = "aarch64-linux-gnu-objdump"

// listed is an instruction as objdump sees it.
type listed struct {
	address  target.Address
	word     uint32
	mnemonic string
	operands string
}

func disassemble(t *testing.T, tool string, args ...string) []listed {
	t.Helper()
	output, err := exec.Command(tool, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	var list []listed
	for line := range strings.Lines(string(output)) {
		line, _, _ = strings.Cut(strings.TrimRight(line, "\n"), "//")
		columns := append(strings.Split(line, "\t"), "")
		if len(columns) < 4 || strings.HasPrefix(columns[2], ".") {
			continue
		}
		address, _ := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
		word, _ := strconv.ParseUint(strings.TrimSpace(columns[1]), 16, 32)
		list = append(list, listed{target.Address(address), uint32(word), columns[2], strings.TrimSpace(columns[3])})
	}
	return list
}

func registerNamed(name string) (arch.Register, bool) {
	if name == "sp" || name == "wsp" {
		return 31, true
	}
	number, err := strconv.Atoi(strings.TrimLeft(name, "xw"))
	return arch.Register(number), err == nil && strings.ContainsAny(name[:1], "xw")
}

var (
	// keepsFirst are the instructions whose first operand is only read.
	keepsFirst = regexp.MustCompile(
		`^(st|cmp|cmn|tst|ccm|cb|tb|br|blr|ret|rmif|setf|cterm|wf|prf|msr|sys$|pac|aut|xpac)`)
	hasStatus = regexp.MustCompile(`^stl?x`)
	// writesSecond are the loads of a pair, and the atomic operations.
	writesSecond = regexp.MustCompile(`^(ldn?p|lda?xp|swp|ld(add|clr|eor|set|[su]m(ax|in)))`)
	isAtomic     = regexp.MustCompile(`^(swp|ld(add|clr|eor|set|[su]m(ax|in)))`)
	stores       = regexp.MustCompile(`^(st|cas|cpy|set[gpme])`)
	setsFlags    = regexp.MustCompile(`^(cmp$|cmn$|tst$|f?ccm|fcmpe?$|(add|sub|and|bic|neg|adc|sbc|ngc)s$|while|ptest)`)
	isDirect     = regexp.MustCompile(`^(b|bl|bc?\..*|[ct]bn?z)$`)
	plainAddress = regexp.MustCompile(`\[(\w+)(?:, #(-?\d+))?\](!|, )?`)
	destination  = regexp.MustCompile(`(?:^|, )(?:0x)?([0-9a-f]+)(?: <.*>)?$`)
)

// written gives the general registers that the listing shows to change.
func (l listed) written() arch.RegisterSet {
	operands := append(strings.Split(l.operands, ", "), "")
	var set arch.RegisterSet
	add := func(name string) {
		if register, ok := registerNamed(name); ok {
			set |= arch.SetOf(register)
		}
	}
	onlyReadsFirst := keepsFirst.MatchString(l.mnemonic) || isAtomic.MatchString(l.mnemonic)
	if !onlyReadsFirst || hasStatus.MatchString(l.mnemonic) {
		add(operands[0])
	}
	if writesSecond.MatchString(l.mnemonic) {
		add(operands[1])
	}
	if address := plainAddress.FindStringSubmatch(l.operands); address != nil && address[3] != "" {
		stepsByZero := strings.HasSuffix(l.operands, "#0") || strings.HasSuffix(l.operands, "#0]!")
		if !stepsByZero && address[0] != "["+address[1]+"]!" {
			add(address[1])
		}
	}
	return set
}

// check holds a belief against a listing. It may fear more than happens, but never less.
func (l listed) check(belief arm64.Belief) error {
	var errs []error
	if missed := l.written() &^ belief.Writes; missed != 0 {
		errs = append(errs, fmt.Errorf("it misses the registers %b", missed))
	}
	if (stores.MatchString(l.mnemonic) || isAtomic.MatchString(l.mnemonic)) && !belief.Stores {
		errs = append(errs, errors.New("it misses the store"))
	}
	if setsFlags.MatchString(l.mnemonic) && !belief.SetsFlags {
		errs = append(errs, errors.New("it misses the flags"))
	}
	if isDirect.MatchString(l.mnemonic) {
		want, _ := strconv.ParseUint(destination.FindStringSubmatch(l.operands)[1], 16, 64)
		if belief.Destination != target.Address(want) {
			errs = append(errs, fmt.Errorf("it goes to %v", belief.Destination))
		}
	}
	if address := plainAddress.FindStringSubmatch(l.operands); address != nil && belief.HasAddress {
		base, _ := registerNamed(address[1])
		offset, _ := strconv.ParseInt(address[2], 10, 64)
		if belief.Base != base || belief.Offset != offset {
			errs = append(errs, fmt.Errorf("it uses %d from register %d", belief.Offset, belief.Base))
		}
	}
	return errors.Join(errs...)
}

// compare reports each mnemonic once, and gives the number of instructions that are not decoded.
func compare(t *testing.T, list []listed) (undecoded int) {
	reported := map[string]bool{}
	for _, l := range list {
		belief, ok := arm64.Believe(l.word, l.address)
		if !ok {
			undecoded++
			continue
		}
		if err := l.check(belief); err != nil && !reported[l.mnemonic] {
			reported[l.mnemonic] = true
			t.Errorf("%08x %s %s: %v", l.word, l.mnemonic, l.operands, err)
		}
	}
	return undecoded
}

func TestTheDecoderAgreesWithObjdumpOnRandomWords(t *testing.T) {
	testjob.Need(t, objdump)
	random := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for range testjob.Rounds(200_000, 8_000_000) {
		text = binary.LittleEndian.AppendUint32(text, random.Uint32())
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	list := disassemble(t, objdump, "-D", "-b", "binary", "-m", "aarch64", path)
	undecoded := compare(t, list)
	t.Logf("%d instructions, of which %d are not decoded", len(list), undecoded)
	if len(list) < 50_000 || undecoded > len(list)/20 {
		t.Error("too few are compared")
	}
}

func TestTheDecoderKnowsEveryInstructionOfTheRuntimes(t *testing.T) {
	armguest.New(t)
	for _, library := range testjob.Tiered([]string{"libgomp.so.1", "libc.so.6"},
		"libomp.so.5", "libmpi.so.40", "libmpich.so.12", "libucp.so.0", "libfabric.so.1", "libm.so.6") {
		list := disassemble(t, objdump, "-d", filepath.Join(armguest.Sysroot(), "usr/lib/aarch64-linux-gnu", library))
		if undecoded := compare(t, list); undecoded > 0 || len(list) == 0 {
			t.Errorf("of the %d instructions of %s, %d are not decoded", len(list), library, undecoded)
		}
	}
}
