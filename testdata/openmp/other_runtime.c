/* Stands for an OpenMP runtime that rankscope does not know. */
int omp_get_thread_num(void) { return 0; }
int omp_get_level(void) { return 0; }
