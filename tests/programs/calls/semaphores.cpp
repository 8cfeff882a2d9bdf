#include "check.hpp"

#include <sys/sem.h>

namespace calls {
namespace {

int add_to(int set, unsigned short index, short amount, short flags = 0) {
  sembuf operation = {index, amount, flags};
  return semop(set, &operation, 1);
}

}  // namespace

CHECK(semaphores, change_together_or_not_at_all) {
  SHOW(semget(IPC_PRIVATE, 0, 0600));
  const int set = semget(IPC_PRIVATE, 2, 0600);
  SHOW(semctl(set, 0, SETVAL, 2));
  SHOW(semctl(set, 0, SETVAL, 40'000));
  SHOW(semctl(set, 2, GETVAL));
  sembuf both[] = {{0, -1, 0}, {1, -1, IPC_NOWAIT}};
  SHOW(semop(set, both, 2));
  SHOW(semctl(set, 0, GETVAL));
  SHOW(add_to(set, 1, 1));
  SHOW(semop(set, both, 2));
  unsigned short values[2] = {};
  SHOW(semctl(set, 0, GETALL, values) == 0 && values[0] == 1 && values[1] == 0);
  SHOW(semctl(set, 1, GETPID) == getpid());
  SHOW(add_to(set, 2, 1));
  SHOW(semctl(set, 0, IPC_RMID));
  SHOW(add_to(set, 0, 1));
}

CHECK(semaphores, waiting) {
  const int set = semget(IPC_PRIVATE, 1, 0600);
  sembuf down = {0, -1, 0};
  const timespec moment = {0, 1'000'000};
  SHOW(semtimedop(set, &down, 1, &moment));
  {
    const Interruptions interruptions(SA_RESTART);
    SHOW(add_to(set, 0, -1));
  }
  const pid_t child = in_child([&] {
    nap();
    add_to(set, 0, 1);
  });
  SHOW(add_to(set, 0, -1));
  SHOW(outcome(child));
  SHOW(outcome(in_child([&] { add_to(set, 0, 3, SEM_UNDO); })));
  SHOW(semctl(set, 0, GETVAL));
  semctl(set, 0, IPC_RMID);
}

}  // namespace calls
