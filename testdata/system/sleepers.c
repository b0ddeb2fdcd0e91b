/* Each thread sleeps in the kernel in a way of its own. A call that returns prints "returned NAME". */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "../hangs/ready.h"

static char buffer[1 << 22];

/* A way first prepares, alone in the process, so that no other way's child inherits what it opens. */
static pthread_barrier_t turn;

static void prepared(void) { pthread_barrier_wait(&turn); }

/* Starts a child that keeps only one descriptor, and returns once it has run a step on that. */
static pid_t child_with(const char *name, int kept, void (*step)(int)) {
  int done[2];
  pipe(done);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, name);
    if (step)
      step(kept);
    for (int fd = 0; fd < 256; fd++)
      if (fd != kept && fd != done[1])
        close(fd);
    close(done[1]);
    for (;;)
      pause();
  }
  close(done[1]);
  read(done[0], buffer, 1);
  close(done[0]);
  return child;
}

static void give_away(const char *name, int fd, void (*step)(int)) {
  child_with(name, fd, step);
  close(fd);
}

enum { READ_END, WRITE_END };

static int pipe_end(int end, const char *peer) {
  int ends[2];
  pipe(ends);
  give_away(peer, ends[1 - end], NULL);
  return ends[end];
}

static int create(const char *path) { return open(path, O_CREAT | O_RDWR, 0600); }

static void read_pipe(void) {
  int fd = pipe_end(READ_END, "writer");
  prepared();
  read(fd, buffer, 1);
}

static void read_own_pipe(void) {
  int ends[2];
  pipe(ends);
  prepared();
  readv(ends[READ_END], &(struct iovec){buffer, 1}, 1);
}

static void write_much(void) {
  int fd = pipe_end(WRITE_END, "reader");
  prepared();
  write(fd, buffer, sizeof buffer);
}

__attribute__((noinline)) static void send_file(void) {
  int fd = pipe_end(WRITE_END, "reader");
  int file = create("data");
  ftruncate(file, sizeof buffer);
  prepared();
  while (sendfile(fd, file, NULL, sizeof buffer) > 0) {
  }
}

static void open_fifo(void) {
  mkdir("folder", 0700);
  mkfifo("folder/fifo", 0600);
  int folder = open("folder", O_DIRECTORY);
  prepared();
  openat(folder, "fifo", O_WRONLY);
}

static void open_odd_name(void) {
  mkfifo("odd\033[2J\nname", 0600);
  prepared();
  open("odd\033[2J\nname", O_RDONLY);
}

static void read_fifo(void) {
  mkfifo("fed", 0600);
  int both = open("fed", O_RDWR);
  int fd = open("fed", O_RDONLY);
  give_away("feeder", both, NULL);
  mkdir("other", 0700);
  mkfifo("other/fed", 0600);
  give_away("namesake", open("other/fed", O_RDWR), NULL);
  prepared();
  read(fd, buffer, 1);
}

static void read_terminal(void) {
  int master, terminal;
  openpty(&master, &terminal, NULL, NULL, NULL);
  prepared();
  read(terminal, buffer, 1);
}

static void read_input(void) {
  prepared();
  getchar();
}

static void poll_pipes(void) {
  int one = pipe_end(READ_END, "one");
  int two = pipe_end(READ_END, "two");
  struct pollfd set[] = {{-1, POLLIN, 0}, {one, POLLIN, 0}, {two, POLLIN, 0}};
  prepared();
  poll(set, 3, -1);
}

static void select_timed(void) {
  int fd = pipe_end(READ_END, "writer");
  fd_set set;
  FD_ZERO(&set);
  FD_SET(fd, &set);
  prepared();
  select(fd + 1, &set, NULL, NULL, &(struct timeval){3600, 0});
}

static void epoll_set(void) {
  int set = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0), &event);
  epoll_ctl(set, EPOLL_CTL_ADD, pipe_end(READ_END, "writer"), &event);
  prepared();
  while (epoll_wait(set, &event, 1, -1) < 0) {
  }
}

static int bound(int type, struct sockaddr_in *address) {
  int fd = socket(AF_INET, type, 0);
  socklen_t size = sizeof *address;
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  bind(fd, (struct sockaddr *)address, size);
  getsockname(fd, (struct sockaddr *)address, &size);
  listen(fd, 0);
  return fd;
}

static int connected(struct sockaddr_in *address) {
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  connect(fd, (struct sockaddr *)address, sizeof *address);
  return fd;
}

static int connection_to(const char *peer) {
  struct sockaddr_in address;
  int listener = bound(SOCK_STREAM, &address);
  int fd = connected(&address);
  give_away(peer, accept(listener, NULL, NULL), NULL);
  close(listener);
  return fd;
}

static void receive_tcp(void) {
  int fd = connection_to("server");
  prepared();
  recv(fd, buffer, 1, 0);
}

static void receive_timed(void) {
  int fd = connection_to("server");
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3600, 0}, sizeof(struct timeval));
  prepared();
  while (recv(fd, buffer, 1, 0) < 0) {
  }
}

static void receive_udp(void) {
  struct sockaddr_in address;
  int fd = bound(SOCK_DGRAM, &address);
  prepared();
  recv(fd, buffer, 1, 0);
}

static void accept_tcp(void) {
  struct sockaddr_in address;
  int listener = bound(SOCK_STREAM, &address);
  prepared();
  accept(listener, NULL, NULL);
}

/* The first connection fills the listener's queue. */
static void connect_tcp(void) {
  struct sockaddr_in address;
  give_away("deaf", bound(SOCK_STREAM, &address), NULL);
  connected(&address);
  prepared();
  connected(&address);
}

static void receive_unix(void) {
  struct sockaddr_un address = {AF_UNIX, "service"};
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  bind(listener, (struct sockaddr *)&address, sizeof address);
  listen(listener, 1);
  int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  connect(fd, (struct sockaddr *)&address, sizeof address);
  give_away("server", accept(listener, NULL, NULL), NULL);
  prepared();
  read(fd, buffer, 1);
}

static void send_much(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  give_away("reader", ends[1], NULL);
  prepared();
  send(ends[0], buffer, sizeof buffer, 0);
}

/* This process takes the lock, so /proc/locks names it, but only its child has it. */
static void flock_passed_on(void) {
  int taken = create("passed");
  flock(taken, LOCK_EX);
  give_away("heir", taken, NULL);
  give_away("bystander", create("passed"), NULL);
  int fd = create("passed");
  prepared();
  flock(fd, LOCK_SH);
}

static void flock_own(void) {
  flock(create("own"), LOCK_EX);
  int fd = create("own");
  prepared();
  flock(fd, LOCK_EX);
}

static void lock_start(int fd) { lockf(fd, F_LOCK, 10); }

static void lock_middle(int fd) {
  lseek(fd, 10, SEEK_SET);
  lockf(fd, F_LOCK, 10);
}

static void lock_range(void) {
  give_away("start", create("ranges"), lock_start);
  give_away("middle", create("ranges"), lock_middle);
  int fd = create("ranges");
  prepared();
  lock_middle(fd);
}

static void share_whole_file(int fd) { fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}); }

static void lock_open_file(void) {
  give_away("one", create("shared"), share_whole_file);
  give_away("two", create("shared"), share_whole_file);
  int fd = create("shared");
  prepared();
  fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
}

static void wait_for_one(void) {
  pid_t child = child_with("awaited", -1, NULL);
  prepared();
  waitpid(child, NULL, 0);
}

static void wait_for_any(void) {
  prepared();
  waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED);
}

static void poll_child(void) {
  struct pollfd child = {syscall(SYS_pidfd_open, child_with("watched", -1, NULL), 0), POLLIN, 0};
  prepared();
  ppoll(&child, 1, NULL, NULL);
}

static void wait_for_signal(void) {
  prepared();
  pause();
}

static void sleep_long(void) {
  prepared();
  long_work();
}

/* These three outlive the process, unless it has an IPC namespace of its own. */
__attribute__((noinline)) static void lower_semaphore(void) {
  int set = semget(IPC_PRIVATE, 1, 0600);
  prepared();
  semop(set, &(struct sembuf){.sem_op = -1}, 1);
}

static void receive_system_v(void) {
  int queue = msgget(IPC_PRIVATE, 0600);
  prepared();
  msgrcv(queue, buffer, 1, 0, 0);
}

static void receive_posix(void) {
  mqd_t queue = mq_open("/orders", O_CREAT | O_RDWR, 0600, NULL);
  prepared();
  mq_receive(queue, buffer, sizeof buffer, NULL);
}

struct way {
  const char *name;
  void (*sleep)(void);
};

/* These two are not stopped, and on arm64 only a direct call then shows where they are. */
static void go_to_send(void) { send_file(); }
static void go_to_lower(void) { lower_semaphore(); }

#define WAY(function) {#function, function}

static struct way ways[] = {
    WAY(read_pipe),       WAY(read_own_pipe), WAY(write_much),      WAY(go_to_send),      WAY(open_fifo),
    WAY(open_odd_name),   WAY(read_fifo),     WAY(read_terminal),   WAY(read_input),      WAY(poll_pipes),
    WAY(select_timed),    WAY(epoll_set),     WAY(receive_tcp),     WAY(receive_timed),   WAY(receive_udp),
    WAY(accept_tcp),      WAY(connect_tcp),   WAY(receive_unix),    WAY(send_much),       WAY(flock_passed_on),
    WAY(flock_own),       WAY(lock_range),    WAY(lock_open_file),  WAY(wait_for_one),    WAY(wait_for_any),
    WAY(poll_child),      WAY(sleep_long),    WAY(wait_for_signal), WAY(go_to_lower),     WAY(receive_system_v),
    WAY(receive_posix),
};

static void *follow(void *argument) {
  struct way *way = argument;
  way->sleep();
  dprintf(1, "returned %s\n", way->name);
  return NULL;
}

int main(void) {
  pthread_barrier_init(&turn, NULL, 2);
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, follow, &ways[i]);
    pthread_barrier_wait(&turn);
  }
  ready(0);
  long_work();
}
