#include "common/json.hpp"

#include <nlohmann/json.hpp>

namespace hopscope {
namespace {

using Json = nlohmann::ordered_json;

struct Convert {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const List& list) const {
    Json out = Json::array();
    for (const Value& item : list) out.push_back(std::visit(*this, item.variant()));
    return out;
  }
  Json operator()(const Object& object) const {
    Json out = Json::object();
    // Growing an ordered object copies its members.
    auto& members = out.get_ref<Json::object_t&>();
    members.reserve(static_cast<size_t>(object.end() - object.begin()));
    for (const Member& member : object)
      members.emplace_back(member.name, std::visit(*this, member.value.variant()));
    return out;
  }
  Json operator()(const auto& scalar) const { return scalar; }
};

}  // namespace

std::string to_json(const Value& value) {
  return std::visit(Convert{}, value.variant()).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace hopscope
