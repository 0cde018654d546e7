#include "common/error.hpp"
#include "common/json.hpp"

#include <simdjson.h>

#include <iterator>

namespace hopscope {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(kJsonPaddingBytes >= simdjson::SIMDJSON_PADDING);

class Reader {
 public:
  explicit Reader(const JsonStream& stream) : stream_(stream) {}

  Value read(ondemand::value json, int depth) {
    constexpr int kMostDepth = 32;
    if (depth > kMostDepth) refuse("not valid JSON: nested more than {} levels deep", kMostDepth);
    switch (json.type()) {
      case ondemand::json_type::object: return read_object(json.get_object(), depth);
      case ondemand::json_type::array: {
        List list;
        for (auto item : json.get_array()) list.push_back(read(item.value(), depth + 1));
        return list;
      }
      case ondemand::json_type::string: return std::string_view(json.get_string());
      case ondemand::json_type::boolean: return static_cast<bool>(json.get_bool());
      case ondemand::json_type::number: {
        const ondemand::number number = json.get_number();
        return number.is_int64() ? Value(number.get_int64()) : Value(number.as_double());
      }
      default:
        if (!json.is_null()) throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
        return {};
    }
  }

 private:
  // Members gather on one stack, so that each object is allocated once, at its exact size.
  Value read_object(ondemand::object json, int depth) {
    const auto first = static_cast<ptrdiff_t>(stack_.size());
    for (ondemand::field field : json) {
      std::string name{std::string_view(field.unescaped_key())};
      Value value = stream_.item && depth == stream_.depth && name == stream_.key
                        ? hand_over(field.value(), depth + 1)
                        : read(field.value(), depth + 1);
      stack_.push_back({std::move(name), std::move(value)});
    }
    std::vector<Member> members(std::make_move_iterator(stack_.begin() + first),
                                std::make_move_iterator(stack_.end()));
    stack_.erase(stack_.begin() + first, stack_.end());
    return Object(std::move(members));
  }

  Value hand_over(ondemand::value json, int depth) {
    int64_t count = 0;
    for (auto item : json.get_array()) {
      stream_.item(read(item.value(), depth + 1));
      ++count;
    }
    return count;
  }

  const JsonStream& stream_;
  std::vector<Member> stack_;
};

}  // namespace

Value parse_json(std::string text, const JsonStream& stream) {
  text.reserve(text.size() + kJsonPaddingBytes);
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(text.data(), text.size(), text.capacity());
    Value value = Reader(stream).read(document.get_value(), 0);
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
      refuse("not valid JSON: more text follows its end");
    return value;
  } catch (const simdjson::simdjson_error& error) {
    refuse("not valid JSON: {}", error.what());
  }
}

}  // namespace hopscope
