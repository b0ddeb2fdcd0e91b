// Ranks 0 and 1 poll for the next rank through a class, with a time limit and a growing sleep. Rank 2 is held up.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "ready.h"

using namespace std::chrono;

class Mailbox {
 public:
  void expect(int source) {
    requests.emplace_back();
    MPI_Irecv(&word, 1, MPI_INT, source, 7, MPI_COMM_WORLD, &requests.back());
  }

  bool is_full() {
    int done;
    MPI_Testall(requests.size(), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done;
  }

 private:
  std::vector<MPI_Request> requests;
  int word;
};

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 2) long_work();

  Mailbox mailbox;
  mailbox.expect(rank + 1);
  auto limit = steady_clock::now() + hours(1);
  microseconds pause(1);
  while (!mailbox.is_full() && steady_clock::now() < limit) {
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, microseconds(20000));
  }
  MPI_Abort(MPI_COMM_WORLD, 0);
}
