// The callbacks are built-in functions: they are quick, and no debugger or compiler sees a frame of theirs.
#include "collector/python/line_events.hpp"

#include "collector/collector.hpp"
#include "collector/python/muting.hpp"
#include "collector/python/stable_api.hpp"

namespace uvmprof::collector::python {
namespace {

// Python sets 0, 1, 2 and 5 aside for debuggers, coverage, profilers and optimisers. Hypothesis takes 3.
constexpr int kTool = 4;

// From sys.monitoring.events.
constexpr int kStart = 1 << 0;
constexpr int kResume = 1 << 1;
constexpr int kReturn = 1 << 2;
constexpr int kYield = 1 << 3;
constexpr int kLine = 1 << 5;
constexpr int kUserEvents = kResume | kReturn | kYield | kLine;

// Each is kept alive, and a program can compile code without end.
constexpr size_t kMostCodes = 1 << 15;

// The child of a fork inherits the callbacks, so what they need is no part of a Collector.
struct Monitoring {
  Object* module;
  Object* disable;
  int unwind_event;  // its number differs between versions
  int (*add_pending_call)(void* interpreter, int (*call)(void*), void* argument, int only_main_thread);
  void* (*main_interpreter)();
  void* (*first_thread)(void* interpreter);
  void* (*next_thread)(void* thread);
} monitoring;

template <typename... Values>
bool call_monitoring(const char* function, const char* format, Values... values) {
  Object* result = api.call_method(monitoring.module, function, format, kTool, values...);
  result == nullptr ? api.clear_error() : api.drop_reference(result);
  return result != nullptr;
}

// The analysis passes over these too, and over more.
bool is_library_file(std::string_view file) {
  constexpr std::array kFolders{"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3",
                                "/lib/uvmprof/"};
  return file.starts_with("<frozen ") ||
         std::ranges::any_of(kFolders, [&](const char* folder) { return file.find(folder) != file.npos; });
}

}  // namespace

// The GIL guards it. An `on_` function returns whether the event is to be switched off at that instruction.
class LineFollower {
 public:
  LineFollower(Recorder& recorder, FaultLines& lines) : recorder_(recorder), lines_(lines) {}

  // Code that runs already will report no start, and a suspended generator will only resume.
  void begin(ThreadState& thread) {
    require(call_monitoring("set_events", "ii", kStart | kResume | monitoring.unwind_event));
    for (void* state = monitoring.first_thread(monitoring.main_interpreter()); state != nullptr;
         state = monitoring.next_thread(state)) {
      read_frames_of(state, frames_);
      for (const Frame& frame : frames_) watch(static_cast<Object*>(const_cast<void*>(frame.code())));
    }
    move(thread, innermost_user_line(0));
  }

  bool on_start(ThreadState& /*thread*/, Object* code, int64_t /*instruction*/) {
    watch(code);
    return true;
  }

  bool on_resume(ThreadState& thread, Object* code, int64_t instruction) {
    Code* user = watch(code);
    return user == nullptr || enter(thread, *user, line_at(*user, instruction));
  }

  bool on_line(ThreadState& thread, Object* code, int64_t number) {
    Code* user = find(code);
    return user == nullptr || enter(thread, *user, line_numbered(*user, static_cast<uint32_t>(number)));
  }

  // The caller goes on in the middle of its line, with no event of its own.
  bool on_return(ThreadState& thread, Object* code, int64_t instruction) {
    Code* user = find(code);
    if (user == nullptr) return true;
    move(thread, innermost_user_line(1));
    return mutes(*user, line_at(*user, instruction));
  }

  bool on_unwind(ThreadState& thread, Object* code, int64_t /*instruction*/) {
    if (find(code) != nullptr) move(thread, innermost_user_line(1));
    return false;
  }

 private:
  struct Code {
    Object* object;
    record::NamedFrame names;
    std::unordered_map<uint32_t, WatchedLine> lines;
    std::unordered_map<int64_t, WatchedLine*> instructions;
    bool is_muted = false;
    LineBookmark bookmark;
  };

  // Once some of the user's code goes unseen, any line could be wrong.
  void require(bool condition) {
    if (condition || std::exchange(has_stopped_, true)) return;
    lines_.stop();
    call_monitoring("set_events", "ii", 0);
  }

  Code* find(const void* code) {
    const auto found = codes_.find(code);
    return found == codes_.end() || has_stopped_ ? nullptr : &found->second;
  }

  Code* watch(Object* code) {
    if (has_stopped_ || codes_.contains(code)) return find(code);
    const Frame frame = frame_at(code, 0);
    if (is_library_file(frame.file())) return nullptr;
    LineBookmark unused;
    codes_[new_reference(code)] = {code, name_frame(recorder_, frame, unused)};
    require(codes_.size() < kMostCodes && call_monitoring("set_local_events", "iOi", code, kUserEvents));
    return find(code);
  }

  static WatchedLine& line_numbered(Code& code, uint32_t number) {
    const auto [entry, is_new] = code.lines.try_emplace(number);
    if (is_new)
      entry->second.frame = {.function = code.names.function, .file = code.names.file, .line = number};
    return entry->second;
  }

  static WatchedLine& line_at(Code& code, int64_t instruction) {
    WatchedLine*& line = code.instructions[instruction];
    if (line == nullptr) line = &line_numbered(code, frame_at(code.object, instruction).line(code.bookmark));
    return *line;
  }

  WatchedLine* innermost_user_line(size_t skipped_frames) {
    read_frames(frames_);
    for (size_t depth = skipped_frames; depth < frames_.size(); ++depth) {
      if (Code* user = find(frames_[depth].code())) return &line_at(*user, frames_[depth].instruction());
    }
    return nullptr;
  }

  void move(ThreadState& thread, ScriptLine* line) {
    if (thread.script_position == nullptr) thread.script_position = &lines_.position_of(thread.id);
    lines_.move(*thread.script_position, line);
  }

  bool enter(ThreadState& thread, Code& code, WatchedLine& line) {
    if (muting_.is_time_to_unmute(line)) unmute();
    move(thread, &line);
    return mutes(code, line);
  }

  bool mutes(Code& code, WatchedLine& line) {
    if (!muting_.count(line)) return false;
    if (!std::exchange(code.is_muted, true)) muted_.push_back(&code);
    lines_.open_gap();
    return true;
  }

  // Not with restart_events(), which would also undo what other tools have switched off. Setting a code's own
  // events anew works only for those that are not set everywhere.
  void unmute() {
    lines_.label_new_faults();
    const int64_t start_ns = record::now_ns();
    if (std::exchange(hears_every_resume_, false))
      require(call_monitoring("set_events", "ii", kStart | monitoring.unwind_event));
    for (Code* code : std::exchange(muted_, {})) {
      code->is_muted = false;
      require(call_monitoring("set_local_events", "iOi", code->object, 0) &&
              call_monitoring("set_local_events", "iOi", code->object, kUserEvents));
    }
    lines_.close_gap();
    muting_.note_unmuted(record::now_ns() - start_ns);
  }

  Recorder& recorder_;
  FaultLines& lines_;
  Muting muting_{lines_};
  std::unordered_map<const void*, Code> codes_;  // the user's
  std::vector<Code*> muted_;
  std::vector<Frame> frames_;
  bool hears_every_resume_ = true;
  bool has_stopped_ = false;
};

namespace {

template <auto handler, bool kMayDisable = true>
Object* callback(Object* /*self*/, Object* const* values, ssize_t /*count*/, Object* /*keywords*/) {
  // The child of a fork has no follower.
  Collector* collector = recording_collector();
  LineFollower* follower = collector == nullptr ? nullptr : collector->line_events.follower();
  bool disables = follower == nullptr;
  const uint64_t number = api.to_number(values[1]);
  if (number == UINT64_MAX) {
    api.clear_error();  // an instruction with no line
  } else if (follower != nullptr) {
    guarded(collector->recorder, [&] {
      disables = (follower->*handler)(this_thread(*collector), values[0], static_cast<int64_t>(number));
    });
  }
  return new_reference(disables && kMayDisable ? monitoring.disable : api.none);
}

template <auto handler, bool kMayDisable = true>
bool listen(int event) {
  static constexpr Method kMethod{"uvmprof", callback<handler, kMayDisable>};
  return call_monitoring("register_callback", "iiN", event, api.new_function(&kMethod, nullptr, nullptr));
}

bool find_monitoring() {
  const auto attribute = [](Object* owner, const char* name) {
    return owner == nullptr ? nullptr : api.attribute(owner, name);
  };
  monitoring.module = new_reference(api.system_object("monitoring"));
  monitoring.disable = attribute(monitoring.module, "DISABLE");
  Object* unwind =
      monitoring.disable ? attribute(attribute(monitoring.module, "events"), "PY_UNWIND") : nullptr;
  if (unwind != nullptr) monitoring.unwind_event = static_cast<int>(api.to_number(unwind));
  api.clear_error();
  return unwind != nullptr;
}

}  // namespace

void LineEvents::start_soon(const uvm::Ring& ring) {
  if (ring_.exchange(&ring) != nullptr || !is_readable()) return;
  constexpr unsigned long kFirstVersion = 0x030c0000;
  const unsigned long* version = nullptr;
  int (*is_initialized)() = nullptr;
  // The public Py_AddPendingCall waits for the main thread, which may be waiting for this one.
  if (look_up(version, "Py_Version") && *version >= kFirstVersion &&
      look_up(monitoring.add_pending_call, "_PyEval_AddPendingCall") &&
      look_up(monitoring.main_interpreter, "PyInterpreterState_Main") &&
      look_up(monitoring.first_thread, "PyInterpreterState_ThreadHead") &&
      look_up(monitoring.next_thread, "PyThreadState_Next") && look_up(is_initialized, "Py_IsInitialized") &&
      is_initialized() != 0) {
    const auto call = [](void* events) {
      static_cast<LineEvents*>(events)->start();
      return 0;
    };
    monitoring.add_pending_call(monitoring.main_interpreter(), call, this, 0);
  }
}

// Registering runs the program's audit hooks, so it is done outside the guard.
void LineEvents::start() {
  const bool listens = find_api() && find_monitoring() && call_monitoring("use_tool_id", "is", "uvmprof") &&
                       listen<&LineFollower::on_start>(kStart) && listen<&LineFollower::on_resume>(kResume) &&
                       listen<&LineFollower::on_line>(kLine) && listen<&LineFollower::on_return>(kReturn) &&
                       listen<&LineFollower::on_return>(kYield) &&
                       listen<&LineFollower::on_unwind, false>(monitoring.unwind_event);
  if (!listens) return;
  with_collector([this](Collector& collector) {
    lines_.start(*ring_);
    follower_ = new LineFollower(collector.recorder, lines_);
    follower_->begin(this_thread(collector));
  });
}

}  // namespace uvmprof::collector::python
