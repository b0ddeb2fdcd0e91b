package pthread

import (
	"strings"
)

// function is one that may sleep on a futex.
type function struct {
	// symbol starts its name for the linker, as plainName leaves that. One that ends in $ is the whole name.
	symbol string
	kind   Kind
	// call is its name for the programmer. It is empty for the usual function of the kind.
	call string
}

// destroyCondition waits for a condition variable's waiters to leave.
const destroyCondition = "pthread_cond_destroy"

var functions = []function{
	{"pthread_mutex_lock", Mutex, ""},
	{"pthread_mutex_timedlock", Mutex, "pthread_mutex_timedlock"},
	{"pthread_mutex_clocklock$", Mutex, "pthread_mutex_clocklock"},
	{"pthread_mutex_clocklock_common", Mutex, "pthread_mutex_timedlock"},
	{"mtx_lock$", Mutex, "mtx_lock"},
	{"mtx_timedlock$", Mutex, "mtx_timedlock"},

	{"pthread_timedjoin_np", Joining, "pthread_timedjoin_np"},
	{"pthread_clockjoin_np", Joining, "pthread_clockjoin_np"},

	{"pthread_cond_wait", Condition, ""},
	{"pthread_cond_timedwait", Condition, "pthread_cond_timedwait"},
	{"pthread_cond_clockwait", Condition, "pthread_cond_clockwait"},
	{destroyCondition, Condition, destroyCondition},
	{"cnd_wait$", Condition, "cnd_wait"},
	{"cnd_timedwait$", Condition, "cnd_timedwait"},
	{"ZNSt18condition_variable4wait", Condition, "std::condition_variable::wait"},
	{"ZNSt3__118condition_variable4wait", Condition, "std::condition_variable::wait"},

	{"sem_wait$", Semaphore, ""},
	{"new_sem_wait", Semaphore, ""},
	{"sem_timedwait$", Semaphore, "sem_timedwait"},
	{"sem_clockwait$", Semaphore, "sem_clockwait"},

	{"pthread_rwlock_rdlock", ReadWriteLock, "pthread_rwlock_rdlock"},
	{"pthread_rwlock_wrlock", ReadWriteLock, ""},
	{"pthread_rwlock_timedrdlock", ReadWriteLock, "pthread_rwlock_timedrdlock"},
	{"pthread_rwlock_timedwrlock", ReadWriteLock, "pthread_rwlock_timedwrlock"},
	{"pthread_rwlock_clockrdlock", ReadWriteLock, "pthread_rwlock_clockrdlock"},
	{"pthread_rwlock_clockwrlock", ReadWriteLock, "pthread_rwlock_clockwrlock"},

	{"pthread_barrier_wait", ThreadBarrier, ""},
	{"pthread_once", Once, ""},
	{"call_once$", Once, "call_once"},
	{"cxa_guard_acquire", StaticGuard, ""},
	{"ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_until", Future, ""},
	{"ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steady", Future, ""},

	{"malloc", HeapLock, ""},
	{"int_malloc", HeapLock, ""},
	{"calloc$", HeapLock, "calloc"},
	{"realloc$", HeapLock, "realloc"},
	{"free$", HeapLock, "free"},
	{"cfree$", HeapLock, "free"},
	{"int_free", HeapLock, "free"},
	{"memalign$", HeapLock, "memalign"},
	{"mid_memalign", HeapLock, "memalign"},
	{"posix_memalign$", HeapLock, "posix_memalign"},
	{"aligned_alloc$", HeapLock, "aligned_alloc"},
	{"mallinfo", HeapLock, "mallinfo"},
	{"Znwm", HeapLock, "operator new"},
	{"Znam", HeapLock, "operator new"},
	{"ZdlPv", HeapLock, "operator delete"},
	{"ZdaPv", HeapLock, "operator delete"},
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
