package test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// setUp is one way to run a row of the support table.
type setUp struct {
	build testjob.MPI
	env   []string
}

func supportedSetUps() map[string][]setUp {
	mpich := func(env []string, names ...string) (list []setUp) {
		for _, name := range names {
			list = append(list, setUp{testjob.MPICH(name), env})
		}
		return list
	}
	const noLocal = "MPIR_CVAR_NOLOCAL=1"
	return map[string][]setUp{
		"Open MPI 4.1, 5.0 | ob1":                       {{build: testjob.Debian()}, {build: testjob.OpenMPI5()}},
		"Open MPI 4.1, 5.0 | ucx":                       {{build: testjob.Debian().OverUCX()}, {build: testjob.OpenMPI5().OverUCX()}},
		"Open MPI 4.1, 5.0 | any other PML":             {{testjob.Debian(), overOFI()}},
		"MPICH 3.4 to 5.0, MVAPICH | ch3":               mpich(nil, "mpich-3.4.3", "mpich-4.0.3"),
		"MPICH 3.4 to 5.0, MVAPICH | ch4 shared memory": mpich(nil, "mpich-4.3", "mpich-5.0", "mvapich"),
		"MPICH 3.4 to 5.0, MVAPICH | ch4 UCX":           append(mpich(nil, "debian-mpich"), mpich([]string{noLocal}, "mpich-4.3", "mpich-5.0", "mvapich")...),
		"MPICH 3.4 to 5.0, MVAPICH | ch4 OFI":           mpich([]string{noLocal, "MPIR_CVAR_CH4_NETMOD=ofi"}, "mpich-4.3", "mpich-5.0"),
	}
}

// observe compares the queues with what the program has posted, and says in the
// words of the table what was there. A value that is shown must be right.
func observe(posted []string, document queuesDocument) (string, error) {
	const queueColumn, peerColumn, countColumn, statusColumn = 1, 3, 7, 10
	states, nulls := map[string]bool{}, map[string]map[string]bool{"receives": {}, "sends": {}, "unexpected": {}}
	names := []string{"peer", "peer", "tag", "bytes", "count", "datatype", "", "", "buffer"}
	left := map[string][][]string{}
	for _, row := range posted {
		if words := strings.Fields(row); words[statusColumn] == "pending" {
			key := strings.Join(words[:peerColumn], " ")
			left[key] = append(left[key], words[peerColumn:])
		}
	}
	for _, row := range document.rows(full) {
		words := strings.Fields(row)
		if len(words) <= statusColumn {
			states[words[len(words)-1]] = true
			continue
		}
		key, got := strings.Join(words[:peerColumn], " "), words[peerColumn:]
		isNull := func(i int) bool { return got[i] == "?" || got[i] == "-" }
		i := slices.IndexFunc(left[key], func(want []string) bool {
			for i := range want {
				// The program does not say how a message was sent.
				if got[i] != want[i] && !isNull(i) && (names[i] != "" || want[i] != "-") {
					return false
				}
			}
			return true
		})
		switch {
		case words[statusColumn] != "pending":
			continue
		case i < 0:
			return "", fmt.Errorf("the program has not posted %s", row)
		// Only receives that could match one message have an order.
		case words[queueColumn] == "receives" && len(states) == 0 && slices.ContainsFunc(left[key][:i], func(earlier []string) bool {
			return earlier[0] == got[0] || earlier[0] == "any" || got[0] == "any"
		}):
			return "", fmt.Errorf("%s is out of order", row)
		}
		for column, name := range names {
			if name != "" && isNull(column) && left[key][i][column] != "-" {
				nulls[words[queueColumn]][name] = true
			}
		}
		left[key] = slices.Delete(left[key], i, i+1)
	}
	state := cmp.Or(strings.Join(slices.Sorted(maps.Keys(states)), ", "), "complete")
	for key, rows := range left {
		if len(rows) > 0 && state == "complete" {
			return "", fmt.Errorf("%s lacks %v", key, rows[0])
		}
	}
	lacking := func(queue string) string {
		return cmp.Or(strings.Join(slices.DeleteFunc(slices.Compact(slices.Clone(names)), func(name string) bool { return !nulls[queue][name] }), ", "), "-")
	}
	if len(nulls["unexpected"]) > 0 {
		return "", errors.New("an unexpected message lacks its " + lacking("unexpected"))
	}
	return strings.Join([]string{state, lacking("receives"), lacking("sends")}, " | "), nil
}

func TestTheSupportTableIsTrue(t *testing.T) {
	text, err := os.ReadFile(testjob.Source("../docs/support.md"))
	must(t, err)
	setUps := supportedSetUps()
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if !strings.HasPrefix(line, "| Open MPI") && !strings.HasPrefix(line, "| MPICH") {
			continue
		}
		row := strings.Join(cells[:2], " | ")
		if setUps[row] == nil {
			t.Errorf("nothing tests %s", row)
		}
		mine := testjob.Turns(1, 2)
		for _, s := range setUps[row] {
			if !mine() {
				continue
			}
			t.Run(cells[1]+" "+s.build.Name, func(t *testing.T) {
				// MPICH's small sends block once OFI's provider holds a few dozen.
				operations := "900"
				if cells[1] == "ch4 OFI" {
					operations = "60"
				}
				job := s.build.Start(t, testjob.Launch{Ranks: 4, Command: []string{s.build.Compile(t, "mpi/random_queues.c"), "1", operations}, Env: s.env})
				posted := postedRows(t, job)
				testjob.Eventually(t, func() error {
					document, _ := ask[queuesDocument](t, "queues", job.Target())
					observed, err := observe(posted, document)
					return cmp.Or(err, differ(strings.Join(cells[2:5], " | "), observed))
				})
				verdict := strings.Split(cells[5], ", ")
				same(t, "confirmed", slices.Contains(verdict, "confirmed"), awaitVerdict(t, hang{verdict: verdict[0]}, job.Target()).Confirmed)
			})
		}
		delete(setUps, row)
	}
	same(t, "rows that the table lacks", nil, slices.Sorted(maps.Keys(setUps)))
}
