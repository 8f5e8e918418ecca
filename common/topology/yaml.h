// Strict access to YAML files that people write.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace sepset {

// A value in a YAML file, or the absence of one. Every error starts with "FILE:LINE: ". Scalars
// stay text, so `no`, `007` and `null` are names like any other. Cheap to copy.
class Yaml {
 public:
  static absl::StatusOr<Yaml> Load(const std::filesystem::path& path);
  // Of text that no user has seen as a file, so its errors give no place.
  static absl::StatusOr<Yaml> Parse(const std::string& text);

  // False for a key that is missing or has nothing after it.
  bool present() const;

  // Checks that this is a mapping, or absent, with no key but these and none twice.
  absl::Status CheckKeys(std::initializer_list<std::string_view> keys) const;
  // The value of a key, which may be absent.
  Yaml operator[](std::string_view key) const;

  // These three give nothing for an absent value.
  // A mapping with any keys, none twice, in the order of the file.
  absl::StatusOr<std::vector<std::pair<std::string, Yaml>>> Entries() const;
  absl::StatusOr<std::vector<Yaml>> Items() const;
  // A list of texts, none twice.
  absl::StatusOr<std::vector<std::string>> Names() const;

  // These fail for an absent value, with a message that names its key.
  absl::StatusOr<std::string> Text() const;
  absl::StatusOr<bool> Bool() const;
  absl::StatusOr<double> Number() const;  // Finite.
  // The index of the text among `choices`.
  absl::StatusOr<int> Choice(std::initializer_list<std::string_view> choices) const;
  // Absolute, having been resolved against the folder of the file.
  absl::StatusOr<std::filesystem::path> Path() const;
  // "HOST:PORT", or "unix:PATH" with the path resolved in the same way.
  absl::StatusOr<std::string> Address() const;

  // A failure at this value's line.
  template <typename... Args>
  absl::Status Error(fmt::format_string<Args...> format, Args&&... args) const {
    return Locate(InvalidArgument(format, std::forward<Args>(args)...));
  }
  // Puts "FILE:LINE: " before the message of a failure.
  absl::Status Locate(const absl::Status& status) const;

 private:
  struct Value;

  explicit Yaml(Value value);
  static absl::StatusOr<Yaml> Parse(const std::string& text, const std::filesystem::path& path);

  std::shared_ptr<const Value> value_;
};

}  // namespace sepset
