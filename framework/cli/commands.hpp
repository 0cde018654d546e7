#pragma once

#include "cli/arguments.hpp"
#include "config/catalog.hpp"
#include "config/site.hpp"
#include "report/terminal.hpp"

namespace hopscope {

Command run_command();
Command explain_command();
Command report_command();
Command compare_command();
Command plugins_command();

// Options that several commands share, and what they do.
constexpr Option kOutputOption{"output,o", "RESULT.json", "Write the result here"};
constexpr Option kSiteOption{"site", "FILE",
                             "The site file (default: $HOPSCOPE_SITE, then /etc/hopscope/site.toml)"};
constexpr Option kPluginDirOption{"plugin-dir", "DIR", "Look for plugins here too", true};
constexpr Option kFailOnOption{"fail-on", "SEVERITY",
                               "Exit with 1 from this severity on: warning, or critical (the default)"};
constexpr Option kAllOption{"all", nullptr, "Show every figure, finding and cause"};
constexpr Option kBriefOption{"brief", nullptr, "Print only the verdict, on one line"};

Catalog open_catalog(const Arguments& arguments, const Site& site);
// Throws InputError unless -o, if it is given, can take the result without destroying an input.
void check_output(const Arguments& arguments, const std::vector<Path>& inputs);
// Freeing a large result would take a tenth of the whole time.
Result& keep_until_exit(Result result);
Severity failing_severity(const Arguments& arguments);
// Analyses the result, writes it where asked, prints it and returns the exit status.
int conclude(Result& result, const Arguments& arguments, Detail detail);

}  // namespace hopscope
