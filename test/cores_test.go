package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

const mishapsSource = "mpi/mishaps.c"

// shell runs a script in a folder, with arguments.
func shell(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	command := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	command.Dir = dir
	r := execute(t, command)
	if r.status != 0 {
		t.Fatalf("%s: status %d\n%s%s", script, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

func ringOf(ranks int) hang {
	return hang{verdict: "deadlock", finding: "cycle", calls: slices.Repeat([]string{"Recv"}, ranks)}
}

// hungCores starts a ring of receives, and has the kernel dump it.
func hungCores(t *testing.T, build testjob.MPI, ranks int, command ...string) string {
	job := build.Start(t, testjob.Launch{Ranks: ranks, Command: command})
	awaitVerdict(t, ringOf(ranks), job.Target())
	return job.KernelCores()
}

func TestCoresAreReadAsUsersStoreThem(t *testing.T) {
	testjob.Need(t, "zstd", "lz4", "gzip", "xz")
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.MPICH("mpich-4.3")}, func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, ringSource)
		earlier, dir := hungCores(t, build, 4, program), hungCores(t, build, 4, program)
		want, _ := ask[whyDocument](t, "why", dir)
		shell(t, dir, `zstd -q rank-0 -o core.ring.0.zst; lz4 -q rank-1 'größe 1'; gzip -1 <rank-2 >4182; xz -0 <rank-3 >core.txt; rm rank-[012]
			echo log | gzip >job.log.gz; cp "$1" ring; : >core.9; mkdir more`, program)
		for rank := range 4 {
			must(t, os.Chtimes(filepath.Join(earlier, fmt.Sprint("rank-", rank)), time.Time{}, time.Now().Add(-time.Hour)))
		}
		shell(t, earlier, `for core in *; do mv "$core" "$1/old-$core"; done`, dir)
		got, r := ask[whyDocument](t, "why", dir)
		same(t, "the verdict", want, got)
		contains(t, r.stderr, "left out as copies, or as cores of another job or run: ", "old-rank-0", "core.9 is not a core file", "ulimit -c")

		some, _ := ask[whyDocument](t, "why", dir+"/core.ring.0.zst", dir+"/4182")
		same(t, "with some ranks", "unknown [1 3]", fmt.Sprint(some.Verdict, " ", some.MissingRanks))
		contains(t, rankscope(t, "why", dir+"/4182", dir+"/old-rank-2").stderr, "not of one job")
		for _, name := range []string{"core.ring.0.zst", "größe 1", "4182", "core.txt"} {
			shell(t, dir, `head -c $(($(wc -c <"$1") * 2 / 3)) "$1" >cut; cp "$1" spoiled; printf spoiled | dd of=spoiled bs=1 seek=99999 conv=notrunc 2>&1`, name)
			contains(t, rankscope(t, "stacks", dir+"/cut").stderr, "cut short")
			contains(t, rankscope(t, "stacks", dir+"/spoiled").stderr, "data is damaged")
		}
	})
}

func TestACoreThatIsCutShortSaysWhatIsMissing(t *testing.T) {
	testjob.Each(t, testjob.First(2, testjob.Debian(), testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.3")), func(t *testing.T, build testjob.MPI) {
		dir := hungCores(t, build, 2, build.Compile(t, ringSource))
		path := filepath.Join(dir, "rank-1")
		whole, _ := ask[queuesDocument](t, "queues", dir)
		info, err := os.Stat(path)
		must(t, err)
		for _, percent := range []int64{99, 90, 70, 50, 30, 10, 2} {
			must(t, os.Truncate(path, info.Size()*percent/100))
			verdict, r := ask[whyDocument](t, "why", dir)
			if contains(t, r.stderr, "the core is cut short: ", fmt.Sprintf("(%d%%) are missing", 100-percent), "ulimit -c"); verdict.Verdict != "unknown" {
				t.Errorf("with %d%% and no stack, the verdict is %s", percent, verdict.Verdict)
			}
			r = rankscope(t, "queues", dir, "--format", "json")
			if strings.Contains(r.stdout+r.stderr, "no layout fits") {
				t.Errorf("with %d%%, the layout is blamed:\n%s", percent, r.stdout)
			}
			for _, p := range decode[queuesDocument](t, r).Processes {
				for i, comm := range p.Communicators {
					if comm.Receives.State == "complete" {
						same(t, "a complete queue", whole.Processes[p.Rank].Communicators[i].Receives, comm.Receives)
					}
				}
			}
		}
	})
}

func TestCoresFromAnotherMachine(t *testing.T) {
	// The other machine has its program and its MPI library in a folder that this one lacks.
	build, there, here := testjob.Debian(), filepath.Join(t.TempDir(), "thére x"), t.TempDir()
	program, other := build.Compile(t, ringSource, "-Wl,--build-id"), build.Compile(t, mishapsSource)
	shell(t, here, `mkdir "$1"; strip -o "$1/ring" "$2"; cp -L /usr/lib/x86_64-linux-gnu/libmpi.so.40 "$1/libmpi.so.40.30"; ln -s libmpi.so.40.30 "$1/libmpi.so.40"`, there, program)
	cores := hungCores(t, build, 2, "env", "LD_LIBRARY_PATH="+there, "LD_PRELOAD=libmpi.so.40", there+"/ring")
	shell(t, here, `mkdir -p "root$1" libs wrong; cp "$1"/libmpi.so.40 libs; mv "$1"/* "root$1"; cp "$3" wrong/libmpi.so.40
		id=$(readelf -n "$2" | sed -n 's/.*Build ID: \(..\)/\1\//p'); mkdir -p "root/usr/lib/debug/.build-id/${id%/*}"
		objcopy --only-keep-debug "$2" "root/usr/lib/debug/.build-id/$id.debug"`, there, program, testjob.Compile(t, "mpi/stranger.c", "-DLIBRARY", "-shared", "-fPIC", "-Wl,--build-id,-soname,libmpi.so.40"))
	line := testjob.LineOf(t, ringSource, "MPI_Recv")
	for _, flags := range [][]string{{"--sysroot", here + "/root"}, {"--exe", program, "--lib-path", here + "/wrong:" + here + "/libs"}} {
		same(t, "the line", line, awaitVerdict(t, ringOf(2), append([]string{cores}, flags...)...).Processes[0].Site.Line)
	}
	r := rankscope(t, "why", cores, "--exe", other, "--lib-path", here+"/wrong")
	same(t, "status", 4, r.status)
	contains(t, r.stderr, "wrong/libmpi.so.40: it is not the file that the process loaded", "mishaps: it is not the file")

	// The core names each of its files once, and now names none that exists.
	for _, name := range []string{"rank-0", "rank-1"} {
		data, err := os.ReadFile(filepath.Join(cores, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(cores, name), bytes.ReplaceAll(data, []byte("/usr/lib/"), []byte("/opt/lib/")), 0o600))
	}
	document, r := ask[whyDocument](t, "why", cores)
	same(t, "with no libraries", "unknown [] 0 1", fmt.Sprint(document.Verdict, " ", document.MissingRanks, " ", document.Processes[0].Rank, " ", document.Processes[1].Rank))
	contains(t, r.stderr, " more cannot be used: file does not exist. Name the right one with --exe, --lib-path or --sysroot")
	contains(t, rankscope(t, "stacks", cores).stdout, ".so", "+0x")
}

func TestWhatACoresFilterKeepsAndLeavesOut(t *testing.T) {
	build := testjob.Debian()
	coresWith := func(filter string) (cores, program string) {
		program = build.Compile(t, ringSource, "-Wl,--build-id=none")
		return hungCores(t, build, 2, "sh", "-c", `echo `+filter+` >/proc/self/coredump_filter; exec "$0"`, program), program
	}
	// This changes code beyond the first page.
	const patch = `printf '\220\220\220' | dd of="$1" bs=1 seek=4200 conv=notrunc 2>&1`
	cores, _ := coresWith("0x33")
	contains(t, rankscope(t, "why", cores).stderr, "no build id in recv_ring: only the first page could be compared")

	cores, program := coresWith("0x37")
	shell(t, cores, patch, program)
	document, r := ask[whyDocument](t, "why", cores)
	contains(t, r.stderr, "recv_ring had to be read from memory")
	same(t, "with code in the core, and another file", "deadlock 0", fmt.Sprint(document.Verdict, " ", document.Processes[0].Site.Line))

	cores, _ = coresWith("0x32")
	r = rankscope(t, "queues", cores)
	contains(t, r.stdout+r.stderr, "coredump_filter must include 0x1")
}

// The kernel leaves the variables of a library that has not been used out of the core.
func TestARankThatHasNotStartedMPIIsKnownFromItsCore(t *testing.T) {
	want := findCase(t, "init twin")
	job := testjob.Debian().Run(t, mpiWaits, want.ranks, want.args...)
	awaitVerdict(t, want, job.Target())
	awaitVerdict(t, want, job.KernelCores())
}

func TestARankThatCrashedComesFirst(t *testing.T) {
	const source = "mpi/crash.c"
	testjob.Each(t, testjob.First(2, testjob.Debian(), testjob.MPICH("debian-mpich"), testjob.OpenMPI5(), testjob.MPICH("mpich-4.3")), func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, source)
		fault := fmt.Sprintf("Rank 1 crashed with SIGSEGV on the address 0x10 in update at crash.c:%d.", testjob.LineOf(t, source, "*wild = 1"))
		for mode, want := range map[string]string{
			"store": fault, "handled": fault,
			"null":  fmt.Sprintf("Rank 1 crashed with SIGSEGV on the address 0x0 outside all loaded files, called in update at crash.c:%d.", testjob.LineOf(t, source, "unset();")),
			"abort": fmt.Sprintf("Rank 1 crashed with SIGABRT in update at crash.c:%d.", testjob.LineOf(t, source, "abort();")),
		} {
			// UCX's handler has a stack of its own, where the address is not looked for.
			if build.Name == "debian-mpich" && mode != "handled" {
				want = strings.NewReplacer("on the address 0x10 ", "", "on the address 0x0 outside all loaded files, called ", "").Replace(want)
			}
			job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program, mode}})
			awaitVerdict(t, hang{verdict: "stalled", calls: []string{"Recv", "-"}}, job.Target())
			// A user's own signal is no crash, even if the library raises it again.
			cores := job.CoresAfter(func(rank, pid int) {
				if rank == 0 && mode == "handled" {
					job.Signal(syscall.SIGSEGV, pid)
				} else if rank == 0 {
					job.Signal(syscall.SIGABRT, pid)
				} else {
					must(t, os.WriteFile(filepath.Join(job.Dir, "go"), nil, 0o600))
				}
			})
			document, _ := ask[whyDocument](t, "why", cores)
			same(t, "first finding", "crashed: "+want, document.Findings[0].Kind+": "+document.Findings[0].Summary)
			same(t, "culprits", []int{1}, document.Culprits)
			first, _, _ := strings.Cut(rankscope(t, "stacks", cores+"/rank-1").stdout, "\n")
			same(t, "the first line of its stacks", want, first)
		}
	})
}

// capped runs the command with little processor time and private memory.
func capped(t testing.TB, args ...string) result {
	return execute(t, exec.Command("sh", append([]string{"-c", `ulimit -t 10; ulimit -d 1000000; exec "$@"`, "sh", binary(t, "cmd/rankscope")}, args...)...))
}

func sparseCore(t testing.TB, mode string) string {
	job := testjob.Debian().Run(t, mishapsSource, 1, mode)
	awaitVerdict(t, ringOf(1), job.Target())
	return job.KernelCores()
}

func TestASparseCoreOf20GBIsReadUnderACap(t *testing.T) {
	cores := sparseCore(t, "sparse")
	if info, err := os.Stat(cores + "/rank-0"); err != nil || info.Size() < 20<<30 {
		t.Fatalf("the core is small: %v", err)
	}
	same(t, "status", 3, capped(t, "why", cores).status)
}

func BenchmarkASparseCoreAgainstASmallOne(b *testing.B) {
	small := measure(b, 15, "DEADLOCK", binary(b, "cmd/rankscope"), "why", sparseCore(b, "plain"))
	sparse := measure(b, 15, "DEADLOCK", binary(b, "cmd/rankscope"), "why", sparseCore(b, "sparse"))
	sparse.report(b)
	sparse.atMostTimes(b, 1.5, small)
}

func TestAProgramThatOverwroteItsListsGetsWhatIsLeft(t *testing.T) {
	for _, mode := range []string{"cycle", "wild"} {
		job := testjob.Debian().Run(t, mishapsSource, 2, mode)
		awaitVerdict(t, hang{verdict: "unknown", calls: []string{"Recv", "Recv"}}, job.Target())
		document, r := ask[queuesDocument](t, "queues", job.Target())
		receives := document.Processes[0].Communicators[0].Receives
		same(t, "the damaged queue", "partial", receives.State)
		same(t, "its first tag", mpi.Value(90), receives.Items[0].Tag)
		contains(t, r.stderr, "rank 0: its lists contradict themselves in 4 looks")
		job.End()
	}
}
