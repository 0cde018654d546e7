#include "cli/commands.hpp"
#include "import/import.hpp"

namespace hopscope {
namespace {

int explain(const Arguments& arguments) {
  failing_severity(arguments);
  const Object assumptions = read_assumptions(arguments.all("assume"));
  check_output(arguments, {arguments.operands.begin(), arguments.operands.end()});
  Result& result = keep_until_exit(import_files(arguments.operands, assumptions));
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
            "element=8B, nic=100Gb/s, decimal=point|comma",
            true},
           kFailOnOption,
           kAllOption,
           kBriefOption},
          explain};
}

}  // namespace hopscope
