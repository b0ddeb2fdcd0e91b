/* The instruction by which a loop tells the processor that it only waits. */
#ifdef __x86_64__
#define relax() __builtin_ia32_pause()
#else
#define relax() __asm__ volatile("yield")
#endif
