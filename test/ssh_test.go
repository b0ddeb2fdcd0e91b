package test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// mockSSH puts a script in the place of ssh. It finds its own folder in $MOCK, which is also returned.
func mockSSH(t *testing.T, script string) string {
	dir := t.TempDir()
	writeFile(t, dir, "ssh", "#!/bin/sh\n"+script+"\n")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("MOCK", dir)
	return dir
}

// refusingSSH counts those that run beside it, and reaches no host.
const refusingSSH = `
	cd "$MOCK"
	mkdir in.$$
	ls -d in.* | wc -l >>counts
	sleep 0.05
	rmdir in.$$
	echo refused >&2
	exit 255`

// localSSH reaches this machine under any name but those that start with "dead", which hang.
const localSSH = `
	while [ "$1" != -- ]; do shift; done
	case $2 in dead*) touch "$MOCK/asked"; exec cat;; esac
	exec sh -c "$3"`

func TestLoginsAreBounded(t *testing.T) {
	dir := mockSSH(t, refusingSSH)
	r := rankscope(t, "why", "--hosts", "n[01-30]", "--fanout", "3")
	contains(t, r.stderr, "n01, n02, n03, n04, n05, n06 and 24 more could not be read: ssh: refused")
	contains(t, r.stderr, "no node answered")
	var counts []int
	for word := range strings.FieldsSeq(readFile(t, dir+"/counts")) {
		count, err := strconv.Atoi(word)
		must(t, err)
		counts = append(counts, count)
	}
	if len(counts) != 30 || slices.Max(counts) > 3 {
		t.Errorf("the logins saw %v at once", counts)
	}
}

func TestNamesOfHostsAndJobsAreNeverSyntax(t *testing.T) {
	dir := mockSSH(t, refusingSSH)
	mistakes := [][]string{
		{"--hosts", "-oProxyCommand=x"},
		{"--hosts", "n1;x"},
		{"--hosts", ""},
		{"--slurm", "1;x"},
		{"--slurm", "--help"},
		{"--slurm", ""},
		{"--slurm", "1", "42"},
	}
	for _, args := range mistakes {
		fails(t, rankscope(t, append([]string{"why"}, args...)...), statusUsage)
	}
	same(t, "what the mock has written", "ssh\n", shell(t, dir, "ls"))
}

func TestNodesThatHangLeaveTimeForTheRest(t *testing.T) {
	mockSSH(t, localSSH)
	r := rankscope(t, "jobs", "--hosts", "dead1,dead2,alive", "--fanout", "1", "--timeout", "6s")
	same(t, "status", 0, r.status)
	same(t, "warnings", "rankscope: warning: dead1, dead2 could not be read: no whole answer came in time\n", r.stderr)
}

func TestTheWatchdogLeavesALongPassWhenItsCommandEnds(t *testing.T) {
	mockSSH(t, localSSH)
	launcher := writeFile(t, t.TempDir(), "mpirun", `#!/bin/sh
		until [ -e "$MOCK/asked" ]; do sleep 0.05; done
		exit 7`)
	job := testjob.Start(t, nil,
		binary(t), "run", "--hang-after", "0.2s", "--timeout", "1h", "--hosts", "dead1", "--", launcher)
	same(t, "status", 7, job.Wait())
	same(t, "output", "", job.Output())
}
