#include "import/import.hpp"
#include "analysis/analysis.hpp"
#include "common/error.hpp"
#include "import/context.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>
#include <functional>

namespace hopscope {
namespace {

using namespace samples;

Result read(const std::string& text, const Strings& assumptions = {}) {
  Result result{.assumptions = read_assumptions(assumptions)};
  import_text("in", text, result);
  attach_context(result);
  analyse(result);
  return result;
}

const Measurement& figure(const Result& result, const std::string& metric, const Object& at) {
  for (const Run& run : result.runs) {
    for (const Measurement& m : run.measurements) {
      if (m.metric == metric && m.at.includes(at)) return m;
    }
  }
  throw std::runtime_error("no " + metric + " at " + describe(at));
}

std::vector<double> values(const Result& result) {
  std::vector<double> out;
  for (const Run& run : result.runs) {
    for (const Measurement& m : run.measurements) out.push_back(m.value);
  }
  return out;
}

Strings ids(const Result& result) {
  Strings out;
  for (const Finding& finding : result.findings) out.push_back(finding.id);
  return out;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string refusal(const std::string& text) {
  try {
    read(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Paste, QuotesTagsColoursAndSpacingChangeNothing) {
  for (const std::string text : kAll) {
    const std::string padded = "\n" + replaced(text, "\r", "");
    for (const char* line_start :
         {"\n> > ", "\n12: ", "\n[1,0]<stdout>:", "\n[3] ", "\r\n", "\r", "\n\033[1;32m", "\n\n"}) {
      EXPECT_EQ(values(read(replaced(padded, "\n", line_start))), values(read(text))) << line_start << text;
    }
    EXPECT_EQ(values(read(replaced(replaced(text, "  ", " "), " ", "\xC2\xA0"))), values(read(text))) << text;
  }
}

TEST(Paste, APrefixOfAnyFormChangesNothing) {
  for (const std::string text : {kOsu, kImb, kStream, kCudaSample, kNvbandwidth}) {
    for (const char* form :
         {"2027-01-04T10:00:{:02}.5Z ", "[10:00:{:02}] ",
          "Jan  4 10:00:{:02} n1 job[77]: ", "gpu01: ", "bench-1  | ", "{:6}\t", "# ", "log.txt:{}:"}) {
      std::string prefixed = "Here it is:\n";
      int number = 0;
      for (const std::string& line : split(text, "\r\n"))
        prefixed += fmt::format(fmt::runtime(form), ++number) + line + "\n";
      EXPECT_EQ(values(read(prefixed)), values(read(text))) << prefixed;
      EXPECT_EQ(ids(read(prefixed)), ids(read(text))) << prefixed;
    }
  }
}

TEST(Paste, MarkupAndRemarksChangeNothing) {
  const std::string table = "# OSU MPI Latency Test\n# Size Latency (us)\n1 0.20\n2 9.21\n4 0.22\n";
  for (const std::string& text :
       {replaced(table, "\n", "<br>\n"), "[code]" + replaced(table, "0.22", "0.22[/code]"),
        replaced(table, "9.21", "9.21   <-- slow!"), replaced(table, "9.21", "9.21 (!)"),
        replaced(table, "2 9.21", "**2 9.21**"), replaced(table, "9.21", "[b]9.21[/b]"),
        "My output: " + table})
    EXPECT_EQ(values(read(text)), values(read(table))) << text;
}

TEST(Paste, TheMixedLinesOfPdshAreAFleet) {
  std::string text;
  for (const std::string& line : split(kStream, "\n")) {
    for (int host = 1; host <= 6; ++host)
      text += fmt::format("n{}: {}\n", host,
                          host == 4 && line.starts_with("Triad") ? "Triad: 900.0 0.5 0.5 0.5" : line);
  }
  const Result result = read(text);
  ASSERT_EQ(ids(result), Strings{"endpoint.slow"});
  EXPECT_EQ(result.findings[0].at.text("endpoint"), "n4");
}

TEST(Paste, SeveralToolsWithProseBetween) {
  std::string all;
  size_t figures = 0;
  for (const std::string text : kAll) {
    all += "Hi all, here is the time, as promised, from 2 of our nodes.\n" + text;
    figures += values(read(text)).size();
  }
  const Result result = read(all);
  EXPECT_EQ(result.runs.size(), kAll.size());
  EXPECT_EQ(values(result).size(), figures);
  EXPECT_EQ(result.notes, Strings{});
}

TEST(Paste, ATableThatIsNotRecognisedIsNamedWithItsLine) {
  EXPECT_EQ(read(std::string(kStream) + "n  foo\n1 2.5\n2 3.5\n").notes,
            Strings{"in:9: a table of 2 rows was not recognised"});
  EXPECT_TRUE(contains(refusal("hello\n1 2.5\n2 3.5\n"), "in:2: a table of 2 rows"));
}

TEST(Paste, ACutNumberIsNeverReadAsAWholeOne) {
  for (const std::string text : {kOsu, kImb, kCudaSample}) {
    const auto whole = values(read(text));
    for (size_t length = text.size() - 2; length > text.size() - 12; --length) {
      const auto part = values(read(text.substr(0, length)));
      EXPECT_TRUE(std::equal(part.begin(), part.end(), whole.begin())) << text.substr(0, length);
    }
    EXPECT_TRUE(has(ids(read(text.substr(0, text.size() - 3))), "run.incomplete"));
  }
}

TEST(Paste, ErrorsAndMissingPartsMakeARunIncomplete) {
  EXPECT_EQ(ids(read(kImb)), Strings{});
  EXPECT_EQ(ids(read(replaced(kImb, "bytes:   1048576", "bytes:   4194304"))), Strings{"run.incomplete"});
  EXPECT_EQ(ids(read(replaced(kImb, "# PingPong\n", "# PingPong\n# Bcast\n"))), Strings{"run.incomplete"});
  const Result crashed =
      read(std::string(kOsu) + "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n");
  EXPECT_EQ(judge(crashed).outcome, Outcome::no_verdict);
}

TEST(Osu, ACollectiveIsItsSlowestRank) {
  const Result result = read(kOsuCollective);
  EXPECT_DOUBLE_EQ(figure(result, "latency", {{"bytes", 4}}).value, 900e-6);
  EXPECT_EQ(ids(result), Strings{"collective.root_bound"});
  EXPECT_EQ(ids(read(replaced(kOsuCollective, "Pass", "Fail"))).front(), "data.corrupt");
}

TEST(Imb, EitherMegabyteGivesTheSameRate) {
  EXPECT_DOUBLE_EQ(figure(read(kImb), "bandwidth", {}).value, 10485.76e6);
  EXPECT_DOUBLE_EQ(figure(read(replaced(kImb, "10485.76", "10000.00")), "bandwidth", {}).value, 10485.76e6);
}

TEST(Stream, IsJudgedAgainstTheCacheWhereThatIsKnown) {
  EXPECT_EQ(figure(read(kStream), "bandwidth", {{"threads", 1}}).conventions.bytes,
            Counting::read_plus_written);
  EXPECT_EQ(ids(read(kStream)), Strings{});
  EXPECT_EQ(ids(read(kStream, {"cache=256MiB"})), Strings{"stream.invalid"});
}

TEST(CudaSample, ReadsRunFromColumnToRowAndCpuMatricesAreNoFigures) {
  const Result result = read(kCudaSample);
  EXPECT_DOUBLE_EQ(figure(result, "bandwidth", {{"src", "gpu1"}, {"dst", "gpu0"}, {"access", "read"}}).value,
                   1.1e9);
  EXPECT_EQ(figure(result, "bandwidth", {{"path", "local"}}).conventions.bytes, Counting::read_plus_written);
  EXPECT_EQ(values(result).size(), 12U);
}

std::string direct_rates(const std::function<double(int, int)>& rate) {
  std::string text = "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\nD\\D 0 1 2 3\n";
  for (int row = 0; row < 4; ++row) {
    text += std::to_string(row);
    for (int column = 0; column < 4; ++column)
      text += fmt::format(" {:.2f}", row == column ? 700 : rate(row, column));
    text += "\n";
  }
  return text;
}

TEST(CudaSample, BrokenPeerAccessShowsWithoutStagedFigures) {
  const auto is_broken = [](const std::function<double(int, int)>& rate) {
    return has(ids(read(direct_rates(rate))), "p2p.broken");
  };
  EXPECT_TRUE(is_broken([](int a, int b) { return a / 2 == b / 2 ? 1.5 : 19; }));
  EXPECT_TRUE(is_broken([](int, int) { return 0.02; }));
  EXPECT_FALSE(is_broken([](int a, int b) { return a / 2 == b / 2 ? 250 : 19; }));    // NVLink in pairs
  EXPECT_FALSE(is_broken([](int a, int b) { return a == 2 || b == 2 ? 1.5 : 19; }));  // one narrow link
}

TEST(CudaSample, LinksThatAreAllSlowAreHeldAgainstTheirHardware) {
  const std::string topology =
      "GPU0 GPU1 GPU2 GPU3\nGPU0 X NV12 NV12 NV12\nGPU1 NV12 X NV12 NV12\nGPU2 NV12 NV12 X NV12\nGPU3 NV12 "
      "NV12 NV12 X\n";
  EXPECT_EQ(ids(read(direct_rates([](int, int) { return 270; }) + topology)), Strings{});
  EXPECT_EQ(ids(read(direct_rates([](int a, int b) { return a / 2 == b / 2 ? 270 : 20; }) + topology)),
            Strings{"link.slow"});
  EXPECT_EQ(ids(read(direct_rates([](int, int) { return 0.7; }))), Strings{"pcie.slow_link"});
  EXPECT_EQ(ids(read(direct_rates([](int a, int b) { return a / 2 == b / 2 ? 52 : 3.1; }))), Strings{});
  EXPECT_EQ(ids(read(direct_rates([](int a, int b) { return a / 2 == b / 2 ? 52 : 1.2; }))),
            Strings{"pcie.slow_link"});
}

TEST(CudaSample, AHostWhoseLinksAllLagIsNamed) {
  std::string text;
  for (const int host : {1, 2, 3, 4}) {
    for (const std::string& line : split(direct_rates([&](int, int) { return host == 2 ? 13 : 26; }), "\n"))
      text += fmt::format("gpu0{}: {}\n", host, line);
  }
  EXPECT_EQ(read(text).findings.at(0).at.text("endpoint"), "gpu02");
}

TEST(Lspci, ShowsANarrowLinkWithoutFigures) { EXPECT_EQ(ids(read(kLspci)), Strings{"pcie.slow_link"}); }

TEST(Lspci, ConfirmsOrRulesOutAcsAndShowsANarrowLink) {
  EXPECT_EQ(read(kCudaSample).findings.front().confidence, Confidence::likely);
  const Result result = read(std::string(kCudaSample) + kTopology + kLspci);
  ASSERT_EQ(ids(result), (Strings{"p2p.broken", "pcie.slow_link"}));
  EXPECT_EQ(result.findings[0].confidence, Confidence::confirmed);
  EXPECT_TRUE(contains(result.findings[0].summary, "PIX"));
  // By its address, since CUDA numbers these two in the other order. An idle link's speed says nothing.
  EXPECT_EQ(result.findings[1].at.text("endpoint"), "gpu0");
  EXPECT_FALSE(contains(result.findings[1].summary, "gpu1"));
  const Result without = read(
      kCudaSample + replaced(kLspci, "TransBlk- ReqRedir+ CmpltRedir+", "TransBlk- ReqRedir- CmpltRedir-"));
  EXPECT_EQ(without.findings[0].causes.back().verdict, Verdict::ruled_out);
}

TEST(Nvbandwidth, DataFlowsAgainstTheArrowsOfPeerTests) {
  EXPECT_DOUBLE_EQ(figure(read(kNvbandwidth), "bandwidth", {{"src", "gpu0"}, {"dst", "gpu1"}}).value, 41e9);
  EXPECT_DOUBLE_EQ(figure(read(kNvbandwidthJson), "bandwidth", {{"src", "gpu1"}, {"dst", "gpu0"}}).value,
                   41e9);
  EXPECT_EQ(figure(read(kNvbandwidth), "bandwidth", {{"src", "host"}, {"traffic", "two_way"}})
                .conventions.directions,
            Directions::one);
}

TEST(Csv, AsSpreadsheetsSaveIt) {
  const Result result = read(kCsv);
  EXPECT_DOUBLE_EQ(figure(result, "latency", {{"bytes", 4096}, {"fabric", "a;b"}}).value, 0.25e-3);
  EXPECT_DOUBLE_EQ(figure(result, "latency", {{"bytes", 1 << 20}}).value, 1.2505);
  for (const char* text :
       {"bytes,latency_us\n\"1,024\",2.5\n", "size\ttime in µs\n1 KiB\t2,5\n",
        "| Size [B] | Time |\n|---|---|\n| 1 024 | 2.5 us |\n", "#bytes;t/us\n1.024;2,5E+00\n"}) {
    EXPECT_DOUBLE_EQ(figure(read(text), "latency", {{"bytes", 1024}}).value, 2.5e-6) << text;
  }
}

// A sweep whose time triples from 32 MiB on, with each row made by `format` from its number, MiB and ms.
std::string sweep(const std::string& header, const char* format, int trials = 1) {
  std::string text = header + "\n";
  for (int row = 0; row < 8 * trials; ++row) {
    const int mebibytes = 2 << (row / trials);
    const double time_ms = mebibytes * (mebibytes < 32 ? 0.1 : 0.3) * (row % trials == 1 ? 5 : 1);
    text += fmt::format(fmt::runtime(format), row, mebibytes, time_ms, mebibytes << 17, row % trials,
                        mebibytes < 32 ? "eager" : "rendezvous") +
            "\n";
  }
  return text;
}

TEST(Csv, AStepShowsWhateverElseTheTableHolds) {
  for (const std::string& text :
       {sweep("id,size (MiB),time (ms)", "r{0},{1},{2:.2f}"),
        sweep("count,size (MiB),time (ms),ratio", "{3},{1},{2:.2f},{2:.3f}"),
        sweep("size (MiB),size (KiB),time (ms)", "{1},{1}000,{2:.2f}"),
        sweep("trial,size (MiB),time (ms)", "{4},{1},{2:.2f}", 3),
        sweep("size (MiB),max (ms),mean (ms)", "{1},{0}99.00,{2:.2f}"),
        sweep("size (MiB),time (ms),protocol", "{1},{2:.2f},{5}"),
        sweep("size (MiB),time (ms)", "{1},{2:.2f} \u00B1 0.01"),
        sweep("[10:00:00] size (MiB),time (ms)", "[10:00:0{0}] {1},{2:.2f}"),
        sweep("My output:", "Transfer size (MiB): {1}, time (ms): {2:.2f}"),
        sweep("doubles,time (ms)", "{3},{2:.2f}"), sweep("elements,time (ms)", "{3},{2:.2f}"),
        sweep("| size (MiB) | time (ms) |", "| {1} | **{2:.2f}** |"),
        sweep("Message size (MiB)   Time (ms)", "{1:18} {2:11.2f}")}) {
    const Result result = read(text, {"element=8B"});
    ASSERT_EQ(ids(result), Strings{"size.step"}) << text;
    EXPECT_EQ(result.findings[0].severity, Severity::warning) << text;
    EXPECT_EQ(result.findings[0].at.integer("bytes"), 32 << 20) << text;
  }
}

TEST(Csv, AHeaderThatComesAgainStartsATableOrAPage) {
  const std::string header = "size (MiB),time (ms)";
  const std::string flat = sweep(header, "{1},{1}");
  const Result three = read("## A\n" + flat + "## B\n" + sweep(header, "{1},{2:.2f}") + "## C\n" + flat);
  ASSERT_EQ(ids(three), Strings{"size.step"});
  EXPECT_EQ(three.findings[0].run, three.runs.at(1).name);
  EXPECT_EQ(read(replaced(flat, "\n32,", "\n" + header + "\n32,")).runs.size(), 1);
}

TEST(Csv, MergedLabelsHoldForTheRowsBelow) {
  const Result result = read("library,bytes,time (us)\na,8,1\n,16,2\nb,8,3\n,16,4\n");
  EXPECT_DOUBLE_EQ(figure(result, "latency", {{"library", "b"}, {"bytes", 16}}).value, 4e-6);
  EXPECT_TRUE(contains(refusal("bytes,time (us),,bytes,time (us)\n8,1,,8,2\n"), "two columns are titled"));
}

TEST(Csv, ATotalOverAChangingLoopIsRefused) {
  EXPECT_TRUE(contains(refusal("bytes,iterations,total time (s)\n8,1000,1\n16,100,0.1\n"),
                       "may cover all iterations"));
}

TEST(Csv, ElementsOfUnknownSizeAreNotJudged) {
  const Result result = read(sweep("elements,time (ms)", "{3},{2:.2f}"));
  EXPECT_TRUE(contains(result.notes.at(0), "--assume element="));
  EXPECT_EQ(result.checked, Strings{});
}

TEST(Csv, NothingIsGuessed) {
  EXPECT_TRUE(contains(refusal("bytes,time\n1,2.5\n"), "in:1: the column 'time' has no unit"));
  EXPECT_TRUE(contains(refusal("size,time (us)\n1,2.5\n"), "the column 'size' has no unit"));
  EXPECT_TRUE(
      contains(refusal("bytes;time (us)\n1;1,250\n"), "in:2: '1,250' could have decimals or thousands"));
  EXPECT_TRUE(contains(refusal("bytes,time (us)\n1,2,5\n"), "in:2: this row has 3 cells"));
  EXPECT_TRUE(contains(refusal("bytes;time (us)\n1;2,5\n2;2.5\n"), "another decimal mark"));
  EXPECT_TRUE(contains(refusal("bytes,time (us)\n1,2\n2,#DIV/0!\n"), "is not a number"));
  EXPECT_DOUBLE_EQ(values(read("bytes;time (s)\n1;1,250\n", {"decimal=comma"})).at(0), 1.25);
}

TEST(Import, OutputThatStopsEarlyIsIncomplete) {
  const std::string table = "# OSU MPI Latency Test v5.9\n# Size Latency (us)\n1 0.20\n2 0.21\n";
  for (const std::string& text :
       {table + "# OSU MPI Bandwidth Test v5.9\n", table + "*** An error occurred in MPI_Recv\n",
        table + "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 10:00 DUE TO NODE FAILURE ***\n",
        std::string(
            "Function Best Rate MB/s Avg time Min time Max time\nCopy: 9000.0 0.02 0.02 0.02\n$ ls\n"),
        std::string("Device=0 CAN Access Peer Device=1\nUnidirectional P2P=Disabled Bandwidth Matrix (GB/s)\n"
                    "D\\D 0 1\n0 700.00 11.00\n1 11.00 700.00\n^C\n")})
    EXPECT_TRUE(has(ids(read(text)), "run.incomplete")) << text;
  EXPECT_FALSE(has(ids(read(table)), "run.incomplete"));
}

TEST(Import, AnOddRowIsNamedAndTheRowsAfterItAreKept) {
  for (const char* odd : {"b,,", "4"}) {
    const Result result = read(std::string("host,bytes,time (us)\na,8,1\n") + odd + "\nc,8,3\n");
    EXPECT_EQ(values(result), (std::vector{1e-6, 3e-6})) << odd;
    EXPECT_EQ(result.notes.size(), 1) << odd;
  }
  EXPECT_EQ(values(read("test,bytes,time (us)\n\"two\nlines\",8,1\n")), std::vector{1e-6});
  EXPECT_EQ(values(read("bytes,time (us),note\n8,1,\"two\nlines\"\n16,3,x\n")), (std::vector{1e-6, 3e-6}));
  EXPECT_EQ(
      ids(read("# OSU MPI Latency Test\n# Size Latency (us)\n1 0.20\n2 0.21[n1:7] UCX WARN x\n4 0.22\n")),
      Strings{"run.incomplete"});
}

TEST(Import, RatesThatCouldBeBitsOrBytesAreRefused) {
  EXPECT_THROW(read("bytes,bandwidth_gbps\n8,100\n"), InputError);
  EXPECT_EQ(values(read("bytes,bandwidth (Gbps)\n8,100\n")), std::vector{12.5e9});
}

TEST(Import, ATableOfHostsIsAFleet) {
  const Result result = read(
      "host,test,bandwidth "
      "(GB/s)\n1,triad,100\n2,triad,101\n3,triad,50\n4,triad,99\n5,triad,100\n6,triad,102\n");
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(figure(result, "bandwidth", {{"host", "3"}}).value, 50e9);
}

}  // namespace
}  // namespace hopscope
