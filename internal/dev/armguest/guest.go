// Package armguest boots Debian's arm64 kernel under QEMU, and runs a command there.
//
// The guest has Debian's arm64 runtimes, and sees the checkout at its usual place. Its compilers are those of this
// machine, by way of a relay. So the project's own tests run in it as they are.
package armguest

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

//go:embed init.sh
var initScript []byte

// Share is where the guest sees [Guest.Folder].
const Share = "/share"

// X86Root is where the guest sees this machine's libraries.
const X86Root = "/x86"

// Guest is a machine that has yet to be booted.
type Guest struct {
	// Folder is for the files that go in and come out.
	Folder string
	t      testing.TB
}

// Sysroot is the guest's root folder, as this machine sees it.
func Sysroot() string { return filepath.Join(testjob.Installed("arm64"), "root") }

func kernelFile(name string) string { return filepath.Join(testjob.Installed("arm64"), "kernel", name) }

func checkout() string { return testjob.Source("..") }

// New skips the test if anything is missing.
func New(t testing.TB) *Guest {
	t.Helper()
	testjob.Need(t, "qemu-system-aarch64", crossPrefix+"gcc", "cpio")
	if _, err := os.Stat(kernelFile("vmlinuz")); err != nil {
		testjob.Skip(t, "Debian's arm64 packages are not unpacked")
	}
	return &Guest{Folder: t.TempDir(), t: t}
}

func (g *Guest) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *Guest) run(command *exec.Cmd) {
	g.t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		g.t.Fatalf("%v: %v\n%s", command, err, output)
	}
}

func goForARM64(args ...string) *exec.Cmd {
	command := exec.Command("go", args...)
	command.Dir = checkout()
	command.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	return command
}

// AddCommand compiles one of the project's commands, and gives the path at which the guest finds it.
func (g *Guest) AddCommand(pkg string) string {
	g.t.Helper()
	name := filepath.Base(pkg)
	g.run(goForARM64("build", "-o", filepath.Join(g.Folder, name), "./"+pkg))
	return filepath.Join(Share, name)
}

// Run boots the guest, and gives the output and the status of a shell script. It starts in the checkout.
func (g *Guest) Run(ctx context.Context, script string) (output string, status int) {
	g.t.Helper()
	testjob.HoldMachine(g.t)
	g.check(os.WriteFile(filepath.Join(g.Folder, "command"), []byte(script), 0o600))
	g.check(os.WriteFile(filepath.Join(g.Folder, "checkout"), []byte(checkout()), 0o600))
	stopServing := serveTools(g.Folder)
	console, err := g.qemu(ctx).CombinedOutput()
	stopServing()
	printed, _ := os.ReadFile(filepath.Join(g.Folder, "output"))
	ended, _ := os.ReadFile(filepath.Join(g.Folder, "status"))
	status, statusErr := strconv.Atoi(strings.TrimSpace(string(ended)))
	if err != nil || statusErr != nil {
		g.t.Fatalf("the guest has not finished (%v)\n%s\n%s", err, console, printed)
	}
	return string(printed), status
}

func (g *Guest) qemu(ctx context.Context) *exec.Cmd {
	args := []string{
		// The architecture's own cipher for pointers would take most of the time.
		"-machine", "virt", "-cpu", "max,pauth-impdef=on", "-smp", "2", "-m", "3G",
		"-nographic", "-nic", "none", "-no-reboot",
		"-kernel", kernelFile("vmlinuz"), "-initrd", g.initramfs(), "-append", "quiet panic=-1",
	}
	for tag, folder := range map[string]string{
		"share": g.Folder, "sysroot": Sysroot(), "checkout": checkout(), "x86": "/usr",
	} {
		access := ",readonly=on"
		if folder == g.Folder {
			access = ""
		}
		args = append(args,
			"-fsdev", "local,security_model=none,multidevs=remap,id="+tag+",path="+folder+access,
			"-device", "virtio-9p-device,fsdev="+tag+",mount_tag="+tag)
	}
	return exec.CommandContext(ctx, "qemu-system-aarch64", args...)
}

// initramfs has what the guest needs until it has mounted the rest.
func (g *Guest) initramfs() string {
	folder := g.t.TempDir()
	relays := filepath.Join(folder, "relays")
	g.run(goForARM64("build", "-o", filepath.Join(relays, "relay"), "./internal/dev/armguest/relay"))
	for _, tool := range relayedTools {
		g.check(os.Symlink("relay", filepath.Join(relays, tool)))
	}
	g.check(os.WriteFile(filepath.Join(folder, "init"), initScript, 0o700))
	archive := filepath.Join(g.t.TempDir(), "initramfs")
	const pack = `cd "$1" && cp "$2/usr/bin/busybox" "$3"/*.ko . && find . | cpio --quiet -o -H newc >"$4"`
	g.run(exec.Command("sh", "-c", pack, "sh", folder, Sysroot(), kernelFile(""), archive))
	return archive
}
