package calls

import (
	"slices"
	"strings"
	"testing"
)

func TestMessagesHaveThePositionsOfTheStandard(t *testing.T) {
	standard := map[string]string{
		"Send Ssend Rsend": "buf count type dest sendtag comm",
		"Recv":             "buf count type source recvtag comm status",
		"Sendrecv":         "sbuf n type dest sendtag rbuf n type source recvtag comm status",
		"Sendrecv_replace": "buf count type dest sendtag source recvtag comm status",
		"Probe Mprobe":     "source recvtag comm",
		"Isend Issend Irsend Send_init Ssend_init": "buf count type dest sendtag comm request",
		"Irecv Recv_init":                          "buf count type source recvtag comm request",
		"Ibarrier":                                 "comm request",
		"Ibcast":                                   "buf count type root comm request",
		"Ireduce":                                  "sbuf rbuf count type op root comm request",
		"Iallreduce":                               "sbuf rbuf count type op comm request",
		"Igather Iscatter":                         "sbuf scount stype rbuf rcount rtype root comm request",
		"Iallgather Ialltoall":                     "sbuf scount stype rbuf rcount rtype comm request",
		"Iallgatherv":                              "sbuf scount stype rbuf rcounts displs rtype comm request",
		"Ialltoallv":                               "sbuf ns displs stype rbuf ns displs rtype comm request",
	}
	checked := 0
	for stems, list := range standard {
		for stem := range strings.FieldsSeq(stems) {
			checked++
			checkMessages(t, "MPI_"+stem, strings.Fields(list))
		}
	}
	if checked != len(messages) {
		t.Errorf("%d of %d calls were checked", checked, len(messages))
	}
}

func checkMessages(t *testing.T, name string, parameters []string) {
	envelopes := map[Direction][2]string{Outgoing: {"dest", "sendtag"}, Incoming: {"source", "recvtag"}}
	place := func(role string) int { return slices.Index(parameters, role) }
	for _, m := range Messages(name) {
		roles := envelopes[m.Direction]
		got := []int{m.Peer.Index(), m.Tag.Index(), m.Communicator.Index(), m.Request.Index()}
		want := []int{place(roles[0]), place(roles[1]), place("comm"), place("request")}
		if !slices.Equal(got, want) {
			t.Errorf("%s has its arguments at %v, want %v", name, got, want)
		}
		if m.Count.Present() && parameters[m.Count.Next().Index()] != "type" {
			t.Errorf("no datatype follows the count of %s", name)
		}
	}
}
