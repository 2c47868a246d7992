#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hst {

// A command's arguments. Only its source file includes CLI11, which takes long to compile.
class CommandLine {
 public:
  using Handler = std::function<void(const std::string& value)>;

  // Adds --help and --version.
  CommandLine(const std::string& program, const std::string& summary, const std::string& examples);
  ~CommandLine();

  // The heading in --help of the options added from here on.
  void group(std::string_view title);

  void positional(std::string_view name, std::string_view help, std::string& value);
  // Any number.
  void positional(std::string_view name, std::string_view help, std::vector<std::string>& values);
  // `names` is such as "-o,--output". A UsageError from the handler gets the option's name in front.
  void option(std::string_view names, std::string_view values, std::string_view help, Handler handler);
  void option(std::string_view names, std::string_view values, std::string_view help, std::string& value);
  void required(std::string_view names, std::string_view values, std::string_view help, Handler handler);
  void flag(std::string_view names, std::string_view help, bool& value);
  // The handler gets "true" or "false", if the flag is given.
  void flag(std::string_view names, std::string_view help, Handler handler);
  // Prints `text()` in place of a run, as --version does.
  void printing_flag(std::string_view names, std::string_view help, std::function<std::string()> text);

  // False if it has printed the help or the like, and the command is done. A wrong call is a UsageError.
  [[nodiscard]] bool parse(int argc, const char* const* argv);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hst
