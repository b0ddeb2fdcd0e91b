package cluster

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/ties"
)

// nodePart is one of the jobs that a node has listed.
type nodePart struct {
	*Job
	reply *Reply
}

// joinWorlds gives one key to the parts that are worlds of one job. No node need see more than one of them.
func joinWorlds(replies map[string]*Reply, preferredKey string) {
	var parts []nodePart
	var names [][]string
	var sought []string
	for _, node := range sortedNodes(replies) {
		reply := replies[node]
		for i := range reply.Jobs {
			job := &reply.Jobs[i]
			parts = append(parts, nodePart{Job: job, reply: reply})
			names = append(names, append(slices.Clip(job.Ties), job.Key))
			sought = append(append(sought, job.Seeks...), job.Key)
		}
	}
	for _, group := range ties.Groups(ties.Among(names, sought)) {
		var kin []nodePart
		for _, i := range group {
			kin = append(kin, parts[i])
		}
		giveOneKey(kin, preferredKey)
	}
}

func giveOneKey(parts []nodePart, preferredKey string) {
	key := slices.MinFunc(parts, func(a, b nodePart) int { return a.Ranks[0].World.Compare(b.Ranks[0].World) }).Key
	if slices.ContainsFunc(parts, func(part nodePart) bool { return part.Key == preferredKey }) {
		key = preferredKey
	}
	partsOn := map[*Reply]int{}
	for _, part := range parts {
		partsOn[part.reply]++
	}
	for _, part := range parts {
		switch {
		case part.reply.JobKey != part.Key:
		case partsOn[part.reply] > 1:
			// The node has read only one of its parts, and must be asked again.
			part.reply.JobKey = ""
		default:
			part.reply.JobKey = key
		}
		if part.Key != key {
			part.PartKeys = []string{part.Key}
			part.Key = key
		}
	}
}

// requestFor names the job's part on each node by the key that it has there.
func requestFor(work Work, job Job) Request {
	return Request{Work: work, JobKey: job.Key, PartKeys: job.PartKeys}
}
