// The result as JSON.
#pragma once

#include "result/result.hpp"

#include <iosfwd>
#include <string>

namespace hopscope {

constexpr std::string_view kResultSchema = "hopscope.result/1";
constexpr uint64_t kMostResultBytes = uint64_t{3} << 30;

// One measurement, fact or finding a line, so that grep and diff work on it.
void write_result(std::ostream& out, const Result& result);
Object to_object(const Finding& finding);

// These throw InputError.
Result parse_result(std::string json);
Finding finding_from(const Object& stored);

}  // namespace hopscope
