package diagnose

func (w *writer) explainPolling() {
	polling := w.sinks.threads(sinkPolling)
	if len(polling) == 0 {
		return
	}
	w.addFinding(Polling,
		subject(polling, "polls", "poll")+polling[0].at()+" and no message moves"+w.whileOthersWait(),
		"A loop that polls can still give up, so this is no proven deadlock. "+
			"See what it polls for with `rankscope queues`.")
}
