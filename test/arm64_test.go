package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/armguest"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

var (
	listForARM64 = flag.String("arm64-list", testjob.Source("matrix/arm64.txt"), "the list of tests for the guest")
	learnARM64   = flag.String("learn-arm64", "", "a file for the table of Debian's MPICH on arm64")
)

// TestARM64 boots the guest once. The tests that testdata/matrix/arm64.txt lists run there, and the two machines read
// each other's cores.
func TestARM64(t *testing.T) {
	guest := armguest.New(t)
	ours := filepath.Join(guest.Folder, hostsCores)
	theirs := filepath.Join(guest.Folder, guestsCores)
	t.Run("cores for the guest", func(t *testing.T) { leaveCores(t, ours, travellersToGuest()) })

	list := armguest.ReadList(t, *listForARM64)
	list["test"] = append(list["test"], "TestTheGuestExchangesCoresWithItsHost")
	guest.RunTests(t.Context(), list)

	t.Run("cores from the guest", func(t *testing.T) {
		judgeCores(t, theirs, armguest.Sysroot(), "arm64", travellersToHost())
	})
	t.Run("debuggers", func(t *testing.T) { verifyDebuggersOnARM64(t, theirs) })
}

// The folders for cores, below the one that both machines see.
const (
	hostsCores  = "cores-amd64"
	guestsCores = "cores-arm64"
)

func TestTheGuestExchangesCoresWithItsHost(t *testing.T) {
	if !armguest.IsInside() {
		t.Skip("TestARM64 runs it in the guest")
	}
	t.Run("cores for the host", func(t *testing.T) {
		leaveCores(t, filepath.Join(armguest.Share, guestsCores), travellersToHost())
	})
	t.Run("cores from the host", func(t *testing.T) {
		judgeCores(t, filepath.Join(armguest.Share, hostsCores), armguest.X86Root, "amd64", travellersToGuest())
	})
}

func TestLearnTheTableOfARM64(t *testing.T) {
	if *learnARM64 == "" {
		t.Skip("`make layouts` runs it")
	}
	guest := armguest.New(t)
	script := fmt.Sprintf("%s %s layout learn --mpicc mpicc.mpich -o %s/table",
		strings.Join(testjob.Loopback(), " "), guest.AddCommand("cmd/rankscope"), armguest.Share)
	output, status := guest.Run(t.Context(), script)
	if status != 0 {
		t.Fatal(output)
	}
	must(t, os.WriteFile(*learnARM64, []byte(readFile(t, filepath.Join(guest.Folder, "table"))), 0o644))
}
