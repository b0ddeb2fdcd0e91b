package snapshot

var scriptFields = record[Script]{
	flag("ended", func(s *Script) *bool { return &s.Ended }),
	number("status", func(s *Script) *int { return &s.Status }),
	flag("has_status", func(s *Script) *bool { return &s.HasStatus }),
	flag("by_exit", func(s *Script) *bool { return &s.ByExit }),
	flag("awaits_threads", func(s *Script) *bool { return &s.AwaitsThreads }),
	nested("exception", exceptionFields, func(s *Script) *Exception { return &s.Exception }),
	number("handler", func(s *Script) *int { return &s.Handler }),
}

var exceptionFields = record[Exception]{
	text("type", func(e *Exception) *string { return &e.Type }),
	text("message", func(e *Exception) *string { return &e.Message }),
	nested("site", siteFields, func(e *Exception) *Site { return &e.Site }),
}
