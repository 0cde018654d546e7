#include "launch/execute.hpp"

#include "common/hostlist.hpp"
#include "launch/running.hpp"

#include <unordered_map>

namespace hopscope {
namespace {

// Each is a process and a few open files here, and often an ssh connection.
constexpr size_t kMostAtOnce = 128;

Listener listen_for(const std::vector<Launch>& launches, const Launcher& launcher) {
  size_t most_ranks = 0;
  bool remote = false;
  for (const Launch& launch : launches) {
    const bool is_simulated = !launch.job.network_model.empty();
    most_ranks = std::max(most_ranks, is_simulated ? 1 : static_cast<size_t>(launch.job.ranks));
    // Even a task that stays on this host may get a network namespace of its own, as in a container.
    remote |= std::ranges::any_of(launch.hosts, [](const std::string& host) { return host != "localhost"; });
  }
  return {most_ranks * std::min(launches.size(), kMostAtOnce), remote, launcher.channel};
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
    return {launches.size(), LaunchReport{.status = Status::failed, .reason = error.what()}};
  }
  std::vector<LaunchReport> reports(launches.size());
  std::map<size_t, Running> running;
  Switchboard switchboard(running);
  const Listener::Handlers handlers{std::bind_front(&Switchboard::take, &switchboard),
                                    std::bind_front(&Switchboard::lose, &switchboard)};
  for (size_t next = 0; next < launches.size() || !running.empty();) {
    for (; next < launches.size() && running.size() < kMostAtOnce; ++next)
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
