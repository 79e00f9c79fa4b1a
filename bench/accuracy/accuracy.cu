// A seeded GPU program whose truth needs no timestamps: in each round, only one launch touches a given page.
// It writes one JSON line per launch, and bench/score.py holds a profile against them. A round begins with a
// launch of mark_round, and within a round every launch has a block size of its own.
#include <cerrno>
#include <thread>

#include "kernels.cuh"
#include "memory.hpp"

namespace {

constexpr unsigned stream_count = 4;

enum class Passing { pointer, offset, decoy, table, mixed };

// Back to back, the launches share one stream and do not wait, so that each ends as the next begins.
enum class Pace { overlapping, back_to_back };

struct Class {
  Layout layout;
  Passing passing;
  Pace pace;
};

template <Layout L, Passing P, Pace Speed = Pace::overlapping>
Class make_class() {
  return {L, P, Speed};
}

struct Launch {
  Region region;
  int* decoy;
  unsigned slot;
  unsigned lane;
  unsigned blocks;
  bool second_kernel;
  Passing passing;
  Work work;

  unsigned threads() const { return 32 * (slot + 1); }
};

// How a round's launches reach the GPU. A lane is the launches of one stream, or of one branch of a graph.
enum class Submission { one_by_one, one_thread, thread_per_lane, graph_per_lane, one_graph };

class Generator {
 public:
  Generator(Class kind, uint32_t seed, std::FILE* truth)
      : passing_(kind.passing),
        pace_(kind.pace),
        random_(seed),
        memory_(kind.layout, random_),
        truth_(truth) {
    preload(by_pointer, by_struct, by_offset, decoy_first, decoy_last, by_table);
    check(cudaMalloc(&table_, most_launches_per_round * sizeof(int*)));
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    for (unsigned index = 0; index < stream_count; ++index) {
      streams_[index] = new_stream();
      mark_stream<<<1, index + 1, 0, streams_[index]>>>();
    }
    synchronize();
  }

  void run_round(unsigned round) {
    mark_round<<<1, 1>>>();
    const Submission submission = plan();
    prepare();
    submit(submission);
    synchronize();
    for (const Launch& launch : launches_) {
      for (size_t i = 0; i < launch.work.ints; i += ints_per_page) expect(launch.region.data[i] == 1);
      write_truth(round, launch, submission == Submission::one_graph ? 0 : launch.lane);
    }
    for (const cudaGraphExec_t graph : graphs_) check(cudaGraphExecDestroy(graph));
    graphs_.clear();
    pause();
  }

 private:
  // Keeps faults well clear of round boundaries, and pages from moving fast enough for the driver to pin
  // them.
  static void pause() { std::this_thread::sleep_for(std::chrono::microseconds(700)); }

  Submission plan() {
    const std::vector<Region> regions = memory_.next_round(random_.between(3, most_launches_per_round));
    lanes_ = pace_ == Pace::back_to_back || random_.percent(12) ? 1 : random_.between(2, stream_count);
    launches_.clear();
    for (const Region& region : regions) {
      const unsigned slot = launches_.size();
      Launch launch{region, regions[(slot + random_.between(1, regions.size() - 1)) % regions.size()].data,
                    slot};
      launch.lane = slot < lanes_ ? slot : random_.between(0, lanes_ - 1);
      launch.blocks = random_.between(1, 4);
      launch.second_kernel = random_.percent(35);
      launch.work.ints = region.bytes / sizeof(int);
      launch.work.stride = random_.percent(50) ? ints_per_page : 32;
      launch.work.wait_us = pace_ == Pace::back_to_back || random_.percent(60) ? 0 : random_.between(1, 300);
      launch.passing = passing_ == Passing::mixed ? static_cast<Passing>(random_.between(0, 3)) : passing_;
      launches_.push_back(launch);
    }
    lanes_ = std::min<unsigned>(lanes_, launches_.size());
    if (random_.percent(10)) return Submission::one_by_one;
    if (random_.percent(40)) return Submission::one_thread;
    if (random_.percent(45)) return Submission::thread_per_lane;
    return random_.percent(50) ? Submission::graph_per_lane : Submission::one_graph;
  }

  // Brings every page to the host, so that each launch has to fault.
  void prepare() {
    int* pointers[most_launches_per_round] = {};
    for (const Launch& launch : launches_) {
      for (size_t i = 0; i < launch.work.ints; i += ints_per_page) launch.region.data[i] = 0;
      pointers[launch.slot] = launch.region.data;
    }
    if (passing_ == Passing::table || passing_ == Passing::mixed)
      check(cudaMemcpy(table_, pointers, sizeof pointers, cudaMemcpyHostToDevice));
    synchronize();
    pause();
  }

  void start(const Launch& launch) const {
    const cudaLaunchConfig_t config{launch.blocks, launch.threads(), 0, streams_[launch.lane], nullptr, 0};
    const auto call = [&](auto* kernel, auto... arguments) {
      check(cudaLaunchKernelEx(&config, kernel, arguments...));
    };
    int* data = launch.region.data;
    int* base = launch.region.allocation.data;
    switch (launch.passing) {
      case Passing::pointer:
        return launch.second_kernel ? call(by_struct, Job{launch.work, data})
                                    : call(by_pointer, data, launch.work);
      case Passing::offset: return call(by_offset, base, static_cast<size_t>(data - base), launch.work);
      case Passing::decoy:
        return launch.second_kernel ? call(decoy_first, launch.decoy, data, launch.work)
                                    : call(decoy_last, data, launch.decoy, launch.work);
      default: return call(by_table, table_, launch.slot, launch.work);
    }
  }

  void start_lane(unsigned lane) const {
    for (const Launch& launch : launches_) {
      if (launch.lane == lane) start(launch);
    }
  }

  void order(unsigned earlier_lane, unsigned later_lane) const {
    check(cudaEventRecord(event_, streams_[earlier_lane]));
    check(cudaStreamWaitEvent(streams_[later_lane], event_));
  }

  // A graph with one branch for each lane from `first` up to `end`.
  void capture(unsigned first, unsigned end) {
    check(cudaStreamBeginCapture(streams_[first], cudaStreamCaptureModeGlobal));
    for (unsigned lane = first + 1; lane < end; ++lane) order(first, lane);
    for (unsigned lane = first; lane < end; ++lane) start_lane(lane);
    for (unsigned lane = first + 1; lane < end; ++lane) order(lane, first);
    cudaGraph_t graph;
    check(cudaStreamEndCapture(streams_[first], &graph));
    check(cudaGraphInstantiateWithFlags(&graphs_.emplace_back(), graph, 0));
    check(cudaGraphDestroy(graph));
  }

  void submit(Submission submission) {
    std::vector<std::thread> threads;
    switch (submission) {
      case Submission::one_by_one:
      case Submission::one_thread:
        for (const Launch& launch : launches_) {
          start(launch);
          if (submission == Submission::one_by_one) check(cudaStreamSynchronize(streams_[launch.lane]));
        }
        break;
      case Submission::thread_per_lane:
        for (unsigned lane = 0; lane < lanes_; ++lane)
          threads.emplace_back([this, lane] { start_lane(lane); });
        break;
      case Submission::graph_per_lane:
        for (unsigned lane = 0; lane < lanes_; ++lane) capture(lane, lane + 1);
        break;
      case Submission::one_graph: capture(0, lanes_); break;
    }
    for (size_t lane = 0; lane < graphs_.size(); ++lane)
      check(cudaGraphLaunch(graphs_[lane], streams_[lane]));
    for (std::thread& thread : threads) thread.join();
  }

  void write_truth(unsigned round, const Launch& launch, unsigned stream) const {
    const Region& region = launch.region;
    std::fprintf(truth_, R"({"round": %u, "block_x": %u, "stream": %u, "address": %zu, "bytes": %zu, )",
                 round, launch.threads(), stream, reinterpret_cast<size_t>(region.data), region.bytes);
    std::fprintf(truth_, "\"allocation_address\": %zu, \"allocation_nth\": %d}\n",
                 reinterpret_cast<size_t>(region.allocation.data), region.allocation.nth);
  }

  Passing passing_;
  Pace pace_;
  Random random_;
  Memory memory_;
  std::FILE* truth_;
  int** table_;
  cudaEvent_t event_;
  cudaStream_t streams_[stream_count];
  unsigned lanes_ = 0;
  std::vector<Launch> launches_;
  std::vector<cudaGraphExec_t> graphs_;
};

constexpr const char* usage = "NAME SEED TRUTH_FILE [ROUNDS]";

uint32_t parse_number(const char* text, uint32_t largest) {
  char* rest = nullptr;
  const unsigned long value = std::strtoul(text, &rest, 10);
  if (rest != text && *rest == '\0' && value <= largest) return value;
  std::fprintf(stderr, "accuracy: \"%s\" is not a number from 0 to %u\n", text, largest);
  std::exit(2);
}

}  // namespace

int main(int argc, char** argv) {
  const Class kind = choose<Class()>(
      argc == 4 || argc == 5 ? argc : 1, argv, usage,
      {{"disjoint", make_class<Layout::separate_buffers, Passing::pointer>},
       {"parts", make_class<Layout::parts_of_a_buffer, Passing::pointer>},
       {"pool", make_class<Layout::blocks_of_a_pool, Passing::offset>},
       {"shared-page", make_class<Layout::shared_pages, Passing::pointer>},
       {"decoy", make_class<Layout::separate_buffers, Passing::decoy>},
       {"table", make_class<Layout::separate_buffers, Passing::table>},
       {"mixed", make_class<Layout::separate_buffers, Passing::mixed>},
       {"short", make_class<Layout::blocks_of_a_pool, Passing::offset, Pace::back_to_back>}})();
  const uint32_t seed = parse_number(argv[2], UINT32_MAX);
  // A launch on a shared page raises one fault at most, so that class needs more rounds.
  const uint32_t usual_rounds = kind.layout == Layout::shared_pages ? 200 : 50;
  const uint32_t rounds = argc > 4 ? parse_number(argv[4], 10'000) : usual_rounds;
  std::FILE* truth = std::fopen(argv[3], "wx");
  if (!truth) {
    std::fprintf(stderr, "accuracy: cannot create %s: %s\n", argv[3], std::strerror(errno));
    return 2;
  }
  std::fprintf(truth, "{\"class\": \"%s\", \"seed\": %u}\n", argv[1], seed);
  Generator generator(kind, seed, truth);
  for (unsigned round = 0; round < rounds; ++round) generator.run_round(round);
  return std::fclose(truth) == 0 ? 0 : 1;
}
