#include "cli/commands.hpp"
#include "import/import.hpp"
#include "report/comparison_text.hpp"
#include "report/html.hpp"

#include <future>

namespace hopscope {
namespace {

int compare_files(const Arguments& arguments) {
  const double tolerance =
      parse_toml_value("tolerance", arguments.has("tolerance") ? arguments.text("tolerance") : "10%",
                       "--tolerance")
          .fraction();
  if (arguments.operands == Strings{"-", "-"}) refuse("only one side can come from standard input");
  if (arguments.has("output")) {
    if (!lower(arguments.text("output")).ends_with(".html")) refuse("compare writes HTML: -o OUT.html");
    check_writable(arguments.text("output"), {arguments.operands.begin(), arguments.operands.end()});
  }
  auto earlier = std::async(std::launch::async, import_files, Strings{arguments.operands[0]}, Object{});
  Result& after = keep_until_exit(import_files({arguments.operands[1]}, {}));
  analyse(after);
  const Result& before = keep_until_exit(earlier.get());
  const Comparison comparison = compare(before, after, tolerance);
  if (arguments.has("output"))
    write_file(arguments.text("output"),
               [&](std::ostream& out) { write_comparison_html(out, before, after, comparison); });
  const Console console(stdout);
  print_comparison(console, comparison, arguments.has("all"));

  // A run that broke is worse than one that slowed down, and leaves no point to show it.
  const Judgement judgement = judge(after);
  if (judgement.outcome != Outcome::healthy)
    console.paragraph("After: ", verdict_line(after, judgement), Style::red);
  if (comparison.count(Shift::slower) > 0) return static_cast<int>(Outcome::at_fault);
  if (judgement.outcome != Outcome::healthy) return static_cast<int>(judgement.outcome);
  return static_cast<int>(comparison.count(Shift::inconclusive) == comparison.points.size()
                              ? Outcome::no_verdict
                              : Outcome::healthy);
}

}  // namespace

Command compare_command() {
  return {"compare",
          "BEFORE.json AFTER.json",
          "Say which points got slower or faster; a regression exits with 1",
          2,
          2,
          {{"output,o", "OUT.html", "Also write a page with the curves overlaid"},
           {"tolerance", "PERCENT", "Changes up to this count as the same (default: 10%)"},
           {"all", nullptr, "Show every point"}},
          compare_files};
}

}  // namespace hopscope
