// A program that embeds Python keeps the GIL after Py_Initialize, and joins a thread that needs it.
#include <Python.h>
#include <pthread.h>

static void *run_script(void *unused) {
  PyGILState_STATE state = PyGILState_Ensure();  // wants
  PyRun_SimpleString("pass");
  PyGILState_Release(state);
  return unused;
}

int main(void) {
  Py_Initialize();
  pthread_t thread;
  pthread_create(&thread, NULL, run_script, NULL);
  printf("ready 0 %d\n", getpid());
  fflush(stdout);
  pthread_join(thread, NULL);  // joins
  return Py_FinalizeEx();
}
