#include "cli/commands.hpp"
#include "import/import.hpp"

namespace hopscope {
namespace {

int explain(const Arguments& arguments) {
  failing_severity(arguments);
  const Object assumptions = read_assumptions(arguments.all("assume"));
  if (arguments.has("output"))
    check_writable(arguments.text("output"), {arguments.operands.begin(), arguments.operands.end()});
  // Never freed: for a large result that would take a tenth of the whole time.
  static Result& result = *new Result(import_files(arguments.operands, assumptions));
  return conclude(result, arguments, Detail::findings);
}

}  // namespace

Command explain_command() {
  return {"explain",
          "FILE...",
          "Say what is wrong in results, other tools' output or CSV; - is standard input",
          1,
          SIZE_MAX,
          {kOutputOption,
           {"assume", "KEY=VALUE",
            "What the files do not say: path=shm|net, buffers=reused|fresh, ranks=N, threads=N, cache=32MiB, "
            "nic=100Gb/s, decimal=point|comma",
            true},
           kFailOnOption,
           kAllOption,
           kBriefOption},
          explain};
}

}  // namespace hopscope
