// Prints what rank 0's process looks like after some collectives, to be compared between runs.
#include <dlfcn.h>
#include <mpi.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

// By library and offset, because addresses change from run to run.
void print_handlers() {
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    char* const handler = reinterpret_cast<char*>(action.sa_handler);
    Dl_info home{.dli_fname = "none"};
    dladdr(handler, &home);
    std::cout << "signal " << signal << ' ' << home.dli_fname << ' '
              << handler - static_cast<char*>(home.dli_fbase) << '\n';
  }
}

void print_resources() {
  int sockets = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (entry.is_socket()) ++sockets;
  }
  std::cout << "sockets " << sockets << '\n';
  std::cout << "libfabric " << (dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr)
            << '\n';
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmRSS:"))
      std::cout << "resident_kib " << std::stol(line.substr(6)) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  std::vector<int> data(100'000);
  MPI_Bcast(data.data(), static_cast<int>(data.size()), MPI_INT, 0, MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    print_handlers();
    print_resources();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
