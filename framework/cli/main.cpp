#include "cli/commands.hpp"

namespace hopscope {
namespace {

int dispatch(const Strings& words) {
  const std::vector<Command> commands{run_command(), explain_command(), report_command(), compare_command(),
                                      plugins_command()};
  const std::string name = words.empty() ? "" : words.front();
  Strings names;
  std::vector<Strings> rows;
  for (const Command& command : commands) {
    if (name == command.name) {
      const auto arguments = parse_arguments(command, {words.begin() + 1, words.end()});
      return arguments ? command.run(*arguments) : 0;
    }
    names.emplace_back(command.name);
    rows.push_back({fmt::format("{} {}", command.name, command.operands), command.summary});
  }
  if (name == "--version") {
    Console(stdout).line("hopscope " HOPSCOPE_VERSION);
    return 0;
  }
  if (!has({"", "--help", "-h", "help"}, name)) refuse("unknown command '{}'{}", name, suggest(name, names));
  const Console console(name.empty() ? stderr : stdout);
  console.line("Usage: hopscope COMMAND [options]");
  console.table(rows, 0, 2);
  console.line("hopscope COMMAND --help shows the options.");
  console.line(
      "Exit status: 0 nothing critical, 1 the machine is at fault, 2 bad usage or input, 3 no verdict.");
  return name.empty() ? 2 : 0;
}

int complain(const std::exception& error, int status) {
  const std::string message = std::string("hopscope: ") + error.what();
  for (size_t start = 0, end = 0; start < message.size(); start = end + 1) {
    end = std::min(message.find('\n', start), message.size());
    Console(stderr).line(std::string_view(message).substr(start, std::min<size_t>(end - start, 1000)));
  }
  return status;
}

}  // namespace
}  // namespace hopscope

int main(int argc, char** argv) {
  try {
    return hopscope::dispatch({argv + 1, argv + argc});
  } catch (const hopscope::InputError& error) {
    return hopscope::complain(error, 2);
  } catch (const std::exception& error) {
    return hopscope::complain(error, 3);
  }
}
