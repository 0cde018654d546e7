// Seeded mutations of every sample and of stored results. HOPSCOPE_FUZZ_ROUNDS makes it run longer.
#include "fuzz_target.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

#include <random>

namespace hopscope {
namespace {

Strings seeds() {
  Strings texts(samples::kAll.begin(), samples::kAll.end());
  texts.push_back(std::string(samples::kCudaSample) + samples::kTopology + samples::kLspci);
  texts.emplace_back(
      "test,ranks,bytes,time "
      "(us)\ngatherv,100,8,2\ngatherv,400,8,9000\ngatherv,900,8,20000\ngather,900,8,9\n");
  texts.emplace_back(
      "path,size (MiB),time (ms)\nshm,8,1\nshm,16,2\nshm,32,4\nshm,33,20\nshm,64,40\nshm,128,80\n" +
      std::string(samples::kStream));
  for (const std::string& text : Strings(texts)) {
    Result result;
    import_text("in", text, result);
    attach_context(result);
    analyse(result);
    texts.push_back(stored(result));
  }
  texts.push_back(read_file(HOPSCOPE_STORED_RESULT, kMostResultBytes));
  return texts;
}

void mutate(std::string& text, const Strings& others, std::mt19937_64& random) {
  static const Strings pieces{"0",      "-1",   "1e308",
                              "1e-320", "1e29", "99999999999999999999",
                              "0.00",   "N/A",  "\n",
                              " ",      ",",    ";",
                              "\"",     "{",    "[]",
                              "null",   "true", "#",
                              ":",      "\xFF", std::string(1, '\0')};
  const size_t at = random() % (text.size() + 1);
  const std::string& other = others[random() % others.size()];
  switch (random() % 8) {
    case 0: text.erase(at, random() % 40); break;
    case 1: text.resize(at); break;
    case 2: text.insert(at, other.substr(random() % other.size(), random() % 200)); break;
    case 3: text.insert(at, pieces[random() % pieces.size()]); break;
    default: {  // another number in place of one, which keeps the format valid
      const size_t start =
          std::min(text.find_first_of("0123456789", std::min(text.find_first_of(": ,", at), text.size())),
                   text.size());
      text.replace(start, text.find_first_not_of("0123456789.e-", start) - start, pieces[random() % 7]);
    }
  }
}

TEST(Fuzz, AnyInputGivesAResultOrAClearError) {
  const Strings texts = seeds();
  const double rounds = to_number(Value(std::getenv("HOPSCOPE_FUZZ_ROUNDS")).str()).value_or(4000);
  std::mt19937_64 random(3);
  for (int round = 0; round < rounds; ++round) {
    std::string text = texts[random() % texts.size()];
    for (uint64_t change = random() % 4; change < 4; ++change) mutate(text, texts, random);
    std::string fault;
    ASSERT_NO_THROW(fault = fuzz_one(text)) << text;
    ASSERT_EQ(fault, "") << text;
  }
}

TEST(Store, AResultOfFormat1OpensWhole) {
  const std::string text = read_file(HOPSCOPE_STORED_RESULT, kMostResultBytes);
  EXPECT_EQ(stored(parse_result(text)), text);
}

}  // namespace
}  // namespace hopscope
