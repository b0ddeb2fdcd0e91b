package pthread

import (
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// function is one that may sleep on a futex.
type function struct {
	// symbol starts its name for the linker, as plainName leaves that. One that ends in $ is the whole name.
	symbol string
	kind   snapshot.WaitKind
	// call is its name for the programmer. It is empty for the usual function of the kind.
	call string
}

// destroyCondition waits for a condition variable's waiters to leave.
const destroyCondition = "pthread_cond_destroy"

var functions = []function{
	{"pthread_mutex_lock", snapshot.Mutex, ""},
	{"pthread_mutex_timedlock", snapshot.Mutex, "pthread_mutex_timedlock"},
	{"pthread_mutex_clocklock$", snapshot.Mutex, "pthread_mutex_clocklock"},
	{"pthread_mutex_clocklock_common", snapshot.Mutex, "pthread_mutex_timedlock"},
	{"mtx_lock$", snapshot.Mutex, "mtx_lock"},
	{"mtx_timedlock$", snapshot.Mutex, "mtx_timedlock"},

	{"pthread_timedjoin_np", snapshot.Joining, "pthread_timedjoin_np"},
	{"pthread_clockjoin_np", snapshot.Joining, "pthread_clockjoin_np"},

	{"pthread_cond_wait", snapshot.Condition, ""},
	{"pthread_cond_timedwait", snapshot.Condition, "pthread_cond_timedwait"},
	{"pthread_cond_clockwait", snapshot.Condition, "pthread_cond_clockwait"},
	{destroyCondition, snapshot.Condition, destroyCondition},
	{"cnd_wait$", snapshot.Condition, "cnd_wait"},
	{"cnd_timedwait$", snapshot.Condition, "cnd_timedwait"},
	{"ZNSt18condition_variable4wait", snapshot.Condition, "std::condition_variable::wait"},
	{"ZNSt3__118condition_variable4wait", snapshot.Condition, "std::condition_variable::wait"},

	{"sem_wait$", snapshot.Semaphore, ""},
	{"new_sem_wait", snapshot.Semaphore, ""},
	{"sem_timedwait$", snapshot.Semaphore, "sem_timedwait"},
	{"sem_clockwait$", snapshot.Semaphore, "sem_clockwait"},

	{"pthread_rwlock_rdlock", snapshot.ReadWriteLock, "pthread_rwlock_rdlock"},
	{"pthread_rwlock_wrlock", snapshot.ReadWriteLock, ""},
	{"pthread_rwlock_timedrdlock", snapshot.ReadWriteLock, "pthread_rwlock_timedrdlock"},
	{"pthread_rwlock_timedwrlock", snapshot.ReadWriteLock, "pthread_rwlock_timedwrlock"},
	{"pthread_rwlock_clockrdlock", snapshot.ReadWriteLock, "pthread_rwlock_clockrdlock"},
	{"pthread_rwlock_clockwrlock", snapshot.ReadWriteLock, "pthread_rwlock_clockwrlock"},

	{"pthread_barrier_wait", snapshot.ThreadBarrier, ""},
	{"pthread_once", snapshot.Once, ""},
	{"call_once$", snapshot.Once, "call_once"},
	{"cxa_guard_acquire", snapshot.StaticGuard, ""},
	{"ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_until", snapshot.Future, ""},
	{"ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steady", snapshot.Future, ""},

	{"malloc", snapshot.HeapLock, ""},
	{"int_malloc", snapshot.HeapLock, ""},
	{"calloc$", snapshot.HeapLock, "calloc"},
	{"realloc$", snapshot.HeapLock, "realloc"},
	{"free$", snapshot.HeapLock, "free"},
	{"cfree$", snapshot.HeapLock, "free"},
	{"int_free", snapshot.HeapLock, "free"},
	{"memalign$", snapshot.HeapLock, "memalign"},
	{"mid_memalign", snapshot.HeapLock, "memalign"},
	{"posix_memalign$", snapshot.HeapLock, "posix_memalign"},
	{"aligned_alloc$", snapshot.HeapLock, "aligned_alloc"},
	{"mallinfo", snapshot.HeapLock, "mallinfo"},
	{"Znwm", snapshot.HeapLock, "operator new"},
	{"Znam", snapshot.HeapLock, "operator new"},
	{"ZdlPv", snapshot.HeapLock, "operator delete"},
	{"ZdaPv", snapshot.HeapLock, "operator delete"},
}

// functionNamed takes a plain name.
func functionNamed(name string) (function, bool) {
	name += "$"
	for _, known := range functions {
		if strings.HasPrefix(name, known.symbol) {
			return known, true
		}
	}
	return function{}, false
}

// plainName removes what tells the aliases, versions and copies of a function apart.
func plainName(symbol string) string {
	if end := strings.IndexAny(symbol, "@."); end >= 0 {
		symbol = symbol[:end]
	}
	for _, prefix := range []string{"GI_", "libc_", "IO_"} {
		symbol = strings.TrimPrefix(strings.TrimLeft(symbol, "_"), prefix)
	}
	return strings.TrimSuffix(symbol, "_chk")
}
