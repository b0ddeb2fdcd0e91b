package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// hungCores starts a job, and has the kernel dump it once it is at rest.
func hungCores(t testing.TB, build testjob.MPI, ranks int, command ...string) string {
	job := build.Start(t, testjob.Launch{Ranks: ranks, Command: command})
	job.AwaitRest()
	return job.KernelCores()
}

func TestCoresAreReadAsUsersStoreThem(t *testing.T) {
	testjob.Need(t, "zstd", "lz4", "gzip", "xz")
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.MPICH("mpich-4.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, ringSource)
		earlier := hungCores(t, build, 4, program)
		dir := hungCores(t, build, 4, program)
		want, _ := ask[cases.Why](t, "why", dir)
		shell(t, dir, `
			zstd -q rank-0 -o core.ring.0.zst
			lz4 -q rank-1 'größe 1'
			gzip -1 <rank-2 >4182
			xz -0 <rank-3 >core.txt
			rm rank-[012]
			echo log | gzip >job.log.gz
			cp "$1" ring
			: >core.9
			mkdir more`, program)
		shell(t, earlier, `for core in *; do touch -d '1 hour ago' "$core"; mv "$core" "$1/old-$core"; done`, dir)

		got, r := ask[cases.Why](t, "why", dir)
		same(t, "the verdict", want, got)
		contains(t, r.stderr, "left out as copies, or as cores of another job or run: ", "old-rank-0")
		contains(t, r.stderr, "core.9 is not a core file", "ulimit -c")
		some := expectVerdict(t, unknown(), dir+"/core.ring.0.zst", dir+"/4182")
		same(t, "missing ranks", []int{1, 3}, some.MissingRanks)
		contains(t, rankscope(t, "why", dir+"/4182", dir+"/old-rank-2").stderr, "not of one job")

		for _, name := range []string{"core.ring.0.zst", "größe 1", "4182", "core.txt"} {
			shell(t, dir, `
				head -c $(($(wc -c <"$1") * 2 / 3)) "$1" >cut
				cp "$1" spoiled
				printf spoiled | dd of=spoiled bs=1 seek=99999 conv=notrunc 2>&1`, name)
			contains(t, rankscope(t, "stacks", dir+"/cut").stderr, "cut short")
			contains(t, rankscope(t, "stacks", dir+"/spoiled").stderr, "data is damaged")
		}
	})
}

func TestACoreThatIsCutShortSaysWhatIsMissing(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian(), testjob.MPICH("debian-mpich")}, testjob.MPICH("mpich-4.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		dir := hungCores(t, build, 2, build.Compile(t, ringSource))
		path := filepath.Join(dir, "rank-1")
		whole, _ := ask[queuesDocument](t, "queues", dir)
		info, err := os.Stat(path)
		must(t, err)
		for _, percent := range []int64{99, 90, 70, 50, 30, 10, 2} {
			must(t, os.Truncate(path, info.Size()*percent/100))
			// The stack is at the end of a core.
			r := rankscope(t, "why", dir, "--format", "json")
			checkVerdict(t, unknown(), r)
			missing := fmt.Sprintf("(%d%%) are missing", 100-percent)
			contains(t, r.stderr, "the core is cut short: ", missing, "ulimit -c")

			cut, r := ask[queuesDocument](t, "queues", dir)
			lacks(t, r.stdout+r.stderr, "no layout fits")
			sameWhereComplete(t, whole, cut)
		}
	})
}

func sameWhereComplete(t *testing.T, whole, cut queuesDocument) {
	for _, p := range cut.Processes {
		for i, comm := range p.Communicators {
			if comm.Receives.State == "complete" {
				same(t, "a complete queue", whole.Processes[p.Rank].Communicators[i].Receives, comm.Receives)
			}
		}
	}
}

func TestCoresFromAnotherMachine(t *testing.T) {
	build := testjob.Debian()
	program := build.Compile(t, ringSource, "-Wl,--build-id")
	wrongLibrary := testjob.Compile(t, "mpi/stranger.c",
		"-DLIBRARY", "-shared", "-fPIC", "-Wl,--build-id,-soname,libmpi.so.40")
	// The other machine has its program and its MPI library in a folder that this one lacks.
	there := filepath.Join(t.TempDir(), "thére x")
	here := t.TempDir()
	shell(t, here, `
		mkdir "$1"
		strip -o "$1/ring" "$2"
		cp -L /usr/lib/x86_64-linux-gnu/libmpi.so.40 "$1/libmpi.so.40.30"
		ln -s libmpi.so.40.30 "$1/libmpi.so.40"`, there, program)
	cores := hungCores(t, build, 2, "env", "LD_LIBRARY_PATH="+there, "LD_PRELOAD=libmpi.so.40", there+"/ring")
	shell(t, here, `
		mkdir -p "root$1" libs wrong
		cp "$1"/libmpi.so.40 libs
		mv "$1"/* "root$1"
		cp "$3" wrong/libmpi.so.40
		id=$(readelf -n "$2" | sed -n 's/.*Build ID: \(..\)/\1\//p')
		mkdir -p "root/usr/lib/debug/.build-id/${id%/*}"
		objcopy --only-keep-debug "$2" "root/usr/lib/debug/.build-id/$id.debug"`, there, program, wrongLibrary)

	sysroot := []string{cores, "--sysroot", here + "/root"}
	named := []string{cores, "--exe", program, "--lib-path", here + "/wrong:" + here + "/libs"}
	for _, args := range [][]string{sysroot, named} {
		got := expectVerdict(t, ringOf(2), args...).Processes[0].Site.Line
		same(t, "the line", testjob.LineOf(t, ringSource, "MPI_Recv"), got)
	}
	r := rankscope(t, "why", cores, "--exe", build.Compile(t, mishapsSource), "--lib-path", here+"/wrong")
	fails(t, r, statusNoVerdict,
		"wrong/libmpi.so.40: it is not the file that the process loaded", "mishaps: it is not the file")

	// The core names each of its files once, and now names none that exists.
	for _, name := range []string{"rank-0", "rank-1"} {
		writeFile(t, cores, name, strings.ReplaceAll(readFile(t, cores+"/"+name), "/usr/lib/", "/opt/lib/"))
	}
	r = rankscope(t, "why", cores, "--format", "json")
	document := checkVerdict(t, unknown(), r)
	same(t, "missing ranks", nil, document.MissingRanks)
	same(t, "ranks", []mpi.Value{0, 1}, []mpi.Value{document.Processes[0].Rank, document.Processes[1].Rank})
	contains(t, r.stderr,
		" more cannot be used: file does not exist. Name the right one with --exe, --lib-path or --sysroot")
	contains(t, rankscope(t, "stacks", cores).stdout, ".so", "+0x")
}

func TestWhatACoresFilterKeepsAndLeavesOut(t *testing.T) {
	build := testjob.Debian()
	program := build.Compile(t, ringSource, "-Wl,--build-id=none")
	coresWith := func(filter string) string {
		return hungCores(t, build, 2, "sh", "-c", `echo $1 >/proc/self/coredump_filter; exec "$0"`, program, filter)
	}
	const (
		usual          = "0x33"
		withoutHeap    = "0x32"
		withFileCopies = "0x37"
	)
	contains(t, rankscope(t, "why", coresWith(usual)).stderr,
		"no build id in recv_ring: only the first page could be compared")
	r := rankscope(t, "queues", coresWith(withoutHeap))
	contains(t, r.stdout+r.stderr, "coredump_filter must include 0x1")

	cores := coresWith(withFileCopies)
	const changeCodeBeyondTheFirstPage = `printf '\220\220\220' | dd of="$1" bs=1 seek=4200 conv=notrunc 2>&1`
	shell(t, cores, changeCodeBeyondTheFirstPage, program)
	r = rankscope(t, "why", cores, "--format", "json")
	contains(t, r.stderr, "recv_ring had to be read from memory")
	same(t, "the line, which only the lost file had", 0, checkVerdict(t, ringOf(2), r).Processes[0].Site.Line)
}

// The kernel leaves the variables of a library that has not been used out of the core.
func TestARankThatHasNotStartedMPIIsKnownFromItsCore(t *testing.T) {
	c := cases.Find(t, "init-twin")
	verifyWithCores(t, c, c.StartOn(t, testjob.Debian()))
}

func TestASparseCoreOf20GBIsReadUnderACap(t *testing.T) {
	cores := oneCoreOf(t, "sparse")
	info, err := os.Stat(cores + "/rank-0")
	must(t, err)
	if info.Size() < 20<<30 {
		t.Fatalf("the core has only %d bytes", info.Size())
	}
	same(t, "status", statusDeadlock, capped(t, "why", cores).status)
}

func oneCoreOf(t testing.TB, mishap string) string {
	return hungCores(t, testjob.Debian(), 1, testjob.Debian().Compile(t, mishapsSource), mishap)
}

func BenchmarkASparseCoreAgainstASmallOne(b *testing.B) {
	small := measure(b, 15, "DEADLOCK", binary(b), "why", oneCoreOf(b, "plain"))
	sparse := measure(b, 15, "DEADLOCK", binary(b), "why", oneCoreOf(b, "sparse"))
	sparse.report(b)
	sparse.atMostTimes(b, 1.5, small)
}

func TestAProgramThatOverwroteItsListsGetsWhatIsLeft(t *testing.T) {
	for _, mode := range []string{"cycle", "wild"} {
		t.Run(mode, func(t *testing.T) {
			job := testjob.Debian().Run(t, mishapsSource, 2, mode)
			expectVerdictAtRest(t, unknown("Recv", "Recv"), job)
			document, r := ask[queuesDocument](t, "queues", job.Target())
			receives := document.Processes[0].Communicators[0].Receives
			same(t, "the damaged queue", "partial", receives.State)
			same(t, "its first tag", mpi.Value(90), receives.Items[0].Tag)
			contains(t, r.stderr, "rank 0: its lists contradict themselves in 4 looks")
		})
	}
}
