#include "cli/arguments.hpp"

#include "common/error.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include <iostream>

namespace hopscope {

std::optional<Arguments> parse_arguments(const Command& command, const Strings& words) {
  namespace po = boost::program_options;
  po::options_description described("Options", 100);
  Strings names;
  Strings repeatable;
  for (const Option& option : command.options) {
    if (option.value == nullptr) described.add_options()(option.name, option.help);
    if (option.value != nullptr)
      described.add_options()(option.name, po::value<std::string>()->value_name(option.value), option.help);
    names.push_back("--" + split(option.name, ",").front());
    if (option.repeats) repeatable.push_back(names.back());
  }
  described.add_options()("help,h", "Show this help");
  const std::string usage = fmt::format("Usage: hopscope {} {} [options]", command.name, command.operands);

  Arguments arguments;
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    for (const po::option& parsed :
         po::command_line_parser(words).options(described).style(style).run().options) {
      const std::string& name = parsed.string_key;
      if (arguments.has(name) && !has(repeatable, "--" + name)) refuse("--{} is given twice", name);
      (name.empty() ? arguments.operands : arguments.options[name])
          .push_back(parsed.value.empty() ? "" : parsed.value.front());
    }
  } catch (const po::unknown_option& error) {
    refuse("unknown option '{}'{}", error.get_option_name(), suggest(error.get_option_name(), names));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  if (arguments.has("help")) {
    std::cout << usage << "\n\n" << command.summary << ".\n\n" << described;
    return std::nullopt;
  }
  if (arguments.operands.size() < command.least_operands)
    refuse("too few arguments\n{}\n{}.", usage, command.summary);
  if (arguments.operands.size() > command.most_operands)
    refuse("unexpected argument '{}'\n{}", arguments.operands[command.most_operands], usage);
  return arguments;
}

}  // namespace hopscope
