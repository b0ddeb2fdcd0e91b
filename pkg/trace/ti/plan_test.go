package ti

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func receiveFrom(peer int) []transfer { return []transfer{{peer: peer}} }

// programOf gives a rank's actions between init and finalize, each with its first argument.
func programOf(r *rankPlan) string {
	actions := r.actions()
	var steps []string
	for _, a := range actions[1 : len(actions)-1] {
		step := a.name
		if len(a.fields) > 0 {
			step += " " + a.fields[0].Value
		}
		steps = append(steps, step)
	}
	return strings.Join(steps, ", ")
}

func TestAReplayBlocksExactlyTheDeadlockedRanks(t *testing.T) {
	tests := []struct {
		name  string
		ranks []rankPlan
		want  []string
	}{
		{
			name:  "a cycle supplies only after its own waits",
			ranks: []rankPlan{{deadlocked: true, waits: receiveFrom(1)}, {deadlocked: true, waits: receiveFrom(0)}},
			want:  []string{"recv 1, send 1", "recv 0, send 0"},
		},
		{
			name:  "a wait that can be released is supplied at once",
			ranks: []rankPlan{{waits: receiveFrom(1)}, {waits: receiveFrom(2)}, {}},
			want:  []string{"recv 1", "irecv 2, isend 0, waitall 2", "send 1"},
		},
		{
			name:  "two waits that match need no supply",
			ranks: []rankPlan{{waits: receiveFrom(1)}, {waits: []transfer{{isSend: true, peer: 0}}}},
			want:  []string{"recv 1", "send 0"},
		},
		{
			name:  "a finished rank supplies nothing to a deadlocked one",
			ranks: []rankPlan{{deadlocked: true, waits: receiveFrom(1)}, {finished: true}},
			want:  []string{"recv 1", ""},
		},
		{
			name:  "a deadlock on a lock is a receive from the rank itself",
			ranks: []rankPlan{{deadlocked: true}},
			want:  []string{"recv 0, send 0"},
		},
		{
			name:  "all enter the barrier of a collective that can complete",
			ranks: []rankPlan{{collective: "a", waitsFor: []mpi.Value{1}}, {}},
			want:  []string{"barrier", "barrier"},
		},
		{
			name:  "a finished rank stays out of the barrier of a deadlocked collective",
			ranks: []rankPlan{{deadlocked: true, collective: "a"}, {finished: true}},
			want:  []string{"barrier", ""},
		},
		{
			name: "different collectives become receives, since a barrier would complete",
			ranks: []rankPlan{
				{deadlocked: true, collective: "a", waitsFor: []mpi.Value{1}},
				{deadlocked: true, collective: "b", waitsFor: []mpi.Value{0}},
			},
			want: []string{"recv 1, send 1", "recv 0, send 0"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			plan := newReplayPlan(len(test.ranks))
			copy(plan.ranks, test.ranks)
			plan.complete()
			var got []string
			for rank := range plan.ranks {
				got = append(got, programOf(&plan.ranks[rank]))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("programs (-want +got):\n%s", diff)
			}
		})
	}
}
