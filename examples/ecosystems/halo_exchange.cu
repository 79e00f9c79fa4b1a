// MPI ranks exchange halos straight from managed arrays. An MPI that is not CUDA-aware copies them on the
// host, so every step pulls pages off the GPU. With the argument "fixed" they go through host buffers.
#include <mpi.h>

#include <vector>

#include "device.cuh"
#include "managed.hpp"

constexpr int row_cells = 512;
constexpr size_t row_bytes = row_cells * sizeof(float);
constexpr size_t cells = 4096 * row_cells;  // the first row is the halo
constexpr int steps = 10;

__global__ void advance(float* field) {
  for (size_t i = row_cells + thread_index(); i < cells; i += thread_count())
    field[i] = field[i % row_cells] + 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool fixed = wants_fixed(argc, argv, 1);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;

  float* field;
  guarded_malloc_managed(&field, cells * sizeof(float));
  check(cudaMemset(field, 0, cells * sizeof(float)));
  float* last_row = field + cells - row_cells;
  std::vector<float> staging(2 * row_cells);
  float* outgoing = fixed ? &staging[0] : last_row;
  float* incoming = fixed ? &staging[row_cells] : field;

  for (int step = 0; step < steps; ++step) {
    advance<<<256, 256>>>(field);
    synchronize();
    if (fixed) check(cudaMemcpy(outgoing, last_row, row_bytes, cudaMemcpyDefault));
    MPI_Sendrecv(outgoing, row_cells, MPI_FLOAT, next, 0, incoming, row_cells, MPI_FLOAT, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (fixed) check(cudaMemcpy(field, incoming, row_bytes, cudaMemcpyDefault));
  }

  expect(incoming[0] == steps);
  guarded_free(field);
  MPI_Finalize();
}
