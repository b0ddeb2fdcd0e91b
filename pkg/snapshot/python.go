package snapshot

// Script says what has gone wrong with a Python script, or that it is over.
type Script struct {
	// Ended says that the interpreter is shutting down.
	Ended bool
	// Status is the exit status that the process is about to give. It means something only if HasStatus.
	Status    int
	HasStatus bool
	// ByExit says that the script has called sys.exit. Since 3.13, and under `python -m`, only Status shows that.
	ByExit bool
	// AwaitsThreads says that the interpreter still waits for the threads that are no daemons.
	AwaitsThreads bool

	// Exception is the one that has ended the script, if that is still in memory, or the one that Handler handles.
	Exception Exception
	// Handler is the id of a thread that is in MPI while it handles Exception, or 0.
	Handler int
}

// Exception is one of Python's. Any field may be zero.
type Exception struct {
	Type string
	// Message is a short start of the exception's own.
	Message string
	// Site is the user's line that it came from.
	Site Site
}
