#include "cli/commands.hpp"
#include "import/import.hpp"
#include "report/csv.hpp"
#include "report/html.hpp"

namespace hopscope {
namespace {

int report(const Arguments& arguments) {
  const Path output = arguments.text("output");
  const std::string format = lower(output.extension().string());
  if (!has({".html", ".htm", ".csv"}, format))
    refuse("a report is HTML or CSV: give -o OUT.html or -o OUT.csv");
  check_writable(output, {arguments.operands.begin(), arguments.operands.end()});
  Result& result = keep_until_exit(import_files(arguments.operands, {}));
  analyse(result);
  const Judgement judgement = judge(result);
  write_file(output, [&](std::ostream& out) {
    format == ".csv" ? write_csv(out, result) : write_html(out, result, judgement);
  });
  return 0;
}

}  // namespace

Command report_command() {
  return {"report", "RESULT.json...", "Write a result as one HTML page or as CSV",
          1,        SIZE_MAX,         {{"output,o", "OUT.html|OUT.csv", "Write the report here"}},
          report};
}

}  // namespace hopscope
