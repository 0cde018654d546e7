#include "launch/execute.hpp"

#include "common/hostlist.hpp"
#include "launch/running.hpp"

#include <unordered_map>

namespace hopscope {
namespace {

// Each is a process here, and often an ssh connection.
constexpr size_t kMostAtOnce = 128;

// A connection for each worker, two pipes and the list of hosts.
size_t open_files_for(const Launch& launch) { return workers_of(launch) + 3; }

Listener listen_for(const std::vector<Launch>& launches, const Launcher& launcher) {
  size_t largest = 0;
  size_t all = 0;
  bool remote = false;
  for (const Launch& launch : launches) {
    largest = std::max(largest, workers_of(launch));
    all += open_files_for(launch);
    // Even a task that stays on this host may get a network namespace of its own, as in a container.
    remote |= std::ranges::any_of(launch.hosts, [](const std::string& host) { return host != "localhost"; });
  }
  return {std::max(largest, std::min(all, Listener::most_workers())), remote, launcher.channel};
}

// Hands each worker's messages to its launch.
class Switchboard {
 public:
  explicit Switchboard(std::map<size_t, Running>& running) : running_(running) {}

  void take(Listener::Connection connection, std::string message) {
    if (launch_of_.contains(connection)) {
      if (Running* launch = find(connection)) launch->take(connection, std::move(message));
      return;
    }
    const Introduction worker = decode_introduction(std::move(message));
    launch_of_[connection] = static_cast<size_t>(worker.launch);
    if (Running* launch = find(connection)) launch->welcome(connection, worker);
  }

  void lose(Listener::Connection connection) {
    if (Running* launch = find(connection)) launch->lose(connection);
    launch_of_.erase(connection);
  }

 private:
  // Null if the launch is over.
  Running* find(Listener::Connection connection) {
    const auto found = running_.find(launch_of_.at(connection));
    return found != running_.end() ? &found->second : nullptr;
  }

  std::map<size_t, Running>& running_;
  std::unordered_map<Listener::Connection, size_t> launch_of_;
};

}  // namespace

std::vector<LaunchReport> execute(const std::vector<Launch>& launches, const Launcher& launcher,
                                  double deadline_s, const RecordHandler& on_record) {
  become_supervisor();
  std::optional<Listener> listener;
  try {
    listener = listen_for(launches, launcher);
  } catch (const std::runtime_error& error) {
    return {launches.size(),
            LaunchReport{.status = Status::failed, .reason = error.what(), .was_tried = false}};
  }
  std::vector<LaunchReport> reports(launches.size());
  std::map<size_t, Running> running;
  Switchboard switchboard(running);
  const Listener::Handlers handlers{std::bind_front(&Switchboard::take, &switchboard),
                                    std::bind_front(&Switchboard::lose, &switchboard)};
  const size_t most_files = Listener::most_workers();
  const auto has_room_for = [&](const Launch& launch) {
    size_t files = open_files_for(launch);
    for (const auto& [index, other] : running) files += open_files_for(launches[index]);
    return running.empty() || (running.size() < kMostAtOnce && files <= most_files);
  };
  for (size_t next = 0; next < launches.size() || !running.empty();) {
    for (; next < launches.size() && has_room_for(launches[next]); ++next)
      running.try_emplace(next, next, launches[next], launcher, deadline_s, *listener, on_record);
    std::vector<int> descriptors{listener->descriptor()};
    for (const auto& [index, launch] : running) descriptors.push_back(launch.descriptor());
    wait_for_news(descriptors, 0.1);
    listener->step(handlers);
    for (auto launch = running.begin(); launch != running.end();) {
      const bool is_over = launch->second.step();
      if (is_over) reports[launch->first] = launch->second.finish();
      launch = is_over ? running.erase(launch) : std::next(launch);
    }
  }
  kill_descendants();
  return reports;
}

}  // namespace hopscope
